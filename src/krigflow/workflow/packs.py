"""Sharing pending runs among jobs. A pack is one job's runs, written to a file that the job reads."""

import json
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil
from pathlib import Path

from krigflow.rounds.campaign import Campaign
from krigflow.storage.files import write_if_changed
from krigflow.storage.store import Run
from krigflow.study.levels import Fidelity
from krigflow.study.model import Study
from krigflow.workflow.results import Results, slug

HOUR = 60  # minutes that a pack may ask for, even if no single run does
START = 2  # minutes for a job to start, and to record a run that timed out


@dataclass(frozen=True)
class Pack:
    """`stem` is LEVEL/NAME, and is never used twice. `runs` has each id, and the events that the run had then."""

    results: Results
    stem: str
    runs: dict[str, int]

    @classmethod
    def read(cls, results: Results, stem: str) -> "Pack":
        return cls(results, stem, json.loads(cls(results, stem, {}).file.read_text()))

    @property
    def file(self) -> Path:
        return self.results.path(f"steps/packs/{self.stem}.json")

    @property
    def claim(self) -> Path:
        """Holds the scheduler's id of the job that last started on the pack."""
        return self.file.with_suffix(".job")

    @property
    def receipt(self) -> str:
        return self.results / f"steps/receipts/{self.stem}"

    @property
    def landing(self) -> str:
        return self.results / f"steps/landed/{self.stem}"


def minutes(level: Fidelity, runs: int = 1) -> int | None:
    """The time that a job needs for some runs, if the study tells: from `runtime`, or else from `timeout`."""
    if level.resources.runtime:
        return runs * level.resources.runtime
    return ceil(runs * level.simulator.timeout / 60) + START if level.simulator and level.simulator.timeout else None


def capacity(study: Study, level: Fidelity) -> int:
    """The most runs in a job: worth one top-level run, and asking no more time than an hour or the longest run."""
    if level.resources.pack:
        return level.resources.pack
    most = int(study.top.cost / level.cost + 1e-9)
    if each := minutes(level):
        most = min(most, max(HOUR, *(minutes(one) or 0 for one in study.fidelities)) // each)
    return most


def share(campaign: Campaign, runs: Iterable[Run], cores: int | None, together: bool) -> list[Pack]:
    """Write packs for the runs, the dearest first. `cores` are those of this machine, if the jobs run on it.

    Where runs are awaited `together` on one machine, each job takes the level's next free run until none is left.
    Otherwise each job has its own, so that it ends when they do.
    """
    study, runs, packs = campaign.study, list(runs), []
    for level in reversed(study.fidelities):
        due = [(run.id, campaign.store.events(run)) for run in runs if run.level == level.name]
        lanes = min(len(due), max(cores // level.resources.cores, 1)) if cores else 0
        jobs = max(lanes, ceil(len(due) / capacity(study, level)))
        for part in [due] * lanes if cores and together else (due[job::jobs] for job in range(jobs)):
            packs.append(pack := Pack(Results(study), f"{slug(level.name)}/{uuid.uuid4().hex[:12]}", dict(part)))
            write_if_changed(pack.file, json.dumps(pack.runs))
    return packs
