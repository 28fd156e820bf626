"""What the estimate of an integral needs of a proposal, and the uniform numbers that it is fed."""

import warnings
from collections.abc import Iterator
from typing import Protocol

import numpy as np
from scipy.stats import qmc

from krigflow.records import Array

CHUNK = 2**13


class Sampler(Protocol):
    """A map from uniform numbers to the unit cube, such that the mean of f / density is f's integral."""

    @property
    def width(self) -> int:
        """The uniform numbers that a draw takes."""

    def push(self, uniform: Array) -> tuple[Array, Array]:
        """Carry uniform points (n, width) to draws (n, d), with their log density (n,)."""


class Scramble:
    """One scrambled Sobol sequence, whose points lie strictly inside the cube."""

    def __init__(self, width: int, rng: np.random.Generator) -> None:
        self._engine = qmc.Sobol(width, rng=rng)

    def next(self, count: int) -> Iterator[Array]:
        """The next `count` points, a chunk (n, width) at a time."""
        for start in range(0, count, CHUNK):
            with warnings.catch_warnings(action="ignore"):  # a count that is no power of two is only less even
                points = self._engine.random(min(CHUNK, count - start))
            points += 0.5 / self._engine.maxn
            yield points
