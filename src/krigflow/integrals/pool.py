"""The points at which an integrand has been called, kept to be learned from again."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from time import perf_counter

import numpy as np

from krigflow.integrals.tally import SCRAMBLES, OnCube, scatter, scramble_length
from krigflow.records import Array, record
from krigflow.sampling.sampler import Sampler, Scramble

MOST_NUMBERS = 2**24
NOTABLE = 1024
STEADY = 256  # points, to set an offset


@record
class Round:
    """Sobol points x (n, d) from one sampler, its log density and the integrand's values (n,) there.

    Once `thinned`, it holds fewer points than the `calls` that it took. `seconds` is the time of a call.
    """

    x: Array
    values: Array
    log_drawn: Array
    calls: int
    seconds: float

    @classmethod
    def draw(cls, f: OnCube, sampler: Sampler, calls: int, rng: np.random.Generator) -> "Round":
        parts, seconds = [], []
        length = 8 * scramble_length(calls) if calls >= 4096 else calls
        scrambles = (Scramble(sampler.width, rng).next(min(length, calls - done)) for done in range(0, calls, length))
        for uniform in chain.from_iterable(scrambles):
            x, log_drawn = sampler.push(uniform)
            start = perf_counter()
            parts.append((x, f(x), log_drawn))
            seconds.append((perf_counter() - start) / len(x))
        x, values, log_drawn = map(np.concatenate, zip(*parts, strict=True))
        return cls(x, values, log_drawn, calls, min(seconds))

    @cached_property
    def weights(self) -> Array:
        return self.values * np.exp(-self.log_drawn)

    @cached_property
    def magnitude(self) -> float:
        """The estimate of the integral of |f|."""
        return float(np.abs(self.weights).sum() / self.calls)

    @cached_property
    def variance(self) -> float:
        """That of |w| over its mean squared: 0 for a perfect sampler."""
        return float(np.sum((self.weights / self.magnitude) ** 2) / self.calls - 1) if self.magnitude else np.inf

    def variance_under(self, log_density: Callable[[Array], Array]) -> float:
        """The relative variance that another sampler would have."""
        others = self.values * np.exp(-log_density(self.x)) / (self.magnitude or 1)
        return float(others @ self.weights / (self.magnitude or 1) / self.calls - 1)

    @cached_property
    def offset(self) -> float:
        """The constant that, added to f, makes the weights vary least."""
        volumes = np.exp(-self.log_drawn)
        volumes -= volumes.mean()
        return (
            float(-(self.weights @ volumes) / (volumes @ volumes)) if len(volumes) >= STEADY and volumes.any() else 0.0
        )

    def foretold(self, calls: int) -> float:
        """The error of so many calls of its sampler. The gain from Sobol points grows as a power of their number."""
        length, spread, gain = self._blocks
        power = np.log(max(calls / SCRAMBLES, 2)) / np.log(max(length, 32))
        return spread * gain**power / np.sqrt(calls)

    @cached_property
    def _blocks(self) -> tuple[int, float, float]:
        """Blocks stand for scrambles: their length, the weights' spread, and their error over random points'."""
        length = scramble_length(len(self.x))
        weights = (self.weights + self.offset * np.exp(-self.log_drawn)) / (self.magnitude or 1)
        blocks = weights[: len(weights) // length * length].reshape(-1, length)
        if not (spread := blocks.std()):
            return length, 0.0 if self.magnitude else np.inf, 1.0
        return length, self.magnitude * spread, min(scatter(blocks.mean(axis=1)) * np.sqrt(blocks.size) / spread, 1)

    def __getitem__(self, index: Array | slice | list[int]) -> "Round":
        return replace(self, x=self.x[index], values=self.values[index], log_drawn=self.log_drawn[index])

    def thinned(self) -> "Round":
        """Only the points of the largest weights."""
        return self[largest(np.abs(self.weights), NOTABLE)]


def joined(rounds: Sequence[Round]) -> Round:
    x, values, log_drawn = (np.concatenate([getattr(r, name) for r in rounds]) for name in ("x", "values", "log_drawn"))
    return Round(x, values, log_drawn, sum(one.calls for one in rounds), min(one.seconds for one in rounds))


def latest(rounds: Sequence[Round], numbers: int = MOST_NUMBERS) -> list[Round]:
    """As many of the last rounds as hold at most so many numbers, and at least one."""
    count = int(np.searchsorted(np.cumsum([one.x.size for one in reversed(rounds)]), numbers, "right"))
    return list(rounds[-max(count, 1) :])


def largest(values: Array, count: int) -> Array:
    """The indices of the `count` largest values, in no order."""
    return np.argpartition(values, -count)[-count:] if count < len(values) else np.arange(len(values))
