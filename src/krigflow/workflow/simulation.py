"""Making a pack of pending runs, each exactly once, whoever else is at work on the same store."""

import logging
from collections.abc import Mapping

from filelock import Timeout

from krigflow.rounds.campaign import Campaign
from krigflow.rounds.guards import hopeless
from krigflow.simulators.runner import Runner, explain_failure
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
    runs = [run for run in campaign.runs if run.id in pack]
    if hopeless(campaign, level.name):
        return
    with Runner(study, level) as runner:
        for blocking in (False, True):
            for run in (run for run in runs if store.events(run) == pack[run.id]):
                try:
                    with store.lock(run.id).acquire(blocking=blocking):
                        if store.events(run) == pack[run.id]:
                            worked |= _make(run, runner, store)
                except Timeout:
                    continue
                if not worked and hopeless(Campaign(study, campaign.table), level.name):
                    return


def _make(run: Run, runner: Runner, store: Store) -> bool:
    folder = store.attempt(run, store.attempts(run) + 1)
    outcome = runner.run(run.inputs, folder)
    store.add_outcome(run, outcome)
    if outcome.message:
        log.warning("Run %s of %s %s: %s", run.id, run.level, outcome.status, explain_failure(outcome, folder))
    elif outcome.seconds > 1:
        log.info("Run %s of %s finished in %.0f s", run.id, run.level, outcome.seconds)
    return outcome.status == "finished"
