"""Drawing from a flow, and its density. Neither needs TensorFlow."""

from dataclasses import dataclass

import numpy as np

from krigflow.neural.arrays import NUMPY
from krigflow.records import Array
from krigflow.sampling.flow import Flow
from krigflow.sampling.mixing import EDGE

CHUNK = 2048  # points at a time, whose arrays stay in the processor's cache


@dataclass(frozen=True)
class FlowProposal:
    """A flow as a proposal on the unit cube. A conditional flow takes a `context` (n, c) with its points."""

    flow: Flow

    def push(self, uniform: Array, context: Array | None = None) -> tuple[Array, Array]:
        """Carry uniform points (n, d), random or not, to the flow's draws (n, d), with their log density (n,)."""
        return self._carry(uniform, context, push=True)

    def pull(self, x: Array, context: Array | None = None) -> tuple[Array, Array]:
        """The uniform points (n, d) that `push` carries to x, and the log density (n,) at x."""
        return self._carry(x, context, push=False)

    def draw(self, count: int, rng: np.random.Generator, context: Array | None = None) -> Array:
        """Independent draws (count, d)."""
        return self.push(rng.random((count, self.flow.dimension)), context)[0]

    def log_density(self, x: Array, context: Array | None = None) -> Array:
        """The log density (n,) at points (n, d)."""
        return self.pull(x, context)[1]

    def _carry(self, points: Array, context: Array | None, *, push: bool) -> tuple[Array, Array]:
        """The discrete axes go in float64, so that no draw leaves its interval, and the couplings in float32."""
        choices, couplings, axes = self.flow.choices, self.flow.couplings, self.flow.continuous
        context = self.flow.conditions(len(points), context)
        images, log_density = np.array(points, float), np.zeros(len(points))
        if self.flow.untrained:
            return images, log_density
        layers = tuple(part.astype(np.float32) for part in couplings.layers(NUMPY)) if couplings else ()
        for start in range(0, len(points), CHUNK):
            part = slice(start, start + CHUNK)
            rows, given = images[part].T, context[part].T
            if choices:
                rows[choices.axes], log_density[part], given = choices.carry(rows[choices.axes], given, push=push)
            if couplings:
                inputs = (np.ascontiguousarray(array, np.float32) for array in (rows[axes], given))
                moved, log_jacobian = couplings.carry(next(inputs), next(inputs), layers, NUMPY, push=push)
                rows[axes] = np.clip(moved, np.finfo(np.float32).tiny, 1 - EDGE)
                log_density[part] += -log_jacobian if push else log_jacobian
        return images, log_density
