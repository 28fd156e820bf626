"""The next run of a search for the best."""

from dataclasses import replace

import numpy as np

from krigflow.rounds.budget import Budget
from krigflow.rounds.design import FEWEST
from krigflow.search.aim import Aim
from krigflow.search.basins import elsewhere, last_look, roving
from krigflow.search.outlook import Outlook
from krigflow.search.state import Proposal, State
from krigflow.search.survey import Survey
from krigflow.study.region import Region
from krigflow.study.stages import Effort

FIRST = 0.03  # of the losses' spread: what the first top-level run is taken to be worth
LONGEST = 0.6  # top-level runs' worth, an input, that may be spent before it


def opening(state: State, aim: Aim, region: Region, budget: Budget, rng: np.random.Generator) -> list[Proposal]:
    """With no top-level run yet, search the levels below while that pays, and then try the best point they know."""
    costs = {rank: cost for rank, cost in state.cheap_costs(budget).items() if rank <= state.frontier}
    outlook = Outlook(state, aim, region, costs | {state.frontier: costs.get(state.frontier, np.inf)})
    survey = Survey.of(outlook, "improvement", rng)
    if len(state.good[-1]):  # one is under way
        return survey.choice() if np.isfinite(survey.values.max()) else []
    spread = np.std(outlook.losses, axis=0).prod() if len(outlook.held.front) else 1.0
    spent = budget.streak * budget.costs[state.frontier] / budget.costs[-1]
    pays = spread and spent < LONGEST * (region.space.size + 1) and survey.values.max() > np.log(FIRST * spread)
    cheap = survey.choice() if pays else []
    return cheap or [Proposal(budget.top, survey.favourite(budget.top)["x"])]


def seeking(
    state: State, aim: Aim, region: Region, budget: Budget, effort: Effort, rng: np.random.Generator
) -> list[Proposal]:
    """No run, if no top-level one is expected to gain as much as the tolerance, even by a model that is too sure."""
    outlook = Outlook(state, aim, region, state.cheap_costs(budget) | {budget.top: 1.0})
    survey = Survey.of(outlook, effort.acquisition, rng)
    if chosen := elsewhere(survey, rng):
        return chosen
    if roving(survey) or (len(outlook.held.front) and survey.hope <= survey.negligible(effort.tolerance)):
        survey = Survey.of(replace(outlook, doubting=True), "improvement", rng)
        if survey.hope <= survey.negligible(effort.tolerance) and len(state.good[-1]) > FEWEST:
            return last_look(outlook)
    return survey.choice()
