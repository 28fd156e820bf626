"""A study's levels of fidelity, and their simulators."""

import shlex
from typing import Annotated, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from krigflow.study.resources import RunResources
from krigflow.study.values import (
    Data,
    Files,
    FolderName,
    Headers,
    Mistake,
    Name,
    Positive,
    Section,
    Value,
    existing,
)

MOST_RUNS = 8_000  # a level; the exact fit's memory grows as their square


class Simulator(Section):
    """A Python function, `FILE.py:FUNCTION`, or a command that reads `{parameters}` and writes `{results}`."""

    python: str | None = None
    command: str | None = None
    constants: dict[str, float | int | str | bool | list[int | float]] = {}
    depends: Files = Field([], description="Further files whose change makes this a different simulator.")
    timeout: Positive | None = Field(None, description="Seconds after which a run counts as failed.")
    version: str = "1"
    keep_runs: bool = False

    @field_validator("python")
    @classmethod
    def _names_a_function(cls, python: str | None, info: ValidationInfo) -> str | None:
        if python is not None:
            file, _, function = python.rpartition(":")
            if not file or not function.isidentifier():
                raise Mistake('write the file and the function as "FILE.py:FUNCTION".')
            existing(file, info)  # type: ignore[arg-type]
        return python

    @field_validator("command")
    @classmethod
    def _is_one_command(cls, command: str | None) -> str | None:
        if command is not None:
            try:
                words = shlex.split(command)
            except ValueError as error:
                raise Mistake(f"{str(error).lower()}. Balance the quotes.") from None
            if not words or {"|", "&&", "||", ";", "<", ">", ">>", "2>&1"} & set(words):
                raise Mistake("give one program and its arguments; no shell reads this. Put the rest in a script.")
        return command

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.python) == bool(self.command):
            raise Mistake("give either `python` or `command`.")
        return self


class Fidelity(Section):
    """A level. With `data` and no `simulator`, it is run by hand."""

    name: FolderName
    cost: Positive = 1.0
    data: Data | None = None
    columns: Headers = Field({}, description="Headers in this level's tables, where they differ from the names.")
    lacks: list[str] = Field([], description="Inputs and outputs that this cheap level does not have.")
    coordinates: dict[str, Value] = Field(
        {}, description="Where this level gives a field, if not where the study does."
    )
    simulator: Simulator | None = None
    runs: Annotated[int, Field(ge=0, le=1_000_000)] | None = Field(None, description="Size of the initial design.")
    was: Name | None = Field(None, description="The name under which this level's earlier runs were stored.")
    resources: RunResources = RunResources()

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if not self.data and not self.simulator:
            raise Mistake("a level needs `data`, a `simulator` or both.")
        return self

    @property
    def version(self) -> str:
        return self.simulator.version if self.simulator else "1"
