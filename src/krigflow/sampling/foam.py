"""Cells as a sampler, on the cube itself (Foam) or on the uniform numbers of a grid (VEGAS with stratification)."""

import numpy as np

from krigflow.records import Array, record
from krigflow.sampling.cells import Cells
from krigflow.sampling.channel import Channel


@record
class Foam:
    cells: Cells
    grid: Channel | None

    @property
    def width(self) -> int:
        return self.cells.width

    def push(self, uniform: Array) -> tuple[Array, Array]:
        """Carry uniform points (n, width) to draws (n, d), with their log density (n,)."""
        inner, log_density = self.cells.push(uniform)
        x, log_grid = through(self.grid, inner)
        return x, log_density + log_grid


def through(grid: Channel | None, uniform: Array) -> tuple[Array, Array]:
    """The points (n, d) to which a grid, if there is one, carries these, and its log density (n,) there."""
    if grid is None:
        return uniform, np.zeros(len(uniform))
    points, log_density = grid.push(uniform.T)
    return points.cube(grid.choices), log_density
