"""Estimates from cells, which are split into strata of four points each."""

from collections.abc import Iterator

import numpy as np

from krigflow.integrals.spectrum import Spectrum
from krigflow.integrals.tally import OnCube, Tally, combined, through
from krigflow.sampling.foam import Foam
from krigflow.sampling.sampler import CHUNK

POINTS = 4
MOST_NUMBERS = 2**21  # in the corners of the strata of one pass


def stratified(f: OnCube, foam: Foam, first: int, most: int, rng: np.random.Generator) -> Iterator[Tally]:
    """Ever better tallies, from about `first` calls to at most `most`. Each pass is twice the last, up to a limit."""
    fewest = POINTS * len(foam.cells.low)
    largest = max(POINTS * MOST_NUMBERS // foam.width, fewest)
    calls = max(min(first, most, largest), fewest)
    yield (tally := one_pass(f, foam, calls, rng))
    while (calls := min(2 * calls, largest, most - tally.calls)) >= max(fewest, min(tally.calls, largest) // 2):
        more = one_pass(f, foam, calls, rng)
        yield (tally := Tally.merge([tally, more], [tally.calls, more.calls]))


def one_pass(f: OnCube, foam: Foam, calls: int, rng: np.random.Generator, *, every: int = 1) -> Tally:
    """Two mirrored pairs of points a stratum, whose difference gives the error.

    With `every`, only one stratum in so many is visited, which foretells the error of the whole pass.
    """
    first = rng.integers(every)
    low, sides, cells = (part[first::every] for part in foam.cells.strata(calls // POINTS))
    volumes, densities = sides.prod(axis=1), foam.cells.densities[cells]
    inner, values = through(f, foam.base.push), np.empty((2, 2, len(low)))
    for start in range(0, len(low), CHUNK // POINTS):
        part = slice(start, start + CHUNK // POINTS)
        uniform = rng.random((2, *low[part].shape))
        points = (low[part] + sides[part] * [uniform, 1 - uniform]).reshape(-1, low.shape[1])
        values[..., part] = inner(points).reshape(2, 2, -1)
    one, other = volumes * values.mean(axis=0)
    error, freedom = combined((one - other) / 2 * np.sqrt(every), 1)
    error = max(error, np.max(volumes * foam.cells.spreads[cells]))  # a step that no point happened to cross
    masses = np.tile(volumes * densities * len(low) * every, POINTS)
    spectrum = Spectrum.of((values / densities).ravel(), masses)
    magnitude = every * volumes @ np.abs(values).mean(axis=(0, 1))
    return Tally(every * np.sum(one + other) / 2, error, freedom, magnitude, values.size, spectrum)
