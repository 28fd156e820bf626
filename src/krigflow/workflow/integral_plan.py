"""The inputs of the rules that integrate."""

from collections.abc import Callable
from typing import Any

from krigflow.study.model import Study
from krigflow.workflow.results import Results
from krigflow.workflow.settings import Settings

Inputs = dict[str, Any]


class IntegralPlan:
    """`model` is the surrogate's file, if that is the integrand, and `files` are those that the stage makes."""

    def __init__(self, study: Study, settings: Settings, write: Callable[[str, dict[str, Any]], str]) -> None:
        self._stage, self._results, self._settings, self._write = study.integrate, Results(study), settings, write
        stage, results = self._stage, self._results
        self.model = [results / "surrogate.h5"] if stage and stage.integrand.surrogate else []
        self.candidates = self._numbered("candidates", stage.scan.candidates if stage and stage.scan else 0)
        self.tallies = self._numbered("tallies", stage.shards if stage else 0)
        self.shards = self._numbered("events", len(stage.counts) if stage else 0)
        self.files = [results / "integrate/integral.h5"] * bool(stage) + [results / "events.h5"] * bool(self.shards)
        self.files += [results / "events.lhe"] if stage and stage.beams else []

    @property
    def environment(self) -> str:
        """That of the jobs that may train a flow, or draw from one."""
        return f"../envs/{'tensorflow' if self._stage and self._stage.method in ('auto', 'flow') else 'numeric'}.yaml"

    @property
    def findings(self) -> Inputs:
        """What the report reads."""
        names = {"sampler": "integrate/sampler.h5", "integral": "integrate/integral.h5"} if self._stage else {}
        names |= {"ranking": "integrate/scan.h5"} if self.candidates else {}
        names |= {"events": "events.h5"} if self.shards else {}
        return {key: self._results / name for key, name in names.items()}

    def train(self, _: Any) -> Inputs:
        return {"settings": self._write("integrate/train", self._settings.train()), "model": self.model}

    def choose(self, _: Any) -> Inputs:
        return {"settings": self._slice("choose", "scan"), "candidates": self.candidates}

    def estimate(self, _: Any) -> Inputs:
        settings = self._write("integrate/estimate", self._settings.estimate())
        return {"settings": settings, "sampler": self.findings["sampler"], "model": self.model}

    def unweight(self, _: Any) -> Inputs:
        artifacts = {key: self.findings[key] for key in ("sampler", "integral")}
        return artifacts | {"settings": self._slice("events", "events", "shards"), "model": self.model}

    def les_houches(self, _: Any) -> Inputs:
        artifacts = {key: self.findings[key] for key in ("events", "integral")}
        return artifacts | {"settings": self._slice("beams", "beams")}

    def _slice(self, job: str, *keys: str) -> str:
        return self._write(f"integrate/{job}", self._settings.integrate(*keys))

    def _numbered(self, folder: str, count: int) -> list[str]:
        return [self._results / f"integrate/{folder}/{index}.h5" for index in range(count)]
