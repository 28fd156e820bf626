"""The slice of a study that each job depends on, with its files' checksums in the place of their names."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from krigflow import __version__
from krigflow.rounds.campaign import Campaign
from krigflow.rounds.standing import Standing
from krigflow.simulators.fingerprint import fingerprint
from krigflow.storage.files import checksum, digest
from krigflow.study.model import Study
from krigflow.study.stages import Method

IGNORED = {"resources", "patience"}  # what changes no result


class Settings:
    def __init__(self, study: Study) -> None:
        self.study = study
        self._checksums: dict[Path, str] = {}

    def ingest(self, level: str) -> dict[str, Any]:
        data, columns = self.study.level(level).data, self.study.level(level).columns
        return self._plain(data=data, columns=columns, outputs=self.study.outputs, inputs=list(self.study.inputs))

    def reduce(self, name: str) -> dict[str, Any]:
        return self._plain(seed=self.study.seed, reduce=self.study.reduce.get(name), input=self.study.inputs.get(name))

    def fit(self) -> dict[str, Any]:
        method = {name: getattr(self.study.surrogate, name) for name in Method.model_fields}
        reduced = list(self.study.reduce)
        return self._plain(seed=self.study.seed, inputs=self.study.inputs, method=method, reduced=reduced)

    def validate(self) -> dict[str, Any]:
        return self._plain(validation=self.study.surrogate.validation, columns=self.study.surrogate.columns)

    def predict(self) -> dict[str, Any]:
        return self._plain(predict=self.study.predict)

    def optimize(self) -> dict[str, Any]:
        costs = {level.name: level.cost for level in self.study.fidelities}
        return self._plain(optimize=self.study.optimize, costs=costs)

    def infer(self) -> dict[str, Any]:
        return self._plain(seed=self.study.seed, infer=self.study.infer)

    def train(self) -> dict[str, Any]:
        """The inputs are listed, since their order is that of the integrand's columns."""
        study, stage = self.study, self.study.integrate
        assert stage
        origin, axes = stage.integrand, sum(column.width for column in study.input_columns)
        parts = origin.surrogate, origin.version, fingerprint(origin.simulator, study.folder, study.checksums)
        inputs, over = list(study.inputs.items()), stage.scan and list(stage.scan.ranges(stage.flow).items())
        training = stage.for_training(axes)
        return self._plain(seed=study.seed, inputs=inputs, integrand=parts, training=training, over=over)

    def estimate(self) -> dict[str, Any]:
        return self.integrate("limit", "goal", "shards")

    def integrate(self, *keys: str) -> dict[str, Any]:
        return self._plain(**{key: getattr(self.study.integrate, key) for key in keys})

    def standing(self, campaign: Campaign) -> Standing:
        assert self.study.optimize
        tables = [self.ingest(level.name) for level in self.study.fidelities]
        return Standing(campaign, self.study.optimize, digest([self.optimize(), self.fit(), tables]))

    def _plain(self, **parts: Any) -> dict[str, Any]:
        return {"krigflow": __version__} | self._convert(parts)

    def _convert(self, value: Any) -> Any:
        if isinstance(value, BaseModel):
            return {key: self._convert(part) for key, part in value if key not in IGNORED}
        if isinstance(value, dict):
            return {key: self._convert(part) for key, part in value.items()}
        if isinstance(value, list | tuple):
            return [self._convert(part) for part in value]
        if isinstance(value, Path):
            if value not in self._checksums:
                self._checksums[value] = checksum(value)
            return {"file": value.name, "sha256": self._checksums[value]}
        return value
