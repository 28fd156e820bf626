"""Foam: the unit cube halved into cells, finest where a function varies most."""

from functools import cached_property

import numpy as np

from krigflow.records import Array, record

FEWEST = 8  # points, for a cell to be split
DEEPEST = 2.0**-40
TRUSTED = 16  # points, beyond which a cell's own largest value starts to stand for it
DEFENCE = 1 / 128
HIGHEST = 24
MISSED = 1 / 100


@record
class Cells:
    """Boxes (cells, d) that tile the cube. In each, |f| is thought to stay under `heights` and to scatter by `spreads`.

    Both count in what the cell's parent held, since a few points can miss a corner. As a sampler, it picks a cell in
    proportion to volume times height, and a uniform point within. `means` are those of |f| at each cell's own points.
    """

    low: Array
    sides: Array
    heights: Array
    spreads: Array
    means: Array

    @classmethod
    def whole(cls, dimension: int) -> "Cells":
        return cls(np.zeros((1, dimension)), np.ones((1, dimension)), np.ones(1), np.ones(1), np.ones(1))

    @classmethod
    def grow(cls, x: Array, values: Array, most: int) -> "Cells":
        """Halve each cell, up to `most` cells, while it has points (n, d) enough and their values (n,) differ.

        The axis is the one whose halves differ most. Where the points cannot tell, it is the longest.
        """
        if not (unit := np.abs(values).max()):
            return cls.whole(x.shape[1])
        rows, values = x.T.copy(), values / unit
        low, sides, owners = np.zeros((1, len(rows))), np.ones((1, len(rows))), np.zeros(len(x), np.intp)
        parents = np.zeros((2, 1))
        finished: list[list[Array]] = []
        while len(low):
            counts, sums = (np.bincount(owners, part, len(low)) for part in (None, values))
            residuals = values - (sums / counts.clip(1))[owners]
            variances = np.bincount(owners, residuals**2, len(low)) / counts.clip(1)
            peaks = np.zeros(len(low))
            np.maximum.at(peaks, owners, np.abs(values))
            heights = np.maximum(peaks, parents[0] * np.minimum(1, TRUSTED / counts.clip(1)))
            spreads = np.sqrt(variances + parents[1] ** 2 / (counts + 1))
            means = np.bincount(owners, np.abs(values), len(low)) / counts.clip(1)
            needs = sides.prod(axis=1) * np.sqrt(variances)
            split = (counts >= FEWEST) & (variances > 1e-20 * peaks**2) & (sides.min(axis=1) > DEEPEST) & (needs > 0)
            room = (most - len(low) - sum(len(part[0]) for part in finished)) // 2
            split[np.argsort(-needs * split)[max(room, 0) :]] = False
            finished.append([part[~split] for part in (low, sides, unit * heights, unit * spreads, unit * means)])

            kept = split[owners]
            rows, values, residuals, owners = (
                rows[:, kept],
                values[kept],
                residuals[kept],
                (split.cumsum() - 1)[owners[kept]],
            )
            low, sides, counts, variances = low[split], sides[split], counts[split], variances[split]
            above = rows >= (low + sides / 2).T.take(owners, axis=1)
            gaps = np.transpose([np.bincount(owners, residuals * side, len(low)) for side in above])
            axes = np.argmax(
                ((2 * gaps / counts[:, None]) ** 2 / variances[:, None] + 4 / counts[:, None]) * sides, axis=1
            )
            owners = 2 * owners + above[axes[owners], np.arange(len(owners))]
            low, sides = halved(low, sides, axes)
            parents = np.repeat([peaks[split], spreads[split]], 2, axis=1)
        return cls(*map(np.concatenate, zip(*finished, strict=True)))

    @cached_property
    def volumes(self) -> Array:
        return self.sides.prod(axis=1)

    @cached_property
    def densities(self) -> Array:
        return DEFENCE + (1 - DEFENCE) * self.heights / (self.heights @ self.volumes)

    @cached_property
    def needs(self) -> Array:
        """Each cell's share of the points that make the error least, were each point to get its own stratum."""
        spreads = self.spreads + 1e-12 * self.heights
        needs = self.volumes * (spreads * self.volumes ** (-0.5 / self.sides.shape[1])) ** 0.7
        return 0.9 * needs / needs.sum() + 0.1 * self.volumes

    @property
    def unresolved(self) -> float:
        """The mass of a singularity that lies within the highest cell, or 0 if f levels off there.

        If |f| exceeds t on a volume v, with t as v^-k, then that volume holds t v / (1 - k). What counts is the
        mass in a small part of it, which an estimate's points are likely to miss.
        """
        order = np.argsort(-self.means)[:HIGHEST]
        means, volumes = self.means[order], self.volumes[order].cumsum()
        if len(order) < HIGHEST or not means[-1]:
            return 0.0
        power = -np.polyfit(np.log(volumes[2:]), np.log(means[2:]), 1)[0]
        rest = max(1 - power, 0.05)
        return float((power > 0.35) * means[1] * volumes[1] / rest * MISSED**rest)

    @property
    def width(self) -> int:
        return self.sides.shape[1] + 1

    def push(self, uniform: Array) -> tuple[Array, Array]:
        """Carry uniform points (n, width) to draws (n, d), with their log density (n,)."""
        cells = self._edges.searchsorted(uniform[:, 0], "right")
        return self.low[cells] + self.sides[cells] * uniform[:, 1:], np.log(self.densities[cells])

    def strata(self, count: int) -> tuple[Array, Array, Array]:
        """At most `count` boxes, or one a cell: their corners and sides (boxes, d), and the cells that they lie in."""
        scales = count * np.exp2(np.arange(1, -4, -1 / 16))
        levels = (np.log2(scale * self.needs).clip(0).astype(int) for scale in scales)
        left = next((level for level in levels if np.exp2(level).sum() <= count), np.zeros(len(self.low), int))
        low, sides, cells, finished = self.low, self.sides, np.arange(len(left)), []
        while len(low):
            split = left > 0
            finished.append([part[~split] for part in (low, sides, cells)])
            low, sides = halved(low[split], sides[split], sides[split].argmax(axis=1))
            cells, left = cells[split].repeat(2), left[split].repeat(2) - 1
        low, sides, cells = map(np.concatenate, zip(*finished, strict=True))
        return low, sides, cells

    @cached_property
    def _edges(self) -> Array:
        return np.cumsum(self.densities * self.volumes)[:-1]


def halved(low: Array, sides: Array, axes: Array) -> tuple[Array, Array]:
    """The two halves of each box along its axis, one after the other."""
    half = sides * (np.arange(sides.shape[1]) == axes[:, None]) / 2
    return np.stack([low, low + half], axis=1).reshape(-1, sides.shape[1]), (sides - half).repeat(2, axis=0)
