"""One round of a study's search: refit, propose, record."""

import logging

import numpy as np

from krigflow.fidelity.model import Model
from krigflow.rounds.campaign import NEAR, Campaign
from krigflow.rounds.ledger import Ledger
from krigflow.rounds.standing import Standing
from krigflow.search.acquisition import propose
from krigflow.search.goals import Explore, Extreme, Goal, Match
from krigflow.search.improvement import best_loss
from krigflow.search.progress import Progress
from krigflow.search.state import SAME, Proposal
from krigflow.storage.store import Run
from krigflow.storage.tables import read_values
from krigflow.study.model import Study
from krigflow.study.space import within_bounds

log = logging.getLogger(__name__)


def goal_of(study: Study) -> Goal:
    assert study.optimize
    if study.optimize.explore:
        return Explore(study.optimize.explore)
    if study.optimize.match:
        return Match(read_values(study.optimize.match, study.output_columns, "optimize.match"))
    return Extreme(study.optimize.outputs[0], -1 if study.optimize.maximize else 1)


def refitted(model: Model, campaign: Campaign) -> Model:
    """The model of the initial runs, with all that its levels have gained since."""
    return model.with_runs([campaign.gained(level) for level in model.levels])


def progress_of(standing: Standing) -> Progress:
    study, ledger = standing.campaign.study, Ledger.of(standing.campaign)
    allowed = within_bounds(study.input_columns, ledger.runs.x)
    return Progress.of(ledger, goal_of(study), allowed, standing.search.budget, standing.reason)


def make_round(standing: Standing, initial: Model) -> None:
    campaign, study = standing.campaign, standing.campaign.study
    goal = goal_of(study)
    model = refitted(initial.only(goal.outputs), campaign)
    model.check_complete()
    earlier = [
        Proposal(model.levels.index(run.level), campaign.inputs(run), run.status)
        for run in campaign.runs
        if run.status in ("pending", "excluded") or not run.outcome.fingerprint
    ]
    rng = np.random.default_rng([study.seed, len(campaign.runs)])
    same = [SAME if level.simulator else 2 * NEAR * model.space.size**0.5 for level in study.fidelities]
    proposals = propose(model, goal, standing.budget, standing.slots, rng, standing.search.tolerance, earlier, same)
    levels = [study.fidelities[proposal.rank] for proposal in proposals]
    values = [model.space.values(proposal.x) for proposal in proposals]
    standing.record([Run.proposed(one.name, one.version, x) for one, x in zip(levels, values, strict=True)])
    best = "" if isinstance(goal, Explore) else f"best so far {goal.shown(np.array(best_loss(model, goal))):.6g}; "
    step = f"next: {', '.join(level.name for level in levels)}" if levels else "no run is expected to improve on it"
    log.info("Spent %.4g of %g; %s%s", campaign.spent, standing.search.budget, best, step)
