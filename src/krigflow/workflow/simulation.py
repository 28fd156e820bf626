"""Making a pack of pending runs, each exactly once, whoever else is at work on the same store."""

import logging
from collections.abc import Mapping
from dataclasses import replace

from filelock import Timeout

from krigflow.rounds.campaign import Campaign
from krigflow.rounds.guards import check_unchanged, hopeless
from krigflow.simulators.runner import EXTRACT_LOG, Runner, explain_failure
from krigflow.storage.store import Run, Store
from krigflow.study.levels import Fidelity
from krigflow.study.model import Study

log = logging.getLogger(__name__)


def simulate(study: Study, level: Fidelity, pack: Mapping[str, int]) -> None:
    """`pack` has each run's id, and the number of events that it had when it was found pending.

    Runs that another process holds are left until last, and then waited for: its holder may die.
    """
    campaign = Campaign(study)
    store, worked = campaign.store, bool(campaign.select(level.name, status="finished"))
    runs = [run for run in campaign.runs if run.id in pack and store.events(run) == pack[run.id]]
    if not runs or hopeless(campaign, level.name):
        return
    check_unchanged(campaign, level)
    with Runner(study, level) as runner:
        for blocking in (False, True):
            for run in (run for run in runs if store.events(run) == pack[run.id]):
                try:
                    with store.holding(run, blocking) as lock:
                        if store.events(run) != pack[run.id]:
                            continue
                        if run.id in campaign.extractions:
                            _extract(run, runner, campaign, lock)
                        elif run.status == "pending":
                            worked |= _make(run, runner, store, lock)
                except Timeout:
                    continue
                if not worked and hopeless(Campaign(study, campaign.table), level.name):
                    return


def _make(run: Run, runner: Runner, store: Store, lock: int) -> bool:
    """Record the run's last attempt if that ended unrecorded, and otherwise make another."""
    attempts, event = store.attempts(run), store.events(run)
    if not (outcome := runner.harvest(folder := store.attempt(run, attempts), event)):
        outcome = runner.run(run.inputs, folder := store.attempt(run, attempts + 1), lock, event)
    store.add_outcome(run, outcome)
    if outcome.message:
        log.warning("Run %s of %s %s: %s", run.id, run.level, outcome.status, explain_failure(outcome, folder))
    elif outcome.seconds > 1:
        log.info("Run %s of %s finished in %.0f s", run.id, run.level, outcome.seconds)
    return outcome.status == "finished"


def _extract(run: Run, runner: Runner, campaign: Campaign, lock: int) -> None:
    """Add the outputs that a finished run lacks. Those that it has stay as they are."""
    store = campaign.store
    kept = store.attempt(run, store.attempts(run))
    folder = kept.with_name(f"extract-{store.events(run)}")
    found = runner.extract(run.inputs, run.outcome.outputs, kept, folder, lock)
    outputs = found.outputs | run.outcome.outputs
    store.add_outcome(run, replace(run.outcome, outputs=outputs, extraction=campaign.extractions[run.id]))
    if found.message:
        log.warning(
            "Run %s still lacks an output. In `extract`, %s", run.id, explain_failure(found, folder, EXTRACT_LOG)
        )
