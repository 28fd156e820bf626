"""Choosing the next runs: the point and the level with the greatest expected gain for their cost.

A top-level run gains by beating the best run so far. A cheap run can only teach: it gains by lowering the least loss
that the model expects anywhere, through the part of the top level's variance that it would settle.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import log_expit

from krigflow.fidelity.model import Model
from krigflow.records import Array
from krigflow.rounds.budget import Budget
from krigflow.search.candidates import evolve
from krigflow.search.goals import Goal
from krigflow.study.space import within_bounds

SAME = 1e-7  # features this near are one point
CHEAPEST = 0.01  # of the top level's cost: a round takes time too, so no run counts as cheaper
IMPATIENCE = 1.25  # the growth of a cheap run's cost with each one in a row, which bounds their number


class Proposal(NamedTuple):
    """A run at the level of that rank, at physical inputs x (columns,)."""

    rank: int
    x: Array
    status: str = "pending"


def propose(
    model: Model,
    goal: Goal,
    budget: Budget,
    count: int,
    rng: np.random.Generator,
    tolerance: float,
    earlier: Sequence[Proposal] = (),
    same: Sequence[float] | None = None,
) -> list[Proposal]:
    """Up to `count` runs. None, if the budget affords a top-level run, means that the search has converged.

    Each is chosen as if the earlier proposals that are pending, and those before it, had come out as the model expects.
    No earlier proposal is made again, and those that the user declined are shunned as failed runs are.
    `same` is, for each level, the distance in features within which two runs count as one.
    """
    losses = goal.loss(model.runs[-1].y)
    losses = losses[np.isfinite(losses)]
    state = _State.of(model.only(goal.outputs), goal, earlier, same or [SAME] * len(model.levels))
    floor = np.log(max(goal.negligible(losses, tolerance), 1e-300))
    proposals: list[Proposal] = []
    unseen = [proposal for proposal in earlier if proposal.status == "pending"]
    while len(proposals) < count and budget.affords(budget.top):
        for proposal in unseen:
            state = state.after(proposal)
        if (chosen := state.choose(budget, floor, rng)) is None:
            break
        proposals.append(chosen)
        unseen, budget = [chosen], budget.after(chosen.rank)
    return proposals


def best_loss(model: Model, goal: Goal) -> float:
    """The least loss of a top-level run within the bounds or, while there is none, the greatest of any."""
    runs = model.runs[-1]
    losses = goal.loss(runs.y)
    worked = np.isfinite(losses)
    return float(losses.min(where=worked & within_bounds(model.space.columns, runs.x), initial=losses[worked].max()))


@dataclass(frozen=True)
class _State:
    """`good` and `bad` hold, for each level, the features of the runs that gave the goal's outputs, and of the rest."""

    model: Model
    goal: Goal
    best: float
    good: tuple[Array, ...]
    bad: tuple[Array, ...]
    same: Sequence[float]

    @classmethod
    def of(cls, model: Model, goal: Goal, earlier: Sequence[Proposal], same: Sequence[float]) -> "_State":
        good, bad = [], []
        for rank, runs in enumerate(model.runs):
            gave = [runs.has(name) for name in goal.outputs if runs.has(name).any()]
            worked = np.all(gave, axis=0) if gave else np.zeros(len(runs), bool)
            own = [proposal for proposal in earlier if proposal.rank == rank and proposal.status != "pending"]
            good.append(np.vstack([runs.x[worked], *(one.x for one in own if one.status == "finished")]))
            bad.append(np.vstack([runs.x[~worked], *(one.x for one in own if one.status != "finished")]))
        features = model.space.features
        return cls(model, goal, best_loss(model, goal), tuple(map(features, good)), tuple(map(features, bad)), same)

    def after(self, proposal: Proposal) -> "_State":
        rank, x = proposal.rank, proposal.x[None]
        features = self.model.space.features(x)
        expected = self._moments(self.model, features)[0][0] if rank == len(self.good) - 1 else np.inf
        good = tuple(np.vstack([old, features]) if level == rank else old for level, old in enumerate(self.good))
        return replace(self, model=self.model.believing(rank, x), best=min(self.best, expected), good=good)

    def choose(self, budget: Budget, floor: float, rng: np.random.Generator) -> Proposal | None:
        space, top = self.model.space, budget.top
        cheap = [rank for rank in range(top) if budget.affords(rank) and len(self.good[rank]) >= 2]

        def measure(u: Array) -> Array:
            features = space.features(space.at(u))
            return np.column_stack([*self._moments(self.model, features), *self._prospects(top, features)])

        def scores(rows: Array) -> list[Array]:
            mean, variance, chance, new = rows.T
            gains = [self.goal.log_gain(mean, variance, self.best) + chance + new]
            if cheap:
                gains += [self.goal.log_gain(mean, variance, self._least(rows)) + chance + new]
            return [*gains, -np.where(chance > -1, mean, np.inf)]

        u, rows = evolve(space, measure, scores, self._starts(), rng)
        *gains, _ = scores(rows)
        if gains[0].max() <= floor:
            return None
        options = [(float(gains[0].max()), top, int(gains[0].argmax()))]
        for index in {int(gain.argmax()) for gain in gains}:
            x, (mean, variance, chance, _) = space.at(u[[index]]), rows[[index]].T
            for rank in cheap:
                left = self._moments(self.model.believing(rank, x), space.features(x))[1]
                gain = self.goal.log_gain(mean, np.maximum(variance - left, 0), self._least(rows)) + chance
                cost = max(budget.costs[rank] / budget.costs[top], CHEAPEST) * IMPATIENCE**budget.streak
                if cost < 1:
                    gain += sum(self._prospects(rank, space.features(x)))
                    options.append((float(gain[0] - np.log(cost)), rank, index))
        _, rank, index = max(options)
        return Proposal(rank, space.at(u[[index]])[0])

    def _moments(self, model: Model, features: Array) -> tuple[Array, Array]:
        return self.goal.moments({name: one.gaussian(features, noisy=False) for name, one in model.outputs.items()})

    def _least(self, rows: Array) -> float:
        mean, _, chance, _ = rows.T
        return float(mean.min(where=chance > -1, initial=self.best))

    def _starts(self) -> Array:
        """The best few runs of each level."""
        best = [runs.x[np.argsort(self.goal.loss(runs.y))[:8]] for runs in self.model.runs]
        return np.nan_to_num(self.model.space.position(np.vstack(best)), nan=0.5)

    def _prospects(self, rank: int, features: Array) -> tuple[Array, Array]:
        """The log chance that a run would work, by its nearest neighbours; and -inf where it was already made."""
        good, bad = (_nearest(features, known[rank]) for known in (self.good, self.bad))
        chance = log_expit(20 * (bad - good) / (bad + good + SAME)) if len(self.bad[rank]) else np.zeros(len(good))
        return chance, np.where(np.minimum(good, bad) < self.same[rank], -np.inf, 0)


def _nearest(features: Array, known: Array) -> Array:
    """Distances (m,), in the inputs that the known runs have."""
    if not len(known):
        return np.full(len(features), np.sqrt(features.shape[1]))
    used = ~np.isnan(known).any(axis=0)
    return cdist(features[:, used], known[:, used]).min(axis=1)
