"""Proposals: distributions that can be drawn from and whose density is known."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from krigflow.records import Array


class Proposal(Protocol):
    """A normalised distribution. Some reach beyond the unit cube, where a draw is to be given no weight."""

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Independent draws (count, d)."""

    def log_density(self, x: Array) -> Array:
        """The log density (n,) at points (n, d)."""


def inside(x: Array) -> Array:
    """Which of the points (n, d) lie in the open unit cube."""
    return np.all((x > 0) & (x < 1), axis=1)


@dataclass(frozen=True)
class Uniform:
    """The uniform distribution on the unit cube."""

    dimension: int

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Independent draws (count, d)."""
        return rng.random((count, self.dimension))

    def log_density(self, x: Array) -> Array:
        """The log density (n,) at points (n, d)."""
        return np.where(inside(x), 0, -np.inf)


@dataclass(frozen=True)
class Mixture:
    """q = sum_j shares_j q_j. Weights against q are at most 1 / shares_j times those against any one part."""

    parts: tuple[Proposal, ...]
    shares: tuple[float, ...]

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Independent draws (count, d)."""
        counts = rng.multinomial(count, self.shares)
        return rng.permutation(np.vstack([part.draw(n, rng) for part, n in zip(self.parts, counts, strict=True)]))

    def log_density(self, x: Array) -> Array:
        """The log density (n,) at points (n, d)."""
        return np.logaddexp.reduce(self.log_terms(x))

    def log_terms(self, x: Array) -> Array:
        """log(shares_j q_j) at points (n, d): (parts, n)."""
        return np.log(self.shares)[:, None] + [part.log_density(x) for part in self.parts]
