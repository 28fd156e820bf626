"""Where a search may run: within the bounds, under linear constraints, and perhaps only at listed candidates."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from krigflow.records import Array, record
from krigflow.study.space import Column, Number, Space

ROUND_OFF = 1e-12  # of a sum's terms: how far it may stray from an equality, and how far inside a limit it is put
SWEEPS = 60


@record
class Sums:
    """Linear constraints on physical inputs: low (c,) <= matrix (c, columns) x <= high (c,)."""

    matrix: Array
    low: Array
    high: Array

    def hold(self, x: Array) -> Array:
        x = np.nan_to_num(x)  # an input that a cheap level lacks
        sums, slack = x @ self.matrix.T, ROUND_OFF * np.abs(x) @ np.abs(self.matrix.T)
        return np.all((sums >= self.low - slack) & (sums <= self.high + slack), axis=1)


@record
class Region:
    """`candidates` (n, columns) are physical points."""

    space: Space
    sums: Sums | None = None
    candidates: Array | None = None

    @cached_property
    def pool(self) -> Array | None:
        """The distinct candidates that are allowed."""
        return None if self.candidates is None else distinct(self.candidates[self.allows(self.candidates)])

    def allows(self, x: Array) -> Array:
        return allowed(self.space.columns, self.sums, x)

    def at(self, u: Array) -> tuple[Array, Array]:
        """Points of the cube, moved to keep the constraints, and their physical values. Those that cannot are lost."""
        x = self.space.at(u := u[self.space.plausible(u)])
        if self.sums and len(x):
            x = self._mended(x, self.sums)
            x = x[self.sums.hold(x)]
            u = self.space.position(x)
        return u, x

    def _mended(self, x: Array, sums: Sums) -> Array:
        """Move all the numbers onto the constraints, round those that have steps, and move the others again."""
        axes = [axis if isinstance(axis, Number) else None for axis in self.space.axes]
        widths = [column.width for column in self.space.columns]
        ends = [(axis.low, axis.high, axis.step) if axis else (0, 0, 0) for axis in axes]
        low, high, steps = np.repeat(ends, widths, axis=0).T
        x = _projected(x, sums, low, high, high > low)
        if steps.any():
            parts = zip(axes, self.space.split(x), strict=True)
            x = np.hstack([axis.rounded(part) if axis else part for axis, (_, part) in parts])
            x = _projected(x, sums, low, high, (high > low) & (steps == 0))
        return x


def bounds_of(columns: Sequence[Column]) -> Array:
    """The declared lower and upper bounds (2, columns)."""
    return np.repeat([(c.low, c.high) for c in columns], [c.width for c in columns], axis=0).T


def allowed(columns: Sequence[Column], sums: Sums | None, x: Array) -> Array:
    """Which rows of x keep to the declared bounds and the constraints. Only those can be the answer to a search."""
    low, high = bounds_of(columns)
    beyond = (x < low - ROUND_OFF * np.abs(low)) | (x > high + ROUND_OFF * np.abs(high))
    return ~beyond.any(axis=1) & (sums.hold(x) if sums else True)


def distinct(x: Array) -> Array:
    """The rows without repeats, in their order."""
    return x[np.sort(np.unique(x, axis=0, return_index=True)[1])]


def _projected(x: Array, sums: Sums, low: Array, high: Array, movable: Array) -> Array:
    """Project onto each constraint in turn, in units of the ranges, along the inputs that are not at a bound."""
    x, rows = x.copy(), np.arange(len(x))
    for _ in range(SWEEPS):
        if not len(rows := rows[~sums.hold(x[rows])]):
            break
        for terms, least, most in zip(sums.matrix, sums.low, sums.high, strict=True):
            z = x[rows]
            margin = np.minimum(ROUND_OFF * np.abs(z) @ np.abs(terms), (most - least) / 2)
            gap = (z @ terms).clip(least + margin, most - margin) - z @ terms
            free = movable & np.where(gap[:, None] * terms > 0, z < high, z > low)
            way = free * terms * (high - low) ** 2
            moved = z + way * (gap / np.where(way.any(axis=1), way @ terms, 1))[:, None]
            x[rows] = np.where(way != 0, moved.clip(low, high), z)
    return x
