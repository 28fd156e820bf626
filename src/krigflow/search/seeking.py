"""The next run of a search for the best."""

from dataclasses import replace

import numpy as np

from krigflow.rounds.budget import Budget
from krigflow.rounds.design import FEWEST
from krigflow.search.aim import Aim
from krigflow.search.basins import elsewhere
from krigflow.search.outlook import Outlook
from krigflow.search.state import Proposal, State
from krigflow.search.survey import Survey
from krigflow.study.region import Region
from krigflow.study.stages import Effort

FIRST = 0.03  # of the losses' spread: what the first top-level run is taken to be worth


def opening(state: State, aim: Aim, region: Region, budget: Budget, rng: np.random.Generator) -> list[Proposal]:
    """With no top-level run yet, search the levels below while that pays, and then try the best point they know."""
    costs = {rank: cost for rank, cost in state.cheap_costs(budget).items() if rank <= state.frontier}
    outlook = Outlook(state, aim, region, costs | {state.frontier: costs.get(state.frontier, np.inf)})
    survey = Survey.of(outlook, "improvement", rng)
    spread = np.std(outlook.losses, axis=0).prod() if len(outlook.held.front) else 1.0
    cheap = survey.choice() if survey.values.max() > np.log(FIRST * spread + 1e-300) else []
    return cheap or [Proposal(budget.top, survey.favourite(budget.top)["x"])]


def seeking(
    state: State, aim: Aim, region: Region, budget: Budget, effort: Effort, rng: np.random.Generator
) -> list[Proposal]:
    """No run, if no top-level one is expected to gain as much as the tolerance, even by a model that is too sure."""
    outlook = Outlook(state, aim, region, state.cheap_costs(budget) | {budget.top: 1.0})
    survey = Survey.of(outlook, effort.acquisition, rng)
    if chosen := elsewhere(survey, rng):
        return chosen
    least = outlook.goal.negligible(outlook.losses, effort.tolerance) if len(outlook.held.front) else 0.0
    if survey.hope <= least:
        survey = Survey.of(replace(outlook, doubting=True), "improvement", rng)
        if least and survey.hope <= least and len(state.good[-1]) > FEWEST:
            return []
    return survey.choice()
