"""A campaign's initial design: whether a level still needs one, and adding it to the store."""

from krigflow.errors import KrigflowError
from krigflow.rounds.budget import SLACK
from krigflow.rounds.campaign import Campaign
from krigflow.rounds.design import FEWEST, design_points, design_sizes
from krigflow.rounds.guards import never_worked
from krigflow.storage.readings import region_of
from krigflow.storage.store import Run
from krigflow.study.levels import Fidelity
from krigflow.study.model import Study
from krigflow.study.space import Space


def is_open(campaign: Campaign, level: Fidelity) -> bool:
    """Whether the level's design has runs to be drawn or made."""
    running = any(run.level == level.name for run in campaign.due("design"))
    return running or _undrawn(campaign, level) or _shortfall(campaign, level) > 0


def check_budget(campaign: Campaign) -> None:
    """Refuse a design that is known, before it is drawn, to cost more than the budget."""
    levels = campaign.study.fidelities
    _check_affordable(campaign, [_wanted(campaign, level, 0) for level in levels])


def draw_design(campaign: Campaign, space: Space) -> list[Run]:
    """Add what the levels lack. Every level takes the start of one sequence, so the designs are nested."""
    study = campaign.study
    budget = study.optimize.budget - campaign.spent if study.optimize else None
    costs, rows = zip(*((level.cost, _rows(campaign, level)) for level in study.fidelities), strict=True)
    sizes = design_sizes(space.size, costs, budget, _guided(study), rows)
    counts = [_wanted(campaign, level, size) for level, size in zip(study.fidelities, sizes, strict=True)]
    _check_affordable(campaign, counts)
    known = {run.id for run in campaign.runs + campaign.aside}
    points, runs = design_points(region_of(study, space), max(counts) + len(known), study.seed), []
    for level, count in zip(study.fidelities, counts, strict=True):
        made = {tuple(campaign.inputs(run)) for run in campaign.select(level.name)}
        fresh = (Run.proposed(level.name, level.version, space.values(x)) for x in points if tuple(x) not in made)
        runs += (new := [run for run in fresh if run.id not in known][:count])
        if len(new) < _shortfall(campaign, level):
            raise KrigflowError(f'Level "{level.name}" has been tried at every point, and fewer than 2 runs worked.')
    if (drawn := [_note(campaign, level) for level in study.fidelities if _undrawn(campaign, level)]) or runs:
        campaign.store.add_round("design", runs, drawn=drawn)
    return runs


def _wanted(campaign: Campaign, level: Fidelity, usual: int) -> int:
    count = 0
    if _undrawn(campaign, level):
        asked = usual if level.runs is None else level.runs
        count = asked - len(campaign.select(level.name, "design"))
    return max(count, _shortfall(campaign, level))


def _undrawn(campaign: Campaign, level: Fidelity) -> bool:
    """A design of automatic size is drawn once. One of a given size grows if `runs` is raised."""
    have = len(campaign.select(level.name, "design"))
    if level.runs is not None:
        wants = level.runs > have
    else:
        wants = not campaign.select(level.name) and bool(level.simulator or _shortfall(campaign, level))
    return wants and not any(_note(campaign, level) in one["drawn"] for one in campaign.store.rounds("design"))


def _note(campaign: Campaign, level: Fidelity) -> list[object]:
    budget = campaign.study.optimize.budget if campaign.study.optimize and level.runs is None else None
    return [level.name, level.version, level.runs, budget, list(campaign.study.inputs)]


def _shortfall(campaign: Campaign, level: Fidelity) -> int:
    """How many more runs the top level needs before it can be fitted, if it is one that krigflow may ask runs of."""
    study = campaign.study
    if level is not study.top or _guided(study) or not (level.simulator or level.runs or study.optimize):
        return 0
    return max(FEWEST - _rows(campaign, level) - len(campaign.select(level.name, "design", "pending")), 0)


def _guided(study: Study) -> bool:
    """Whether the search chooses even the first top-level runs, by what the cheap levels say."""
    if not study.optimize or study.optimize.explore or not study.top.simulator:
        return False
    return any(
        not {*study.optimize.outputs, *study.optimize.constraints} & {*level.lacks} for level in study.fidelities[:-1]
    )


def _rows(campaign: Campaign, level: Fidelity) -> int:
    return int((~campaign.initial(level.name).failed).sum())


def _check_affordable(campaign: Campaign, counts: list[int]) -> None:
    study = campaign.study
    cost = sum(count * level.cost for count, level in zip(counts, study.fidelities, strict=True))
    if cost and _guided(study):
        made = len(campaign.table(study.top.name)) + len(campaign.select(study.top.name))
        cost += max(FEWEST - made - counts[-1], 0) * study.top.cost
    if study.optimize and cost and campaign.spent + cost > study.optimize.budget + SLACK * study.top.cost:
        if study.top.simulator and (failed := campaign.select(study.top.name, status="failed")):
            raise never_worked(campaign, failed)
        raise KrigflowError(
            f"optimize.budget: the initial design takes the cost to {campaign.spent + cost:g}, and the budget, which"
            f" includes it, is {study.optimize.budget:g}. Raise the budget, or lower the levels' `runs`."
        )
