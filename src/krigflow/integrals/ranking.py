"""The outcome of a scan over flows."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from krigflow.integrals.trained import Trained
from krigflow.records import Array, record


@record
class Ranking:
    """Each candidate's scanned `settings`, the relative error that its trial foretold, and its weights' variance."""

    settings: tuple[dict[str, Any], ...]
    errors: Array
    variances: Array

    @classmethod
    def of(cls, settings: Sequence[Mapping[str, Any]], candidates: Iterable[Trained]) -> "Ranking":
        scores = [
            (one.history.foretold.get(one.method, np.inf), one.trial.variance if one.trial else np.inf)
            for one in candidates
        ]
        return cls(tuple(map(dict, settings)), *np.where(np.isnan(scores), np.inf, scores).T)

    @property
    def best(self) -> int:
        return int(np.lexsort([self.variances, self.errors])[0])
