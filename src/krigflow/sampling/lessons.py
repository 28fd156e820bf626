"""The stored points that a flow is taught from, and the batches that are made of them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from krigflow.errors import KrigflowError
from krigflow.records import Array
from krigflow.sampling.divergences import urgency
from krigflow.sampling.flow import Flow
from krigflow.sampling.transport import FlowProposal
from krigflow.sampling.weights import log_mean, resample

HELD_OUT = 12  # one point in so many
EVENLY = 1.0  # a point's claim on the batches whatever its weight, where the mean weight is 1
NOTHING = -50.0  # the log of a weight that counts as zero
AHEAD = 2**18  # points chosen at a time


@dataclass(frozen=True)
class Lessons:
    """Points x (n, d) with their context, each shown in proportion to its claim.

    `aims` (2, n) are the log densities of the target and of the points as they are shown. Heavy points are shown more
    often and weigh less each time, so that no batch hangs on one of them. Where the target's density is unknown there
    are no aims, and a point's claim is its weight.
    """

    x: Array
    context: Array
    log_claims: Array
    aims: Array

    @classmethod
    def of(cls, x: Array, context: Array, log_weights: Array, log_drawn: Array | None) -> "Lessons":
        """Lessons from weighted points, some of which weigh more than nothing."""
        if not (log_weights < np.inf).all() or not (log_drawn is None or np.isfinite(log_drawn).all()):
            raise KrigflowError("A point's log weight or log density is not finite. Only a log weight may be -inf.")
        if log_drawn is None:
            return cls(x, context, log_weights, np.zeros((0, len(x))))
        log_weights = soften(log_weights)
        log_weights = np.maximum(log_weights - log_mean(log_weights), NOTHING)
        log_claims = np.log((np.exp(log_weights) + EVENLY) / (1 + EVENLY))
        return cls(x, context, log_claims, log_drawn + np.array([log_weights, log_claims]))

    def focused(self, flow: Flow) -> "Lessons":
        """The same lessons, in which the points that the flow draws too seldom are shown more often.

        The target is scaled to meet the flow at a usual point, which with a noisy integrand is far from the mean.
        """
        log_p, log_shown = self.aims
        log_drawn = log_shown - self.log_claims
        gap = log_p - FlowProposal(flow).log_density(self.x, self.context)
        usual = np.average(gap, weights=np.exp(log_p - log_drawn))
        log_p, gap = log_p - usual, gap - usual
        claims = EVENLY + np.exp(log_p - log_drawn) * urgency(gap)
        log_claims = np.log(claims / claims.mean())
        return replace(self, log_claims=log_claims, aims=np.array([log_p, log_drawn + log_claims]))

    def batches(self, flow: Flow, among: Array, size: int, rng: np.random.Generator) -> Iterator[tuple[Array, ...]]:
        """Endless batches of the points where `among` is true: what `Flow.split` gives, and the aims."""
        indices, count = np.flatnonzero(among), max(AHEAD // size, 1)
        while True:
            for chosen in indices[resample(self.log_claims[indices], count * size, rng)].reshape(count, size):
                parts = *flow.split(self.x[chosen], self.context[chosen]), self.aims[:, chosen]
                yield tuple(np.ascontiguousarray(part, np.float32) for part in parts)


def held_out(x: Array) -> Array:
    """Which points (n, d) never train. Their own digits decide, so a point keeps its part in any later pool."""
    return (x.sum(axis=1) * 1e6 * np.pi).astype(int) % HELD_OUT == 0


def soften(log_weights: Array) -> Array:
    """The weights, cut off where none has more than 1 / sqrt(n) of their sum, for n > 1 that are not zero."""
    ranked = np.sort(log_weights[log_weights > -np.inf])
    count = int(len(ranked) ** 0.5)
    rest = log_mean(ranked[:-count]) + np.log(len(ranked) - count)
    sums = np.logaddexp.accumulate(np.append(rest, ranked[-count:]))[1:]
    return np.minimum(log_weights, np.min(sums - np.log(np.arange(1, count + 1))))
