"""The artifacts of a study's surrogate, and of the stages that use it, loaded."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from krigflow.fidelity.model import Model
from krigflow.fidelity.predictions import Predictions
from krigflow.fidelity.validation import Check, Validation
from krigflow.latent.space import LatentSpace
from krigflow.rounds.ledger import Ledger
from krigflow.search.progress import Progress
from krigflow.storage.artifacts import load
from krigflow.study.space import Vector
from krigflow.uncertainty.observation import Inference

KINDS: dict[str, type] = {
    "model": Model,
    "validation": Validation,
    "ledger": Ledger,
    "predictions": Predictions,
    "progress": Progress,
    "inference": Inference,
}


@dataclass(frozen=True)
class Findings:
    model: Model
    validation: Validation
    ledger: Ledger
    predictions: Predictions | None = None
    progress: Progress | None = None
    inference: Inference | None = None

    @classmethod
    def load(cls, paths: Mapping[str, Any]) -> "Findings":
        return cls(**{key: load(paths[key], kind) for key, kind in KINDS.items() if key in paths})

    @property
    def latents(self) -> dict[str, LatentSpace]:
        """Of the vector inputs, and then of the fields."""
        vectors = {axis.column.name: axis.latent for axis in self.model.space.axes if isinstance(axis, Vector)}
        return vectors | self.model.latents  # type: ignore[return-value]

    def check(self, output: str) -> tuple[str, Check]:
        """The sterner of an output's checks, and its kind."""
        if output in self.validation.held_out:
            return "held-out", self.validation.held_out[output]
        return "leave-one-out", self.validation.leave_one_out[output]
