"""A study's levels of fidelity."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from krigflow.study.resources import RunResources
from krigflow.study.simulators import Simulator, one_command
from krigflow.study.values import Data, FolderName, Headers, Mistake, Name, Positive, Section, Value

MOST_RUNS = 8_000  # a level; the exact fit's memory grows as their square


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
    resources: RunResources = RunResources.model_construct()

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if not self.data and not self.simulator:
            raise Mistake("a level needs `data`, a `simulator` or both.")
        return self

    @model_validator(mode="after")
    def _can_be_started_as_asked(self) -> Self:
        asked, simulator = self.resources, self.simulator
        for key in ("tasks", "launcher", "container"):
            if getattr(asked, key) not in (1, None) and not (simulator and simulator.command):
                raise Mistake("only a `command` can be started so. Give one, or remove this key.", "resources", key)
        if asked.modules and (not simulator or simulator.umbridge):
            raise Mistake("this level starts no program to load them for. Remove this key.", "resources", "modules")
        for name in (name for name in asked.modules if not name or name.startswith("-")):
            raise Mistake(f'"{name}" is not the name of a module. Mend it.', "resources", "modules")
        try:
            one_command(asked.launcher or "mpiexec")
        except Mistake as mistake:
            raise Mistake(str(mistake), "resources", "launcher") from None
        return self

    def values(self, inputs: dict[str, Any]) -> dict[str, Any]:
        """What the simulator is given: the inputs that this level has, and its constants."""
        given = {name: value for name, value in inputs.items() if name not in self.lacks}
        return given | (self.simulator.constants if self.simulator else {})

    @property
    def version(self) -> str:
        return self.simulator.version if self.simulator else "1"
