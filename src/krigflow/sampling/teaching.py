"""Training a flow on stored, weighted points. TensorFlow is imported when the first step is taken."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from krigflow.neural.arrays import NUMPY, Namespace
from krigflow.neural.schedules import SCHEDULES
from krigflow.records import Array
from krigflow.sampling.divergences import blend, divergence
from krigflow.sampling.flow import DEFAULTS, Flow
from krigflow.sampling.lessons import Lessons, held_out
from krigflow.study.flows import FlowSettings

TRIAL = 8  # batches of held-out points
OVERFITTED = 0.5  # a rise in the held-out loss that ends the training
WARMING = 20  # steps over which the rate rises, while Adam learns the gradient's scale


def default_steps(calls: int, settings: FlowSettings = DEFAULTS) -> int:
    """The steps of a whole training on so many points: those of the settings, if they give any."""
    return settings.steps or int(np.clip(4 * calls**0.5, 400, 20_000))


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
    and training stops once it falls well behind that. A pool too small to hold points out teaches nothing.
    """
    context, held, possible = flow.conditions(len(x), context), held_out(x), log_weights != -np.inf
    if steps < 1 or not (possible & held).any() or not (possible & ~held).any():
        return flow, np.zeros(0)
    lessons = Lessons.of(x, context, log_weights, log_drawn)
    progress = np.interp(np.arange(steps) + 0.5, [0, steps], span)
    rates = settings.rate * SCHEDULES[settings.schedule](progress) * np.minimum(np.arange(1, steps + 1) / WARMING, 1)
    shares = blend(settings.loss, progress)
    if log_drawn is not None and shares[0, -1] > 0:
        lessons = lessons.focused(flow)
    points, given, aims = next(lessons.batches(flow, held, TRIAL * settings.batch, rng))
    course = zip(lessons.batches(flow, ~held, settings.batch, rng), shares, strict=False)

    def batches(count: int) -> tuple[Array, ...]:
        return tuple(map(np.stack, zip(*((*batch, share) for batch, share in islice(course, count)), strict=True)))

    def score(weights: Any) -> float:
        return float(_Loss(flow, log_drawn is None, NUMPY)(_single(weights), points, given, aims, shares[-1]))

    from krigflow.neural.tensors import TENSORS
    from krigflow.neural.training import descend

    best, least, losses = flow.weights, score(flow.weights), []
    for weights, values in descend(_Loss(flow, log_drawn is None, TENSORS), flow.weights, batches, rates):
        losses.append(values)
        if (found := score(weights)) < least:
            best, least = weights, found
        elif found > least + OVERFITTED:
            break
    return flow.having(best), np.concatenate(losses, dtype=float)


def _single(weights: Any) -> Any:
    return tuple(map(_single, weights)) if isinstance(weights, tuple) else weights.astype(np.float32)


@dataclass(frozen=True, eq=False)
class _Loss:
    """A batch's loss as a function of the weights. Losses of flows of one form are equal, and compile only once."""

    flow: Flow
    likelihood: bool
    xp: Namespace

    def __call__(self, weights: Any, points: Any, given: Any, aims: Any, shares: Any) -> Any:
        log_q = self.flow.having(weights).log_density(points, given, self.xp)
        if self.likelihood:
            return -self.xp.sum(log_q) / log_q.shape[0]
        return divergence(log_q, aims[0], aims[1], shares, self.xp)

    def __hash__(self) -> int:
        return hash((self.flow.form, self.likelihood))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Loss) and (self.flow.form, self.likelihood) == (other.flow.form, other.likelihood)
