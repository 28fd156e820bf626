"""The inputs of every rule, as they follow from the study and its store."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from krigflow.rounds import opening
from krigflow.rounds.campaign import Campaign
from krigflow.rounds.design import FEWEST
from krigflow.rounds.ledger import Ledger
from krigflow.rounds.standing import STAGE
from krigflow.storage.files import digest, write_if_changed
from krigflow.storage.store import Store
from krigflow.study.levels import Fidelity
from krigflow.study.model import Study
from krigflow.study.resources import Resources
from krigflow.study.stages import Reduce
from krigflow.workflow.integral_plan import IntegralPlan
from krigflow.workflow.loop import Loop
from krigflow.workflow.orphans import Orphans, claim
from krigflow.workflow.packs import Pack, minutes
from krigflow.workflow.results import Results, slug
from krigflow.workflow.settings import Settings
from krigflow.workflow.site import Site


class Plan:
    """Only the next round is ever in Snakemake's graph: while a loop is open, its consumers wait on its checkpoints."""

    def __init__(self, study: Study, site: Site) -> None:
        self.study, self.results, self.settings = study, Results(study), Settings(study)
        self.site, self.orphans = site, Orphans(site)
        self._campaign: Campaign | None = None
        self._size = -1
        self.levels = {slug(level.name): level for level in study.fidelities}
        self.reduced = {slug(name): name for name in [*study.vectors, *study.reduce]}
        patience = study.optimize.patience if study.optimize and study.optimize.batch > 1 else None
        self.design = Loop("design", "design", lambda: self.campaign, site, self.orphans)
        self.search = Loop(STAGE, "propose", lambda: self.campaign, site, self.orphans, patience, self._has_room)
        self.integral = IntegralPlan(study, self.settings, self.write)

    @property
    def campaign(self) -> Campaign:
        size = Store(self.study.store_folder).size()
        if not self._campaign or size != self._size:
            self._size, self._campaign = size, Campaign(self.study, self._campaign.table if self._campaign else None)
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

        def steps(_: Any) -> list[str]:
            self._count_gpus()
            if not self.study.fidelities or (stage == "integrate" and not self.integral.model):
                return []
            if stage == "reduce":
                fields = self.study.reduce.keys() & self.study.outputs.keys()
                return self.design.steps() or self.await_design(*map(self._source, fields))
            if stage == "ingest":
                return self.design.steps() or self.await_design(*self.study.fidelities)
            return self.await_search() if getattr(self.study, stage, True) else []

        return steps

    def target(self, stage: str) -> list[str]:
        """The files that a stage makes. A stage that is not in the study makes none."""
        study, results = self.study, self.results
        if stage == "reduce":
            return [results.latent(name) for name in self.reduced.values()]
        if stage == "integrate" and not self.integral.model:
            return self.integral.files
        if stage == "ingest" or (study.fidelities and not self.fittable):
            integral = self.integral.files if stage == "report" and not self.integral.model else []
            return [results.runs(level.name) for level in study.fidelities] + integral
        names = {
            "surrogate": ["surrogate.h5", "surrogate/validation.h5"],
            "predict": ["predictions.csv"] * bool(study.predict),
            "optimize": ["history.csv"] * bool(study.optimize) + ["pareto.csv"] * self.has_front,
            "infer": ["posterior.csv"] * bool(study.infer),
            "integrate": [],
            "report": ["report.html", "summary.json"],
        }
        return [results / name for name in names[stage]] + self.integral.files * (stage in ("integrate", "report"))

    def await_design(self, *levels: Fidelity) -> list[str]:
        """The checkpoints that stand between now and the end of these levels' initial designs."""
        if any(opening.is_open(self.campaign, level) for level in levels):
            return self.design.steps() or self.design.begin()
        return []

    def await_search(self) -> list[str]:
        """The checkpoints that stand between now and the end of the search."""
        if not self.site.leads:
            return []
        if steps := self.search.steps() or self.design.steps() or self.await_design(*self.study.fidelities):
            return steps
        searching = self.study.optimize and self.fittable and (self.campaign.due(STAGE) or self._has_room())
        return self.search.begin() if searching else []

    def simulate(self, wildcards: Any) -> Path:
        pack = self._pack(wildcards)
        if not self.site.leads:
            claim(pack)
        return pack.file

    def requests(self, level: Fidelity) -> dict[str, Any]:
        """What a level's job asks for. Its time is that of all the runs in its pack."""

        def runtime(wildcards: Any) -> int | None:
            return minutes(level, len(self._pack(wildcards).runs))

        return level.resources.requests | ({"runtime": runtime} if minutes(level) else {})

    def gather(self, level: str) -> str | list[str]:
        fidelity = self.levels[level]
        if steps := self.await_design(fidelity):
            return steps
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

    def refit(self) -> str | list[str]:
        return self.await_search() or self.write(
            "refit", {level.name: self.campaign.gained(level.name).digest() for level in self.study.fidelities}
        )

    def record(self) -> str | list[str]:
        if steps := self.await_search():
            return steps
        ledger = Ledger.of(self.campaign)
        state = [ledger.runs.digest(), ledger.statuses.tolist(), ledger.aside, self.campaign.store.size()]
        return self.write("record", self.settings.optimize() | {"state": digest(state)})

    def judge(self) -> str | list[str]:
        """The surrogate, if the best run is to be picked by its mean."""
        noisy = self.study.optimize and self.study.noisy and self.fittable
        return self.results / "surrogate.h5" if noisy else []

    @property
    def has_front(self) -> bool:
        search = self.study.optimize
        return bool(search and len(search.minimize + search.maximize) > 1)

    def report(self) -> dict[str, Any]:
        study, results = self.study, self.results
        inputs = self.integral.findings
        for key, name, section in [
            ("model", "surrogate.h5", study.fidelities),
            ("validation", "surrogate/validation.h5", study.fidelities),
            ("ledger", "optimize/ledger.h5", study.fidelities),
            ("predictions", "predict/predictions.h5", study.predict),
            ("progress", "optimize/progress.h5", study.optimize),
            ("inference", "infer/posterior.h5", study.infer),
        ]:
            inputs |= {key: results / name} if section else {}
        history = [results / "history.csv"] * bool(study.fidelities)
        tables = [*self.target("predict"), *history, *self.target("infer")]
        return inputs | {"settings": self.write("report", {"from": list(inputs)}), "tables": tables}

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

    def _pack(self, wildcards: Any) -> Pack:
        return Pack.read(self.results, f"{wildcards.level}/{wildcards.name}")

    def _has_room(self) -> bool:
        return self.fittable and not self.settings.standing(self.campaign).reason

    def _count_gpus(self) -> None:
        study = self.study
        parts = [
            *study.fidelities,
            *study.reduce.values(),
            study.surrogate,
            study.optimize,
            study.infer,
            study.integrate,
        ]
        self.site.count_gpus(max(part.resources.gpu for part in parts if part))

    def _source(self, field: str) -> Fidelity:
        """A field is learned from the cheapest level that has it, so that a change above reruns nothing below."""
        for level in self.study.fidelities:
            if (level.simulator and field not in level.lacks) or self.campaign.table(level.name).has(field).any():
                return level
        return self.study.top
