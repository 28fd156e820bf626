"""The run with the greatest expected improvement for its cost.

A top-level run gains by beating the best run so far. A cheap run can only teach: it gains by lowering the least loss
that the model expects anywhere, through the part of the top level's variance that it would settle.
"""

import numpy as np

from krigflow.fidelity.model import Model
from krigflow.records import Array
from krigflow.rounds.budget import Budget
from krigflow.search.candidates import evolve
from krigflow.search.goals import Extreme, Match
from krigflow.search.state import Proposal, State
from krigflow.study.space import within_bounds


def best_loss(model: Model, goal: Extreme | Match) -> float:
    """The least loss of a top-level run within the bounds or, while there is none, the greatest of any."""
    runs = model.runs[-1]
    losses = goal.loss(runs.y)
    worked = np.isfinite(losses)
    return float(losses.min(where=worked & within_bounds(model.space.columns, runs.x), initial=losses[worked].max()))


def improving(
    state: State, goal: Extreme | Match, budget: Budget, tolerance: float, rng: np.random.Generator
) -> Proposal | None:
    model, space, top, cheap = state.model, state.model.space, budget.top, state.cheap_costs(budget)

    def moments(x: Array, model: Model = model) -> tuple[Array, Array]:
        features = space.features(x)
        return goal.moments({name: one.gaussian(features, noisy=False) for name, one in model.outputs.items()})

    best = min([best_loss(model, goal), *(moments(one.x[None])[0][0] for one in state.believed if one.rank == top)])

    def measure(u: Array) -> Array:
        x = space.at(u)
        return np.column_stack([*moments(x), *state.prospects(top, space.features(x))])

    def least(rows: Array) -> float:
        mean, _, chance, _ = rows.T
        return float(mean.min(where=chance > -1, initial=best))

    def scores(rows: Array) -> list[Array]:
        mean, variance, chance, new = rows.T
        gains = [goal.log_gain(mean, variance, to_beat) + chance + new for to_beat in (best, least(rows))]
        return [*gains[: 1 + bool(cheap)], -np.where(chance > -1, mean, np.inf)]

    leaders = np.vstack([runs.x[np.argsort(goal.loss(runs.y))[:8]] for runs in model.runs])
    u, rows = evolve(space, measure, scores, np.nan_to_num(space.position(leaders), nan=0.5), rng)
    *gains, _ = scores(rows)
    losses = goal.loss(model.runs[-1].y)
    if gains[0].max() <= np.log(max(goal.negligible(losses[np.isfinite(losses)], tolerance), 1e-300)):
        return None
    options = [(float(gains[0].max()), top, int(gains[0].argmax()))]
    for index in {int(gain.argmax()) for gain in gains}:
        x, (mean, variance, chance, _) = space.at(u[[index]]), rows[[index]].T
        for rank, cost in cheap.items():
            settled = np.maximum(variance - moments(x, model.believing(rank, x))[1], 0)
            gain = goal.log_gain(mean, settled, least(rows)) + chance + sum(state.prospects(rank, space.features(x)))
            options.append((float(gain[0] - np.log(cost)), rank, index))
    _, rank, index = max(options)
    return Proposal(rank, space.at(u[[index]])[0])
