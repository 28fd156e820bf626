"""Reasons for a campaign to stop and ask: a simulator that has changed, or one that has never worked."""

import logging

import numpy as np

from krigflow.errors import KrigflowError
from krigflow.rounds.campaign import Campaign
from krigflow.rounds.design import MOST_FAILURES
from krigflow.simulators.fingerprint import differences
from krigflow.simulators.runner import explain_failure
from krigflow.storage.files import digest
from krigflow.storage.store import Fingerprint, Run
from krigflow.study.levels import Fidelity

log = logging.getLogger(__name__)


def check_simulators(campaign: Campaign) -> list[tuple[str, str]]:
    """Raise if a simulator is not to be run. Returns the pairs of fingerprints that `keep_runs` declares the same."""
    consents = []
    for level in campaign.study.fidelities:
        if not level.simulator:
            continue
        now = campaign.fingerprints[level.name]
        _check_renamed(campaign, level)
        for name, earlier in check_unchanged(campaign, level).items():
            log.warning(
                'Level "%s" keeps its runs, as asked, though %s changed.', level.name, differences(earlier, now)
            )
            consents.append((name, digest(now)))
        _check_sizes(campaign, level)
        if hopeless(campaign, level.name):
            raise never_worked(campaign, campaign.select(level.name, status="failed"))
    return consents


def check_unchanged(campaign: Campaign, level: Fidelity) -> dict[str, Fingerprint]:
    """Raise if a level has runs of another simulator, unless `keep_runs` is set. Then return those fingerprints."""
    others = _other_fingerprints(campaign, level)
    if others and level.simulator and not level.simulator.keep_runs:
        changed = differences(next(iter(others.values())), campaign.fingerprints[level.name])
        new = str(int(level.version) + 1) if level.version.isdigit() else f"{level.version}b"
        raise KrigflowError(
            f'The simulator of level "{level.name}" has changed since its runs in {campaign.store.folder} were'
            f" made ({changed}). Under its `simulator`, either set `version: {new}` to put"
            " those runs aside, or, if its results are the same, set `keep_runs: true` for one launch."
        )
    return others


def hopeless(campaign: Campaign, level: str) -> bool:
    failed = campaign.select(level, status="failed")
    return len(failed) >= MOST_FAILURES and not campaign.select(level, status="finished")


def never_worked(campaign: Campaign, failed: list[Run]) -> KrigflowError:
    last = failed[-1]
    folder = campaign.store.attempt(last, campaign.store.attempts(last))
    return KrigflowError(
        f'The simulator of level "{last.level}" failed {len(failed)} times, and too few runs worked. In run {last.id},'
        f" {explain_failure(last.outcome, folder)}\nMend the simulator and run again; or, if the cause lay elsewhere,"
        " use `krigflow retry`."
    )


def _check_sizes(campaign: Campaign, level: Fidelity) -> None:
    now = campaign.fingerprints[level.name]
    runs = [run for run in campaign.select(level.name, status="finished") if run.outcome.fingerprint == now]
    for column in campaign.layouts[level.name].outputs:
        sizes = {np.size(run.outcome.outputs[column.name]) for run in runs if column.name in run.outcome.outputs}
        if sizes and column.width not in sizes and column.name not in level.lacks:
            raise KrigflowError(
                f'The simulator of level "{level.name}" gives {min(sizes)} values of "{column.name}", where the study'
                f" declares {column.width}. Mend its `size` or the level's `coordinates`. No run is lost."
            )


def _check_renamed(campaign: Campaign, level: Fidelity) -> None:
    same = (campaign.fingerprints[level.name], level.version)
    names = [other.name for other in campaign.study.fidelities]
    for run in [] if campaign.select(level.name) else campaign.aside:
        if run.level not in names and (run.outcome.fingerprint, run.version) == same:
            raise KrigflowError(
                f'Level "{level.name}" has no runs, but {campaign.store.folder} holds runs of its simulator under the'
                f' name "{run.level}". Add `was: {run.level}` to the level to keep them.'
            )


def _other_fingerprints(campaign: Campaign, level: Fidelity) -> dict[str, Fingerprint]:
    same, consents = {digest(campaign.fingerprints[level.name])}, campaign.store.consents()
    for _ in consents:
        same |= {earlier for earlier, later in consents if later in same}
    used = [run.outcome.fingerprint for run in campaign.select(level.name) if run.status in ("finished", "failed")]
    distinct = {tuple(one.items()): one for one in used}.values()
    return {name: one for one in distinct if one and (name := digest(one)) not in same}
