"""What a kernel sees of two sets of points."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from krigflow.records import Array


class Points(NamedTuple):
    """Inputs x (n, d) near the unit cube; one more input g, known by its mean and variance; and a regressor (n,)."""

    x: Array
    mean: Array
    variance: Array
    step: Array

    @classmethod
    def certain(cls, x: Array) -> "Points":
        return cls(x, *np.zeros((3, len(x))))

    def diagonal(self, factor: str | None) -> Array | float:
        """A factor of each point with itself."""
        match factor:
            case "trend":
                return ((self.x - 0.5) ** 2).sum(axis=1)
            case "product":
                return self.mean**2 + self.variance
            case "square":
                return self.bend**2 + self.variance * (2 * self.variance + 4 * self.mean**2)
            case "step":
                return self.step**2
        return 1.0

    @property
    def bend(self) -> Array:
        """E[g^2 - 1]."""
        return self.mean**2 + self.variance - 1


@dataclass(frozen=True)
class Pairs:
    """Every point of `a` with every point of `b`. `covariance` (n, m) is that of their Gaussian input g."""

    a: Points
    b: Points
    covariance: Array | None = None

    @cached_property
    def trend(self) -> Array:
        """x . x', about the cube's centre."""
        return (self.a.x - 0.5) @ (self.b.x - 0.5).T

    @cached_property
    def product(self) -> Array:
        """E[g g']."""
        return self.a.mean[:, None] * self.b.mean + self.covariance

    @cached_property
    def square(self) -> Array:
        """E[(g^2 - 1) (g'^2 - 1)]."""
        assert self.covariance is not None
        return self.a.bend[:, None] * self.b.bend + self.covariance * (4 * self.product - 2 * self.covariance)

    @cached_property
    def step(self) -> Array:
        return self.a.step[:, None] * self.b.step

    @cached_property
    def gap(self) -> Array:
        """E[g - g']^2."""
        return (self.a.mean[:, None] - self.b.mean) ** 2

    @cached_property
    def blur(self) -> Array:
        """Var[g - g']."""
        assert self.covariance is not None
        return np.maximum(self.a.variance[:, None] + self.b.variance - 2 * self.covariance, 0)
