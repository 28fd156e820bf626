"""Cells as a sampler, on the cube itself (Foam) or on the uniform numbers of a grid (VEGAS with stratification)."""

from krigflow.records import Array, record
from krigflow.sampling.cells import Cells
from krigflow.sampling.channels import Channels


@record
class Foam:
    cells: Cells
    base: Channels

    @property
    def width(self) -> int:
        return self.cells.width

    def push(self, uniform: Array) -> tuple[Array, Array]:
        """Carry uniform points (n, width) to draws (n, d), with the log density (n,) that weighs them."""
        inner, log_density = self.cells.push(uniform)
        x, log_base = self.base.push(inner)
        return x, log_density + log_base
