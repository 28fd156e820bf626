"""The inputs of every rule, as they follow from the study and its store."""

import json
from collections.abc import Callable
from math import ceil
from pathlib import Path
from typing import Any

from krigflow.rounds import opening
from krigflow.rounds.campaign import Campaign
from krigflow.rounds.design import FEWEST
from krigflow.rounds.ledger import Ledger
from krigflow.rounds.standing import STAGE
from krigflow.storage.files import digest, write_if_changed
from krigflow.study.levels import Fidelity
from krigflow.study.model import Study
from krigflow.study.resources import Resources
from krigflow.study.stages import Reduce
from krigflow.workflow.results import Results, slug
from krigflow.workflow.settings import Settings


class Plan:
    """Only the next round is ever in Snakemake's graph: while a loop is open, its consumers wait on one checkpoint.

    `checkpoints` is Snakemake's, and `lanes` is how many jobs can run at once, if they all run on this machine.
    """

    def __init__(self, study: Study, checkpoints: Any, lanes: Callable[[], int | None]) -> None:
        self.study, self.results, self.settings = study, Results(study), Settings(study)
        self._checkpoints, self._lanes = checkpoints, lanes
        self._campaign = Campaign(study)
        self._size = self._campaign.store.size()
        self.levels = {slug(level.name): level for level in study.fidelities}
        self.reduced = {slug(name): name for name in [*study.vectors, *study.reduce]}

    @property
    def campaign(self) -> Campaign:
        if (size := self._campaign.store.size()) != self._size:
            self._size, self._campaign = size, Campaign(self.study, self._campaign.table)
        return self._campaign

    @property
    def fittable(self) -> bool:
        """False while a top level that is run by hand waits for its first runs."""
        top = self.study.top
        return bool(top.simulator) or int((~self.campaign.initial(top.name).failed).sum()) >= FEWEST

    def targets(self, stage: str) -> Callable[[Any], list[str]]:
        return lambda _: self.target(stage)

    def loops(self, stage: str) -> Callable[[Any], list[str]]:
        """Every target waits on the loops itself: Snakemake would not start one for a file that already exists."""
        if stage == "reduce":
            fields = self.study.reduce.keys() & self.study.outputs.keys()
            return lambda _: self.await_design(*(self._source(field) for field in fields))
        if stage == "ingest":
            return lambda _: self.await_design(*self.study.fidelities)
        return lambda _: self.await_search() if getattr(self.study, stage, True) else []

    def target(self, stage: str) -> list[str]:
        """The files that a stage makes. A stage that is not in the study makes none."""
        study, results = self.study, self.results
        if stage == "reduce":
            return [results.latent(name) for name in self.reduced.values()]
        if stage == "ingest" or not self.fittable:
            return [results.runs(level.name) for level in study.fidelities]
        names = {
            "surrogate": ["surrogate.h5", "surrogate/validation.h5"],
            "predict": ["predictions.csv"] * bool(study.predict),
            "optimize": ["history.csv"] * bool(study.optimize),
            "infer": ["posterior.csv"] * bool(study.infer),
            "report": ["report.html", "summary.json"],
        }
        return [results / name for name in names[stage]]

    def await_design(self, *levels: Fidelity) -> list[str]:
        if any(opening.is_open(self.campaign, level) for level in levels):
            self._checkpoints.design.get(step=self._size)
        return []

    def await_search(self) -> list[str]:
        self.await_design(*self.study.fidelities)
        if self.study.optimize and self.fittable:
            standing = self.settings.standing(self.campaign)
            if self.campaign.due(STAGE) or not standing.reason:
                self._checkpoints.propose.get(step=self._size)
        return []

    def receipts(self, stage: str) -> list[str]:
        """Share a stage's due runs among jobs, and name what each job will leave.

        On one machine each job takes the level's next free run until none is left. On a cluster each has its own runs,
        worth at most one top-level run.
        """
        receipts, store = [], self.campaign.store
        for name, level in self.levels.items():
            due = {run.id: store.events(run) for run in self.campaign.due(stage) if run.level == level.name}
            lanes = self._lanes()
            jobs = min(len(due), lanes) if lanes else ceil(len(due) / int(self.study.top.cost / level.cost))
            for job in range(jobs):
                pack = due if lanes else dict(list(due.items())[job::jobs])
                stem = f"{name}/{digest(pack)}-{job}"
                write_if_changed(self.results.path(f"steps/packs/{stem}.json"), json.dumps(pack))
                receipts.append(self.results / f"steps/receipts/{stem}")
        return receipts

    def gather(self, level: str) -> str:
        fidelity = self.levels[level]
        self.await_design(fidelity)
        runs = self.campaign.initial(fidelity.name).digest()
        return self.write(f"ingest/{level}", self.settings.ingest(fidelity.name) | {"runs": runs})

    def compress(self, name: str) -> dict[str, Any]:
        column = self.reduced[name]
        inputs: dict[str, Any] = {"settings": self.write(f"reduce/{name}", self.settings.reduce(column))}
        if column in self.study.outputs:
            inputs["runs"] = self.results.runs(self._source(column).name)
        return inputs

    def fit(self, level: str) -> dict[str, Any]:
        fidelity = self.levels[level]
        rank = self.study.fidelities.index(fidelity)
        inputs = {
            "settings": self.write(f"fit/{level}", self.settings.fit() | {"rank": rank, "top": self.study.top.name})
        }
        if rank:
            inputs["lower"] = self.results.level(self.study.fidelities[rank - 1].name)
        latents = [] if rank else self.target("reduce")
        return inputs | {"runs": self.results.runs(fidelity.name), "latents": latents}

    def refit(self) -> str:
        self.await_search()
        return self.write(
            "refit", {level.name: self.campaign.gained(level.name).digest() for level in self.study.fidelities}
        )

    def record(self) -> str:
        self.await_search()
        ledger = Ledger.of(self.campaign)
        state = [ledger.runs.digest(), ledger.statuses.tolist(), ledger.aside, self.campaign.store.size()]
        return self.write("record", self.settings.optimize() | {"state": digest(state)})

    def report(self) -> dict[str, Any]:
        study, results = self.study, self.results
        names = {"model": "surrogate.h5", "validation": "surrogate/validation.h5", "ledger": "optimize/ledger.h5"}
        for key, name, section in [
            ("predictions", "predict/predictions.h5", study.predict),
            ("progress", "optimize/progress.h5", study.optimize),
            ("inference", "infer/posterior.h5", study.infer),
        ]:
            names |= {key: name} if section else {}
        tables = [*self.target("predict"), results / "history.csv", *self.target("infer")]
        inputs = {key: results / name for key, name in names.items()}
        return inputs | {"settings": self.write("report", {"from": list(names)}), "tables": tables}

    @property
    def fitting(self) -> str:
        """The environment of the jobs that fit levels."""
        return f"../envs/{'tensorflow' if self.study.surrogate.method == 'deep' else 'numeric'}.yaml"

    def reduction(self, name: str) -> Reduce:
        return self.study.reduce.get(self.reduced[name], Reduce())

    def resources(self, stage: str) -> Resources:
        return getattr(getattr(self.study, stage), "resources", Resources())

    def write(self, job: str, settings: dict[str, Any]) -> str:
        """A job's settings file, touched only when they change. Unlike params, it needs no .snakemake/ to tell."""
        path = self.results / f"settings/{job}.json"
        write_if_changed(Path(path), json.dumps(settings, indent=1))
        return path

    def _source(self, field: str) -> Fidelity:
        """A field is learned from the cheapest level that has it, so that a change above reruns nothing below."""
        for level in self.study.fidelities:
            if (level.simulator and field not in level.lacks) or self.campaign.table(level.name).has(field).any():
                return level
        return self.study.top
