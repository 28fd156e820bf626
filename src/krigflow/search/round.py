"""One round of a study's search: refit, propose, record."""

import logging
from collections import Counter
from dataclasses import replace

import numpy as np

from krigflow.fidelity.model import Model
from krigflow.rounds.campaign import NEAR, Campaign
from krigflow.rounds.design import FEWEST
from krigflow.rounds.ledger import Ledger
from krigflow.rounds.standing import Standing
from krigflow.search.aim import Aim
from krigflow.search.goals import Explore, Extremes, Goal, Match
from krigflow.search.progress import Progress
from krigflow.search.proposing import propose
from krigflow.search.state import SAME, Proposal
from krigflow.storage.readings import region_of, sums_of
from krigflow.storage.store import Run
from krigflow.storage.tables import read_values
from krigflow.study.model import Study
from krigflow.study.region import allowed

log = logging.getLogger(__name__)

SMALL = 300  # runs, which are refitted in under a second


def aim_of(study: Study) -> Aim:
    search = study.optimize
    assert search
    goal: Goal = Extremes(dict.fromkeys(search.minimize, 1) | dict.fromkeys(search.maximize, -1))
    if search.explore:
        goal = Explore(search.explore)
    elif search.match:
        goal = Match(read_values(search.match, study.output_columns, "optimize.match"))
    limits = {name: constraint.ends for name, constraint in search.constraints.items() if name in study.outputs}
    return Aim(goal, limits, frozenset(study.noisy))


def refitted(model: Model, campaign: Campaign, afresh: bool = False) -> Model:
    """The model of the initial runs, with all that its levels have gained since. `afresh` refits every small level."""
    runs = [old + campaign.gained(level) for level, old in zip(model.levels, model.runs, strict=True)]
    kept = next((rank for rank, one in enumerate(runs) if afresh and len(one) <= SMALL), len(runs))
    return model.below(kept).with_runs(dict(zip(model.levels, runs, strict=True)))


def progress_of(standing: Standing, model: Model | None = None) -> Progress:
    """With a model, noisy top-level runs are judged by its mean."""
    study, ledger, aim = standing.campaign.study, Ledger.of(standing.campaign), aim_of(standing.campaign.study)
    y = aim.judged(ledger.runs, model, ledger.ranks == len(ledger.levels) - 1)
    losses = aim.losses(y, allowed(study.input_columns, sums_of(study), ledger.runs.x))
    goal, search = aim.goal, standing.search
    progress = Progress(
        ledger, goal.name, tuple(goal.outputs), goal.shown(losses), losses, search.budget, standing.reason
    )
    reached = standing.reason == "budget" and aim.reached(losses[progress.front], search.target)
    return replace(progress, reason="target") if reached else progress


def make_round(standing: Standing, initial: Model) -> None:
    campaign, study, aim = standing.campaign, standing.campaign.study, aim_of(standing.campaign.study)
    model = refitted(aim.trusting(initial), campaign, afresh=True)
    progress = progress_of(standing, model)
    best = "" if progress.best is None else f"; best so far {progress.values[progress.best, 0]:.6g}"
    spent = f"Spent {campaign.spent:.4g} of {standing.search.budget:g}{best}"
    enough = all(model.runs[-1].has(name).sum() >= FEWEST for name in aim.outputs)  # for the surrogate that follows
    if enough and aim.reached(progress.losses[progress.front], standing.search.target):
        standing.record([], "target")
        log.info("%s; the target is reached", spent)
        return
    earlier = [
        Proposal(model.levels.index(run.level), campaign.inputs(run), run.status)
        for run in campaign.runs
        if run.status in ("pending", "excluded") or not run.outcome.fingerprint
    ]
    rng, region = np.random.default_rng([study.seed, len(campaign.runs)]), region_of(study, model.space)
    same = [SAME if level.simulator else 2 * NEAR * model.space.size**0.5 for level in study.fidelities]
    packed = [rank for rank, level in enumerate(study.fidelities) if level.simulator]
    budget, slots = standing.budget, standing.slots
    proposals = propose(model, aim, region, budget, slots, standing.search, rng, earlier, same, packed)
    levels = [study.fidelities[proposal.rank] for proposal in proposals]
    values = [model.space.values(proposal.x) for proposal in proposals]
    standing.record([Run.proposed(one.name, one.version, x) for one, x in zip(levels, values, strict=True)])
    counts = ", ".join(f"{count} of {name}" for name, count in Counter(level.name for level in levels).items())
    log.info("%s; %s", spent, f"next: {counts}" if levels else "no run is expected to improve on it")
