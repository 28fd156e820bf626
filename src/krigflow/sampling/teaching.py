"""Training a flow on stored, weighted points."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from krigflow.neural.arrays import NUMPY, Namespace
from krigflow.neural.schedules import SCHEDULES
from krigflow.records import Array
from krigflow.sampling.divergences import blend, divergence
from krigflow.sampling.flow import DEFAULTS, Flow
from krigflow.sampling.weights import log_mean, resample
from krigflow.study.flows import FlowSettings

HELD_OUT = 12  # one point in so many
TRIAL = 8  # batches of held-out points
OVERFITTED = 0.5  # a rise in the held-out loss that ends the training
WARMING = 20  # steps
EVENLY = 0.5  # a point's claim on the batches whatever its weight, where the mean weight is 1
NOTHING = -50.0  # the log of a weight that counts as zero


def default_steps(calls: int, settings: FlowSettings = DEFAULTS) -> int:
    """The steps of a whole training on so many points: those of the settings, if they give any."""
    return settings.steps or int(np.clip(2 * calls**0.5 * (512 / settings.batch) ** 0.5, 200, 20_000))


def teach(
    flow: Flow,
    x: Array,
    log_weights: Array,
    log_drawn: Array | None,
    rng: np.random.Generator,
    settings: FlowSettings = DEFAULTS,
    *,
    steps: int,
    span: tuple[float, float] = (0.0, 1.0),
    context: Array | None = None,
) -> tuple[Flow, Array]:
    """Train onward from `flow`, over the part `span` of the schedule. Returns the flow and each step's loss.

    The points x (n, d) were drawn with log densities `log_drawn` (n,), and `log_weights` (n,) are log(target / drawn),
    up to a constant. Without `log_drawn` the target's density is unknown, and the loss is -sum_i w_i log q(x_i).

    A flow soon learns few points by heart, so the one returned is the best on points held out, be it the one given,
    and training stops once it falls well behind that. A point's own digits say whether it is held out, so it stays
    so wherever it stands in a later pool.
    """
    from krigflow.neural.tensors import TENSORS
    from krigflow.neural.training import STEPS, descend

    context = flow.conditions(len(x), context)
    held = (x.sum(axis=1) * 1e6 * np.pi).astype(int) % HELD_OUT == 0
    possible = log_weights > -np.inf
    if steps < 1 or not (possible & held).any() or not (possible & ~held).any():
        return flow, np.zeros(0)
    log_claims, targets = _claims(log_weights, log_drawn)

    def lessons(among: Array, count: int) -> tuple[Array, ...]:
        chosen = among[resample(log_claims[among], count * settings.batch, rng)]
        return tuple(chosen.reshape(count, -1))

    def stacked(chosen: Any) -> tuple[Array, ...]:
        flat = np.ravel(chosen)
        parts = *flow.split(x[flat], context[flat]), targets[:, flat]
        return tuple(part.reshape(len(part), len(chosen), settings.batch).swapaxes(0, 1) for part in parts)

    progress = np.interp(np.arange(steps) + 0.5, [0, steps], span)
    rates = settings.rate * SCHEDULES[settings.schedule](progress) * np.minimum(np.arange(1, steps + 1) / WARMING, 1)
    shares = blend(settings.loss, progress)
    points, given, aims = (np.hstack([*part], dtype="f") for part in stacked(lessons(np.flatnonzero(held), TRIAL)))
    order = np.array(lessons(np.flatnonzero(~held), steps))
    upcoming = iter(range(0, steps, STEPS))

    def batches(count: int) -> tuple[Array, ...]:
        these = np.minimum(next(upcoming) + np.arange(count), steps - 1)
        return *stacked(order[these]), shares[these]

    def score(weights: Any) -> float:
        return float(_Loss(flow, log_drawn is None, NUMPY)(_single(weights), points, given, aims, shares[-1]))

    best, least, losses = flow.weights, score(flow.weights), []
    for weights, values in descend(_Loss(flow, log_drawn is None, TENSORS), flow.weights, batches, rates):
        losses.append(values)
        if (found := score(weights)) < least:
            best, least = weights, found
        elif found > least + OVERFITTED:
            break
    return flow.having(best), np.concatenate(losses)


def _single(weights: Any) -> Any:
    return tuple(map(_single, weights)) if isinstance(weights, tuple) else weights.astype(np.float32)


def _claims(log_weights: Array, log_drawn: Array | None) -> tuple[Array, Array]:
    """The log of how often to show each point (n,), and the log densities (2, n) of the target and of what is shown.

    Heavy points are shown more often and weigh less each time, so that no batch hangs on one of them.
    """
    if log_drawn is None:
        return log_weights, np.zeros((0, len(log_weights)))
    log_weights = _softened(log_weights)
    log_weights = np.maximum(log_weights - log_mean(log_weights), NOTHING)
    log_claims = np.log((np.exp(log_weights) + EVENLY) / (1 + EVENLY))
    return log_claims, log_drawn + np.array([log_weights, log_claims])


def _softened(log_weights: Array) -> Array:
    """The weights, cut off where none has more than 1 / sqrt(n) of their sum, for n that are not zero."""
    ranked = np.sort(log_weights[log_weights > -np.inf])
    count = int(len(ranked) ** 0.5)
    top = ranked[-count:]
    rest = log_mean(ranked[:-count]) + np.log(len(ranked) - count)
    sums = np.logaddexp.accumulate(np.append(rest, top))[1:]
    return np.minimum(log_weights, np.min(sums - np.log(np.arange(1, count + 1))))


@dataclass(frozen=True, eq=False)
class _Loss:
    """A batch's loss as a function of the weights. Losses of flows of one form are equal, and compile only once."""

    flow: Flow
    likelihood: bool
    xp: Namespace

    def __call__(self, weights: Any, points: Any, given: Any, targets: Any, shares: Any) -> Any:
        log_q = self.flow.having(weights).log_density(points, given, self.xp)
        if self.likelihood:
            return -self.xp.sum(log_q) / log_q.shape[0]
        return divergence(log_q, targets[0], targets[1], shares, self.xp)

    def __hash__(self) -> int:
        return hash((self.flow.form, self.likelihood))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Loss) and (self.flow.form, self.likelihood) == (other.flow.form, other.likelihood)
