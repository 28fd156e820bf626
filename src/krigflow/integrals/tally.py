"""Estimates from a frozen sampler, each with an error from independent repeats."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import islice
from math import hypot
from operator import add

import numpy as np

from krigflow.integrals.spectrum import Spectrum
from krigflow.records import Array, record
from krigflow.sampling.sampler import CHUNK, Sampler, Scramble

SCRAMBLES = 32
LONGEST = 2**29  # points of one scramble

OnCube = Callable[[Array], Array]


@record
class Tally:
    """An unbiased `value` with its standard `error`, on `freedom` degrees of freedom. `magnitude` is that of |f|."""

    value: float
    error: float
    freedom: float
    magnitude: float
    calls: int
    spectrum: Spectrum

    @classmethod
    def merge(cls, parts: Sequence["Tally"], shares: Sequence[float] | None = None) -> "Tally":
        """The mean of independent tallies, by shares that must not depend on what they found."""
        weights = np.divide(shares := shares or [1] * len(parts), sum(shares))
        errors = weights * [part.error for part in parts]
        return cls(
            float(weights @ [part.value for part in parts]),
            *combined(errors, np.array([part.freedom for part in parts])),
            float(weights @ [part.magnitude for part in parts]),
            sum(part.calls for part in parts),
            reduce(add, (part.spectrum for part in parts)),
        )


def combined(errors: Array, freedoms: Array | float) -> tuple[float, float]:
    """The error of a sum, and Satterthwaite's degrees of freedom for it."""
    if not (largest := np.abs(errors).max()):
        return 0.0, float(np.sum(np.broadcast_to(freedoms, errors.shape)))
    squares = (errors / largest) ** 2
    return float(largest * np.sqrt(squares.sum())), float(squares.sum() ** 2 / np.sum(squares**2 / freedoms))


def scatter(means: Array) -> float:
    """The standard error of the mean of these repeats, which no scale overflows."""
    return hypot(*(means - means.mean())) / np.sqrt(len(means) * (len(means) - 1))


def through(f: OnCube, push: Callable[[Array], tuple[Array, Array]]) -> OnCube:
    """The function of a sampler's uniform numbers that has the same integral as f."""

    def weights(uniform: Array) -> Array:
        x, log_density = push(uniform)
        return f(x) * np.exp(-log_density)

    return weights


def scramble_length(calls: int) -> int:
    """The largest power of two of which so many calls give SCRAMBLES."""
    return min(1 << max(calls // SCRAMBLES, 1).bit_length() - 1, LONGEST)


def scrambled(
    f: OnCube, sampler: Sampler, offset: float, first: int, most: int, rng: np.random.Generator
) -> Iterator[Tally]:
    """Ever better tallies, from about `first` calls to at most `most`, with Sobol points under independent scrambles.

    Each scramble has a power of two points, doubled from one tally to the next. The last adds scrambles instead.
    The `offset` is added to f and taken from the integral.
    """
    length, last = scramble_length(min(first, most)), scramble_length(most)
    streams: list[Scramble] = []
    sums, done = np.zeros((most // last, 2)), np.zeros(most // last, int)
    spectrum = Spectrum.of(np.empty(0))
    count = SCRAMBLES if first < most else len(done)
    while True:
        streams += [Scramble(sampler.width, rng) for _ in range(count - len(streams))]
        chunks = ((index, part) for index in range(count) for part in streams[index].next(length - done[index]))
        for owners, starts, uniform in _gathered(chunks):
            x, log_density = sampler.push(uniform)
            volumes = np.exp(-log_density)
            weights = f(x) * volumes
            parts = weights + offset * (volumes - 1), np.abs(weights)
            np.add.at(sums, owners, np.transpose([np.add.reduceat(part, starts) for part in parts]))
            spectrum += Spectrum.of(weights)
        done[:count] = length
        values, magnitudes = sums[:count].T / length
        yield Tally(values.mean(), scatter(values), count - 1, magnitudes.mean(), count * length, spectrum)
        if length < last:
            length *= 2
        elif count < len(done):
            count = len(done)
        else:
            return


def _gathered(chunks: Iterator[tuple[int, Array]]) -> Iterator[tuple[Sequence[int], Array, Array]]:
    """Short chunks joined into full ones: the scramble of each, where it starts, and the points."""
    for first in chunks:
        owners, parts = zip(first, *islice(chunks, CHUNK // len(first[1]) - 1), strict=True)
        yield list(owners), np.cumsum([0, *map(len, parts[:-1])]), np.vstack(parts)
