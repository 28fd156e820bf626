"""The cluster jobs that outlive a killed launch. The next one leaves their runs to them."""

import logging
import os
import shutil
from contextlib import suppress

from filelock import Timeout

from krigflow.rounds.campaign import Campaign
from krigflow.storage.files import write_if_changed
from krigflow.workflow.packs import Pack
from krigflow.workflow.results import Results
from krigflow.workflow.schedulers import SCHEDULERS, Scheduler, number
from krigflow.workflow.site import Site

log = logging.getLogger(__name__)


class Orphans:
    def __init__(self, site: Site) -> None:
        self._site, self._told = site, False
        self._packs: list[Pack] = []
        self._suspects: set[str] = set()  # the runs that were pending at the launch, until they are seen to be free

    def sweep(self, campaign: Campaign) -> None:
        """Delete the steps of earlier launches, but for the packs that a job in the queue may yet read."""
        results = Results(campaign.study)
        self._suspects = _unfinished(campaign)
        for folder in results.path("steps").glob("*"):
            if folder.name != "packs":
                shutil.rmtree(folder, ignore_errors=True)
        for file in results.path("steps/packs").glob("*/*.json"):
            with suppress(ValueError):  # a damaged one is of no use to its job either
                pack = Pack.read(results, f"{file.parent.name}/{file.stem}")
                if self._suspects & pack.runs.keys():
                    self._packs.append(pack)
                    continue
            for one in file.parent.glob(f"{file.stem}.*"):
                one.unlink()

    def holding(self, campaign: Campaign) -> set[str]:
        """The pending runs that such a job has yet to make. On one machine, a new job simply waits for their locks."""
        self._suspects &= _unfinished(campaign)
        if self._site.cores or not self._suspects:
            return set()
        queued = self._queued()
        self._suspects = {name for name in self._suspects if name in queued or _locked(campaign, name)}
        if self._suspects and not self._told:
            self._told = True
            log.info("Jobs of an earlier launch still have %d runs, which are left to them.", len(self._suspects))
        return self._suspects

    def _queued(self) -> set[str]:
        """While the scheduler does not answer, every job is taken to be alive."""
        jobs = [(pack, job) for pack in self._packs if (job := self._job(pack))]
        if not (jobs and (scheduler := Scheduler.here())):
            return set()
        alive = scheduler.jobs()
        self._packs = [pack for pack, job in jobs if alive is None or number(job) in alive]
        return {name for pack in self._packs for name in pack.runs}

    def _job(self, pack: Pack) -> str | None:
        """Snakemake keeps a job's id only until it starts, and from then on the job has left its own."""
        return self._site.job_id(pack.receipt) or (pack.claim.read_text() if pack.claim.exists() else None)


def claim(pack: Pack) -> None:
    """Called in a cluster job as it starts."""
    if job := next(filter(None, (os.environ.get(one.variable) for one in SCHEDULERS.values())), None):
        write_if_changed(pack.claim, job)


def _unfinished(campaign: Campaign) -> set[str]:
    return {run.id for run in campaign.select(status="pending")} | campaign.extractions.keys()


def _locked(campaign: Campaign, name: str) -> bool:
    try:
        with campaign.store.lock(name).acquire(blocking=False):
            return False
    except Timeout:
        return True
