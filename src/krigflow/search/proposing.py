"""Choosing a round's runs, each a point and a level. The workflow and every Python call come here."""

from collections.abc import Container, Sequence

import numpy as np

from krigflow.fidelity.model import Model
from krigflow.rounds.budget import Budget
from krigflow.rounds.design import design_points
from krigflow.search.aim import Aim
from krigflow.search.exploration import exploring
from krigflow.search.goals import Explore
from krigflow.search.seeking import opening, seeking
from krigflow.search.state import SAME, Proposal, State
from krigflow.study.region import Region
from krigflow.study.stages import Effort


def propose(
    model: Model,
    aim: Aim,
    region: Region,
    budget: Budget,
    count: int,
    effort: Effort,
    rng: np.random.Generator,
    earlier: Sequence[Proposal] = (),
    same: Sequence[float] | None = None,
    packed: Container[int] = (),
) -> list[Proposal]:
    """Up to `count` runs. None, if the budget affords a top-level run, means that the search has converged.

    Each is chosen as if the earlier proposals that are pending, and those before it, had come out as the model expects.
    No earlier proposal is made again, and those that the user declined are shunned as failed runs are.
    `same` is, for each level, the distance in features within which two runs count as one.
    At the `packed` levels, more of the initial design may go beyond `count`, since it waits on no result.
    """
    state = State.of(model.only(aim.outputs), earlier, same or [SAME] * len(model.levels))
    proposals: list[Proposal] = []
    unseen = [proposal for proposal in earlier if proposal.status == "pending"]
    while len(proposals) < count and budget.affords(budget.top):
        for proposal in unseen:
            state = state.after(proposal)
        unseen = []
        for chosen in _next(state, aim, region, budget, effort, rng):
            if budget.affords(chosen.rank) and (len(proposals) < count or chosen.rank in packed):
                proposals.append(chosen)
                unseen, budget = [*unseen, chosen], budget.after(chosen.rank)
        if not unseen:
            break
    return proposals


def _next(
    state: State, aim: Aim, region: Region, budget: Budget, effort: Effort, rng: np.random.Generator
) -> list[Proposal]:
    if state.frontier == budget.top:
        if isinstance(aim.goal, Explore):
            return exploring(state, region, budget, effort.tolerance, rng)
        return seeking(state, aim, region, budget, effort, rng)
    tried = len(state.good[-1]) + len(state.bad[-1])
    guided = (
        state.frontier >= 0 and not len(state.bad[-1]) + len(state.model.runs[-1]) and not isinstance(aim.goal, Explore)
    )
    if guided and (chosen := opening(state, aim, region, budget, rng)):
        return chosen
    x = design_points(region, tried + 16, state.model.seed)
    chance, new = state.prospects(budget.top, region.space.features(x))
    return [Proposal(budget.top, x[np.argmax(chance + new)])] if np.isfinite(new).any() else []
