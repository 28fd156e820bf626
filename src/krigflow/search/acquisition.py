"""Choosing a round's runs, each a point and a level."""

from collections.abc import Sequence

import numpy as np

from krigflow.fidelity.model import Model
from krigflow.rounds.budget import Budget
from krigflow.search.exploration import exploring
from krigflow.search.goals import Explore, Goal
from krigflow.search.improvement import improving
from krigflow.search.state import SAME, Proposal, State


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
    state = State.of(model.only(goal.outputs), earlier, same or [SAME] * len(model.levels))
    proposals: list[Proposal] = []
    unseen = [proposal for proposal in earlier if proposal.status == "pending"]
    while len(proposals) < count and budget.affords(budget.top):
        for proposal in unseen:
            state = state.after(proposal)
        if isinstance(goal, Explore):
            chosen = exploring(state, budget, tolerance, rng)
        else:
            chosen = improving(state, goal, budget, tolerance, rng)
        if chosen is None:
            break
        proposals.append(chosen)
        unseen, budget = [chosen], budget.after(chosen.rank)
    return proposals
