"""The artifacts of an integral, loaded, and their headline numbers."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import isfinite
from typing import Any

from krigflow.integrals.census import Census
from krigflow.integrals.ranking import Ranking
from krigflow.integrals.trained import Trained
from krigflow.storage.artifacts import load
from krigflow.storage.events import noted
from krigflow.uncertainty.quadrature import Estimate

HEADLINES = ("value", "error", "lower", "upper", "doubt", "efficiency", "cut_efficiency", "method", "calls")


@dataclass(frozen=True)
class IntegralFindings:
    trained: Trained
    estimate: Estimate
    ranking: Ranking | None = None
    census: Census | None = None

    @classmethod
    def load(cls, paths: Mapping[str, Any]) -> "IntegralFindings":
        ranking = load(paths["ranking"], Ranking) if "ranking" in paths else None
        census = noted(paths["events"], Census) if "events" in paths else None
        return cls(load(paths["sampler"], Trained), load(paths["integral"], Estimate), ranking, census)

    @property
    def summary(self) -> dict[str, Any]:
        estimate, integral = self.estimate, self.estimate.integral
        numbers = {key: getattr(integral, key) for key in (*HEADLINES, "train_calls", "magnitude")}
        numbers |= {"sampling_error": estimate.sampling_error, "surrogate_error": estimate.surrogate_error}
        numbers["foretold"] = {method: _finite(error) for method, error in self.trained.history.foretold.items()}
        numbers["events"] = self.census.count if self.census else 0
        if census := self.census:
            value, error = census.estimate(ceiling := integral.spectrum.ceiling)
            agrees = census.agrees(ceiling, integral.value, estimate.sampling_error)
            counts = {"ceiling": ceiling, "calls": census.calls, "overweight": census.overweight}
            counts["negative"] = (1 - census.signed_sum / census.absolute_sum) / 2
            numbers["unweighting"] = counts | {"value": value, "error": error, "agrees": agrees}
        if ranking := self.ranking:
            rows = zip(ranking.settings, ranking.errors, ranking.variances, strict=True)
            candidates = [{"flow": flow, "error": _finite(e), "variance": _finite(v)} for flow, e, v in rows]
            numbers["scan"] = {"best": ranking.best, "candidates": candidates}
        return numbers


def _finite(number: float) -> float | None:
    return float(number) if isfinite(number) else None
