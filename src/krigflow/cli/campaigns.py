"""The commands that read or amend a study's runs."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from krigflow.cli.integrals import show_integral, try_integrand
from krigflow.errors import KrigflowError, suggest
from krigflow.rounds.campaign import Campaign
from krigflow.rounds.guards import check_simulators
from krigflow.rounds.ledger import Ledger
from krigflow.rounds.opening import check_budget
from krigflow.simulators.checks import centre
from krigflow.simulators.runner import Runner, explain_failure
from krigflow.storage.store import Outcome, Run
from krigflow.storage.tables import cells_of
from krigflow.study.files import load_study
from krigflow.study.model import Study
from krigflow.workflow.checks import check
from krigflow.workflow.settings import Settings

REASONS = {
    "": "The search has more to do: use `krigflow run`.",
    "waiting": "The search is waiting for the pending runs. Append their results to your table, with their ids.",
    "budget": "What is left of the budget buys no top-level run. Raise it to go on.",
    "converged": "The search has converged. Lower `tolerance` to go on.",
    "target": "The search has reached its target. Change or remove it to go on.",
}


def check_study(path: Path, trial: bool, tried: str | None = None) -> None:
    study = load_study(path)
    campaign = Campaign(study)
    check(campaign)
    for level in study.fidelities:
        table = campaign.table(level.name).take(campaign.usable(level.name))
        rows = [f"{len(table)} rows, of which {table.failed.sum()} failed"] if level.data else []
        print(f"{level.name}: {'; '.join([*rows, 'has a simulator' if level.simulator else 'has no simulator'])}")
    calling = trial and study.integrate and not study.integrate.integrand.surrogate
    if calling:
        try_integrand(study)
    if tried or (trial and (campaign.fingerprints or not calling)):
        _try(study, tried)
    print(f"{path} is valid.")


def show_status(path: Path) -> None:
    study = load_study(path)
    if study.fidelities:
        _show_runs(study)
    if study.integrate:
        show_integral(study)


def _show_runs(study: Study) -> None:
    campaign = Campaign(study)
    ledger, width = Ledger.of(campaign), max(len(level.name) for level in study.fidelities) + 6
    print(f"{'level':{width}}" + "".join(f"{status:>10}" for status in ledger.counts(0)))
    for rank, level in enumerate(ledger.levels):
        print(f"{level:{width}}" + "".join(f"{count:10}" for count in ledger.counts(rank).values()))
    print(f"\nSpent {ledger.spent:g}" + (f" of a budget of {study.optimize.budget:g}." if study.optimize else "."))
    if pending := campaign.select(status="pending"):
        print(f"Pending runs will cost {sum(map(campaign.cost, pending)):g} more.")
    if study.optimize:
        _show_search(campaign)
    for run in (campaign.select(status="failed") + campaign.select(status="pending"))[:20]:
        print(f"{run.id} ({run.level}) {run.status}: {run.outcome.message or _listed(run.inputs)}")
    if campaign.aside:
        print(f"{len(campaign.aside)} stored runs no longer match the study, and are set aside.")
    try:
        check_simulators(campaign)
    except KrigflowError as error:
        print(error)


def retry_runs(path: Path, ids: list[str]) -> None:
    campaign = Campaign(load_study(path))
    failed = [run for run in campaign.select(status="failed") if run.outcome.fingerprint]
    runs = _named(campaign, ids) or failed
    for run in runs:
        if run not in failed and run.status != "excluded":
            mend = "Mend its row in your table." if run.status == "failed" else "Only failed or excluded runs can be."
            raise KrigflowError(f"Run {run.id} is {run.status}, and cannot be retried. {mend}")
    for run in runs:
        campaign.store.add_outcome(run, replace(run.outcome, status="finished") if run.outcome.outputs else Outcome())
    print(f"Runs reopened: {len(runs)}. Use `krigflow run` to go on.")


def exclude_runs(path: Path, ids: list[str]) -> None:
    campaign = Campaign(load_study(path))
    for run in _named(campaign, ids):
        campaign.store.add_outcome(run, replace(run.outcome, status="excluded"))
        print(f"Run {run.id} is excluded. `krigflow retry {path} {run.id}` restores it.")


def _show_search(campaign: Campaign) -> None:
    from krigflow.search.round import progress_of

    progress = progress_of(Settings(campaign.study).standing(campaign))
    if progress.best is not None:
        cells = cells_of(campaign.study.input_columns, progress.ledger.runs.x[[progress.best]])
        inputs = {
            c.name: [cells[h] for h in c.headers] if c.size else cells[c.name][0] for c in campaign.study.input_columns
        }
        print(f"Best so far: {progress.measure} = {progress.values[progress.best, 0]:.6g}, at {_listed(inputs)}.")
        if {*progress.outputs} & {*campaign.study.noisy}:
            print("That is as measured, noise included. The report judges the runs by the surrogate.")
    elif len(progress.front):
        print(f"The Pareto front has {len(progress.front)} runs.")
    elif progress.goal != "explore" and campaign.select(campaign.study.top.name, status="finished"):
        print("No top-level run keeps to the bounds and the constraints yet.")
    check_budget(campaign)
    print(REASONS["" if campaign.due("design") or campaign.due("optimize") else progress.reason])


def _named(campaign: Campaign, ids: list[str]) -> list[Run]:
    runs = {run.id: run for run in campaign.runs}
    for name in ids:
        if name not in runs:
            raise KrigflowError(f'{campaign.store.folder}: has no run "{name}". {suggest(name, runs) if runs else ""}')
    return [runs[name] for name in dict.fromkeys(ids)]


def _try(study: Study, name: str | None) -> None:
    """Run a level's simulator, or the cheapest, at the centre of the inputs, outside the store and the budget."""
    levels = {level.name: level for level in study.fidelities if level.simulator}
    if not levels:
        raise KrigflowError("No level has a `simulator`, so there is nothing to try.")
    if name and name not in levels:
        raise KrigflowError(f'No level "{name}" has a `simulator`. {suggest(name, levels)}')
    level, inputs = levels[name or next(iter(levels))], centre(study)
    folder = Path(tempfile.mkdtemp(prefix="krigflow-")) / "run"
    with Runner(study, level) as runner:
        outcome = runner.run(inputs, folder)
    if outcome.message:
        raise KrigflowError(f'Level "{level.name}" failed at {_listed(inputs)}: {explain_failure(outcome, folder)}')
    print(f"{level.name} at {_listed(inputs)} gave {_listed(outcome.outputs)} in {outcome.seconds:.2g} s.")
    print(f"Its files are in {folder}.")


def _listed(values: dict[str, Any]) -> str:
    def shown(value: Any) -> str:
        return (
            f"({len(value)} values)"
            if isinstance(value, list)
            else f"{value:.6g}"
            if isinstance(value, float)
            else str(value)
        )

    return ", ".join(f"{name} = {shown(value)}" for name, value in values.items())
