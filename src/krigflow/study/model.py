"""The study: everything that a user asks for, checked as a whole."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from krigflow.errors import suggest
from krigflow.study.integrate import Integrate
from krigflow.study.levels import Fidelity
from krigflow.study.space import Column
from krigflow.study.stages import Infer, Optimize, Predict, Reduce, Surrogate
from krigflow.study.values import FolderName, Mistake, Name, Section, within
from krigflow.study.variables import Input, Output

RESERVED = ("id", "level")  # columns of proposals.csv, which users copy into their tables
OrEmpty = BeforeValidator(lambda value: {} if value is None else value)


class Study(Section):
    """A krigflow study. Paths are relative to its file."""

    name: FolderName
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    store: str | None = Field(None, description="The run store's folder; by default runs/NAME beside the study.")
    inputs: Annotated[dict[Name, Input], Field(min_length=1, max_length=1000)]
    outputs: Annotated[dict[Name, Annotated[Output, OrEmpty]], Field(max_length=1000)] = {}
    fidelities: Annotated[list[Fidelity], Field(max_length=20)] = []
    reduce: dict[str, Annotated[Reduce, OrEmpty]] = {}
    surrogate: Annotated[Surrogate, OrEmpty] = Surrogate()
    predict: Predict | None = None
    optimize: Optimize | None = None
    infer: Infer | None = None
    integrate: Integrate | None = None

    _folder: Path = Path()

    @property
    def folder(self) -> Path:
        return self._folder

    @cached_property
    def input_columns(self) -> list[Column]:
        return [spec.column(name) for name, spec in self.inputs.items()]

    @cached_property
    def output_columns(self) -> list[Column]:
        return [Column.of(name, spec.size) for name, spec in self.outputs.items()]

    @property
    def noises(self) -> list[str]:
        """The columns that hold standard deviations."""
        return [spec.noise_column for spec in self.outputs.values() if spec.noise_column]

    @property
    def noisy(self) -> list[str]:
        """The outputs that are declared to scatter."""
        return [name for name, spec in self.outputs.items() if spec.noise or self.surrogate.noise == "learned"]

    @property
    def vectors(self) -> list[str]:
        return [name for name, spec in self.inputs.items() if spec.samples]

    @property
    def only_integrates(self) -> bool:
        """Whether it asks for nothing that needs outputs and fidelities."""
        others = [self.outputs, self.fidelities, self.reduce, self.predict, self.optimize, self.infer]
        return bool(self.integrate) and not any(others) and "surrogate" not in self.model_fields_set

    @property
    def store_folder(self) -> Path:
        return within(self.folder, self.store or f"runs/{self.name}")

    @property
    def checksums(self) -> Path:
        """The folder in which those of large files are kept."""
        return self.store_folder / "checksums"

    @property
    def top(self) -> Fidelity:
        return self.fidelities[-1]

    def level(self, name: str) -> Fidelity:
        return next(level for level in self.fidelities if level.name == name)

    @model_validator(mode="after")
    def _names_are_distinct(self) -> Self:
        headers = [header.casefold() for c in self.input_columns + self.output_columns for header in c.headers]
        for name in sorted(self.inputs.keys() & self.outputs.keys()) + _repeated(
            [*headers, *map(str.casefold, self.noises), *RESERVED]
        ):
            cause = "is reserved" if name in RESERVED else "names two columns (letter case aside)"
            raise Mistake(f'"{name}" {cause}. Rename it.', "outputs" if name in self.outputs else "inputs", name)
        for name in _repeated(level.name.casefold() for level in self.fidelities):
            raise Mistake(f'two levels are called "{name}". Rename one.', "fidelities")
        for name in _repeated(name for level in self.fidelities for name in {level.name, level.was or level.name}):
            raise Mistake(f'two levels claim the runs of "{name}". Rename one, or drop its `was`.', "fidelities")
        return self

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        names, placed = (
            [*self.inputs, *self.outputs, *self.noises],
            [n for n, o in self.outputs.items() if o.coordinates],
        )
        for index, level in enumerate(self.fidelities):
            _known(level.columns, names, "an input or output", "fidelities", index, "columns")
            _known(level.lacks, names, "an input or output", "fidelities", index, "lacks")
            _known(level.coordinates, placed, "an output that has `coordinates`", "fidelities", index, "coordinates")
            if any(group and set(group) <= set(level.lacks) for group in (self.inputs, self.outputs)):
                raise Mistake("a level needs an input and an output. Take one off.", "fidelities", index, "lacks")
            for name in self.inputs.keys() & (level.simulator.constants if level.simulator else {}):
                raise Mistake(f'"{name}" is also an input. Rename one.', "fidelities", index, "simulator", "constants")
        sized = self.vectors + [name for name, spec in self.outputs.items() if spec.size]
        _known(self.reduce, sized, "a vector input or a field", "reduce")
        _known(self.surrogate.columns, names, "an input or output", "surrogate", "columns")
        if self.predict:
            _known(self.predict.columns, list(self.inputs), "an input", "predict", "columns")
        if self.infer:
            _known(self.infer.observed, list(self.outputs), "an output", "infer", "observed")
            _known(self.infer.coordinates, placed, "an output that has `coordinates`", "infer", "coordinates")
        return self

    @model_validator(mode="after")
    def _search_is_possible(self) -> Self:
        if not (search := self.optimize):
            return self
        _known(search.outputs, list(self.outputs), "an output", "optimize")
        _known(search.columns, list(self.inputs), "an input", "optimize", "columns")
        if any(self.outputs[name].size for name in search.minimize + search.maximize):
            raise Mistake("a field has no minimum. Add a scalar output, or use `match`.", "optimize")
        numbers = [name for name, spec in self.inputs.items() if not spec.size and not spec.choices]
        for name, constraint in search.constraints.items():
            place = ("optimize", "constraints")
            _known(constraint.sum, numbers, "an input that is a number", *place, name, "sum")
            _known([name] * (not constraint.sum), [*self.outputs, *numbers], "an output or a number", *place)
            if name in self.outputs and constraint.sum:
                raise Mistake("a `sum` is of inputs, and this is an output's name. Rename it.", *place, name)
            if name in self.outputs and (search.explore or np.ptp(constraint.ends) == 0):
                cause = "`explore` limits only inputs" if search.explore else "no run hits an exact value"
                raise Mistake(f"{cause}. Give a range to a search for the best run.", *place, name)
        return self

    @model_validator(mode="after")
    def _integral_is_possible(self) -> Self:
        for name, spec in self.inputs.items():
            if spec.size and not spec.samples and self.fidelities:
                raise Mistake("a surrogate needs both `size` and `samples`, a table of examples.", "inputs", name)
            if spec.samples and self.integrate:
                mend = "Give it `bounds` and no `samples`, in a study with no fidelities."
                raise Mistake(f"a vector known through examples has no volume to integrate. {mend}", "inputs", name)
        if self.integrate and (output := self.integrate.integrand.surrogate):
            scalars = [name for name, spec in self.outputs.items() if not spec.size]
            _known([output], scalars, "a scalar output", "integrate", "integrand", "surrogate")
        return self

    @model_validator(mode="after")
    def _levels_are_ordered(self) -> Self:
        for index, (cheap, dear) in enumerate(pairwise(self.fidelities), 1):
            if dear.cost < cheap.cost:
                message = f'"{dear.name}" costs less than "{cheap.name}". List the levels cheapest first.'
                raise Mistake(message, "fidelities", index, "cost")
        return self


def _repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def _known(used: Iterable[str], known: list[str], kind: str, *keys: Any) -> None:
    for name in used:
        if name not in known:
            raise Mistake(f'"{name}" is not {kind}. {suggest(name, known) if known else "Remove it."}', *keys, name)
