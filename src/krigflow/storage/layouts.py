"""How a level, or an observation, gives its outputs: on which coordinates, and with which errors."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from krigflow.errors import KrigflowError
from krigflow.records import Array
from krigflow.storage.tables import read_coordinates
from krigflow.study.meshes import carried, interpolation
from krigflow.study.model import Study
from krigflow.study.space import Column
from krigflow.study.values import Reading


@dataclass(frozen=True)
class Layout:
    """`coordinates` are those of the fields that differ from the study's, as given at `place` in it."""

    study: Study
    coordinates: Mapping[str, Reading]
    place: str

    @classmethod
    def of(cls, study: Study, level: str) -> "Layout":
        return cls(study, study.level(level).coordinates, f'Level "{level}", coordinates')

    @cached_property
    def outputs(self) -> list[Column]:
        return [
            replace(c, size=len(self._own[c.name])) if c.name in self._own else c for c in self.study.output_columns
        ]

    @cached_property
    def noises(self) -> dict[str, Column]:
        """The column of each output that has the standard deviation of its runs."""
        return {c.name: Column(name, c.size) for c in self.outputs if (name := self.study.outputs[c.name].noise_column)}

    @property
    def columns(self) -> list[Column]:
        return [*self.outputs, *self.noises.values()]

    def given(self, lacks: Collection[str]) -> list[Column]:
        """The columns of a level that lacks some, in the order in which nameless values are taken."""
        noises = [noise for name, noise in self.noises.items() if name not in lacks]
        return [column for column in self.outputs + noises if column.name not in lacks]

    @cached_property
    def inwards(self) -> dict[str, Any]:
        """The matrices from these coordinates to the study's."""
        return {name: interpolation(own, self._usual(name), f"{self.place}.{name}") for name, own in self._own.items()}

    @cached_property
    def outwards(self) -> dict[str, Any]:
        """The matrices from the study's coordinates to these."""
        return {name: interpolation(self._usual(name), own, f"{self.place}.{name}") for name, own in self._own.items()}

    def conformed(self, values: Mapping[str, Array]) -> dict[str, Array]:
        """The values (n, width) of some columns, on the study's coordinates."""
        matrices = self.inwards | {c.name: self.inwards[name] for name, c in self.noises.items() if name in self._own}
        return {name: carried(matrices[name], part) if name in matrices else part for name, part in values.items()}

    @cached_property
    def _own(self) -> dict[str, Array]:
        return {name: read_coordinates(reading) for name, reading in self.coordinates.items()}

    def _usual(self, name: str) -> Array:
        output = self.study.outputs[name]
        assert output.coordinates
        if len(usual := read_coordinates(output.coordinates)) != output.size:
            raise KrigflowError(
                f"outputs.{name}: has {len(usual)} coordinates and size {output.size}. Make them agree."
            )
        return usual
