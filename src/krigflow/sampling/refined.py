"""A flow that refines a mixture: it learns which channel to pick, and the uniform numbers to feed it.

Every peak keeps its channel, the untrained flow is about as good as the mixture, and a draw passes the flow once.
"""

from dataclasses import dataclass

import numpy as np

from krigflow.records import Array, record
from krigflow.sampling.channels import DEFENCE, Channels
from krigflow.sampling.flow import Flow
from krigflow.sampling.points import Points
from krigflow.sampling.transport import FlowProposal


@dataclass(frozen=True)
class Defended:
    """A flow, mixed with a `share` of uniform points. The first uniform number picks between them."""

    flow: Flow
    share: float = DEFENCE

    @property
    def width(self) -> int:
        return self.flow.dimension + 1

    def push(self, uniform: Array) -> tuple[Array, Array]:
        x, log_density, learned = uniform[:, 1:].copy(), np.empty(len(uniform)), uniform[:, 0] >= self.share
        x[learned], log_density[learned] = FlowProposal(self.flow).push(x[learned])
        log_density[~learned] = FlowProposal(self.flow).pull(x[~learned])[1]
        return x, self._mixed(log_density)

    def log_density(self, x: Array) -> Array:
        return self._mixed(FlowProposal(self.flow).pull(x)[1])

    def _mixed(self, log_density: Array) -> Array:
        return np.logaddexp(np.log(self.share), np.log1p(-self.share) + log_density)


@record
class Refined:
    base: Channels
    flow: Flow

    @property
    def width(self) -> int:
        return self.base.width + 1

    def push(self, uniform: Array) -> tuple[Array, Array]:
        """Carry uniform points (n, width) to draws (n, d), with the log density (n,) that weighs them."""
        inner, log_inner = Defended(self.flow).push(uniform)
        x, log_base = lay(self.base, inner)
        return x, log_inner + log_base

    def log_density(self, x: Array) -> Array:
        """The log density (n,) that would weigh points (n, d), each drawn by the channel that is likeliest to."""
        if self.base.plain:
            return Defended(self.flow).log_density(x)
        base, points = self.base, Points.of(x, self.base.choices)
        channels = base.log_terms(points).argmax(axis=0)
        inner = np.column_stack([base.edges[channels] + base.shares[channels] / 2, x])
        for index, part in enumerate(base.parts):
            own = np.flatnonzero(channels == index)
            inner[own, 1 + len(base.choices) :] = part.pull(points[own]).T
        return Defended(self.flow).log_density(inner) + lay(base, inner)[1]


def discrete_axes(base: Channels) -> dict[int, Array]:
    """The edges of the intervals on those of the flow's axes that pick a channel or a discrete value."""
    edges = [np.linspace(0, 1, size + 1) for size in base.choices]
    return dict(enumerate(edges if base.plain else [base.edges, *edges]))


def lay(base: Channels, inner: Array) -> tuple[Array, Array]:
    """As `base.push`, but the discrete values are those of the points (n, width), and not drawn by the channels."""
    if base.plain:
        return base.push(inner)
    channels, uniform, log_chance = base.pick(inner[:, 0]), inner[:, 1:].T.copy(), np.zeros(len(inner))
    for axis, size in enumerate(base.choices):
        chances = np.array([part.chances[axis] for part in base.parts])
        place = channels, np.minimum(uniform[axis] * size, size - 1).astype(int)
        uniform[axis] = (chances.cumsum(axis=1) - chances / 2)[place]
        log_chance += np.log(size * chances[place])
    points, log_density = base.place(channels, uniform)
    return points.cube(base.choices), log_density - log_chance
