"""A scan over the settings of a flow."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, ValidationError, model_validator

from krigflow.errors import suggest
from krigflow.records import Array
from krigflow.study.flows import FlowSettings
from krigflow.study.values import Mistake, Section
from krigflow.study.variables import Input

Range = Annotated[
    Input,
    BeforeValidator(
        lambda value: {"choices": value} if isinstance(value, list) else value,
        json_schema_input_type=Input | list[str | float | bool],
    ),
]
RANGES: dict[str, dict[str, Any]] = {
    "rate": {"bounds": [1e-3, 2e-2], "scale": "log"},
    "bins": {"bounds": [6, 32], "scale": "log", "integer": True},
    "width": {"choices": [16, 32, 64]},
    "depth": {"choices": [1, 2, 3]},
    "loss": {"choices": ["kl", "chi2", "exponential"]},
    "coupling": {"choices": ["quadratic", "rational"]},
}


class Scan(Section):
    """Flows to train, of which the best is kept. The first has the study's own `flow` settings."""

    candidates: Annotated[int, Field(ge=2, le=1024)] = 8
    over: dict[str, Range] = Field({}, description="For each setting, a list of values, or a range as an input has.")

    @model_validator(mode="after")
    def _values_are_settings(self) -> Self:
        for name, spec in self.over.items():
            if name not in FlowSettings.model_fields:
                raise Mistake(f'a flow has no "{name}". {suggest(name, FlowSettings.model_fields)}', "over", name)
            if spec.size or not (spec.bounds or spec.choices):
                raise Mistake("give a list of values, or `bounds`.", "over", name)
            for value in spec.choices or _values(spec, np.array([0, 1, np.pi - 3])):
                try:
                    FlowSettings.model_validate({name: value})
                except ValidationError as error:
                    fault = error.errors()[0]
                    mend = "Add `integer: true`." if fault["type"] == "int_from_float" else "Change the range."
                    cause = fault["msg"].replace("Input should", "it should")
                    raise Mistake(f"this includes {value!r}, but {cause}. {mend}", "over", name) from None
        return self

    def ranges(self, own: FlowSettings) -> dict[str, Input]:
        """By default, those of RANGES that the study does not set itself."""
        free = {name: Input(**spec) for name, spec in RANGES.items() if name not in own.model_fields_set}
        return self.over or free

    def flows(self, own: FlowSettings, seed: int) -> list[FlowSettings]:
        """The candidates, at scrambled Sobol points. More of them leave the earlier ones as they are."""
        from scipy.stats import qmc

        ranges = self.ranges(own)
        cube = qmc.Sobol(len(ranges), rng=seed).random_base2(self.candidates.bit_length())[: self.candidates - 1]
        rows = zip(*map(_values, ranges.values(), cube.T), strict=True)
        return [own, *(FlowSettings(**dict(own) | dict(zip(ranges, row, strict=True))) for row in rows)]


def _values(spec: Input, u: Array) -> list[Any]:
    axis = spec.axis("")
    return [axis.value(x) for x in axis.at(u)[:, None]]
