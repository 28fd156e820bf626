"""Runs of one level as arrays, and reading them from a user's tables."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import field
from pathlib import Path

import numpy as np

from krigflow.errors import KrigflowError
from krigflow.records import Array, record
from krigflow.storage.layouts import Layout
from krigflow.storage.tables import Renames, read_table
from krigflow.study.levels import Fidelity
from krigflow.study.model import Study
from krigflow.study.space import Column
from krigflow.study.values import Source


@record
class Runs:
    """Physical inputs x (n, columns), each output's values (n, width), and ids, empty where a row has none.

    An input or output that the level lacks is NaN throughout. An output that failed is not finite. `noise` has the
    known standard deviations (n, width) of some outputs.
    """

    x: Array
    y: dict[str, Array]
    ids: Array
    noise: dict[str, Array] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.x)

    def __add__(self, other: "Runs") -> "Runs":
        y = {name: np.vstack([values, other.y[name]]) for name, values in self.y.items()}
        noise = {name: np.vstack([values, other.noise[name]]) for name, values in self.noise.items()}
        return Runs(np.vstack([self.x, other.x]), y, np.concatenate([self.ids, other.ids]), noise)

    def take(self, rows: Array) -> "Runs":
        y, noise = ({name: values[rows] for name, values in part.items()} for part in (self.y, self.noise))
        return Runs(self.x[rows], y, self.ids[rows], noise)

    def digest(self) -> str:
        """A name that changes whenever a value does."""
        values = np.hstack([self.x, *self.y.values(), *self.noise.values()])
        return hashlib.sha256(np.where(np.isnan(values), np.nan, values).tobytes()).hexdigest()[:12]

    def has(self, output: str) -> Array:
        """Which runs gave this output."""
        return np.all(np.isfinite(self.y[output]), axis=1)

    @property
    def failed(self) -> Array:
        """Which runs gave no output at all."""
        return ~np.logical_or.reduce([self.has(output) for output in self.y])

    @property
    def blank(self) -> Array:
        """Which rows have nothing written in any output."""
        return np.isnan(np.hstack(list(self.y.values()))).all(axis=1)

    @classmethod
    def of(cls, study: Study, values: dict[str, Array], ids: Sequence[str] | Array) -> "Runs":
        def filled(column: Column) -> Array:
            return values.get(column.name, np.full((len(ids), column.width), np.nan))

        x = np.hstack([filled(column) for column in study.input_columns])
        noise = {}
        for name, spec in ((name, spec) for name, spec in study.outputs.items() if spec.noise):
            given = filled(Column(spec.noise_column or "", spec.size or 0))
            noise[name] = np.abs(
                np.nan_to_num(given, nan=0.0 if spec.noise_column else float(spec.noise or 0), posinf=0)
            )
        return cls(x, {column.name: filled(column) for column in study.output_columns}, np.array(ids, str), noise)


def read_level(study: Study, level: Fidelity, top: bool) -> Runs:
    """The rows of a level's tables."""
    may_lack = [] if top else [*study.inputs, *study.outputs]
    return read_runs(Layout.of(study, level.name), level.data or Source(), level.columns, level.lacks, may_lack)


def read_runs(
    layout: Layout, source: Source, renames: Renames, lacks: Collection[str] = (), may_lack: Collection[str] = ()
) -> Runs:
    """Every row of the tables. An absent input takes its `was`."""
    study = layout.study
    inputs = [column for column in study.input_columns if column.name not in lacks]
    outputs = [column for column in layout.columns if column.name not in lacks]
    earlier = {name: spec.was for name, spec in study.inputs.items() if spec.was is not None}
    optional = {*may_lack, *earlier, *study.noises}
    pairs: list[tuple[Path, Path]] = [(path, path) for path in source.tables]
    if source.inputs and source.outputs:
        pairs.append((source.inputs, source.outputs))
    runs = Runs.of(study, {}, [])
    given: dict[str, dict[bool, Path]] = {column.name: {} for column in inputs}
    for first, second in pairs:
        left = read_table(first, inputs + outputs if first == second else inputs, renames, optional)
        right = left if first == second else read_table(second, outputs, renames, optional)
        if len(left.ids) != len(right.ids):
            message = f"has {len(right.ids)} rows, but {first} has {len(left.ids)}"
            raise KrigflowError(f"{second}: {message}. Give each run a row in both.")
        for row in np.flatnonzero((left.ids != right.ids) & (left.ids != "") & (right.ids != ""))[:1]:
            message = f'has the id "{right.ids[row]}", where {first} has "{left.ids[row]}"'
            raise KrigflowError(f"{second}, row {right.cells.sheet.rows[row]}: {message}. Put both in the same order.")
        for name, noise in ((name, noise.name) for name, noise in layout.noises.items()):
            if name in right.values and noise in right.values:
                wrong = np.isfinite(right.values[name]) & ~((right.values[noise] >= 0) & (right.values[noise] < np.inf))
                right.refuse(noise, wrong, "is no standard deviation. Give a finite number, or 0 for an exact run.")
        values = layout.conformed(left.values | right.values)
        for column in inputs:
            if column.name in earlier and column.name not in values:
                values[column.name] = np.tile(as_numbers(column, earlier[column.name]), (len(left.ids), 1))
            if len(left.ids):
                given[column.name][column.name in values] = first
        for kind, names in [("inputs", list(study.inputs)), ("outputs", list(study.outputs))]:
            if not values.keys() & names:
                raise KrigflowError(f"{first}: has none of the {kind}. Add the columns {', '.join(names)}.")
        part = Runs.of(study, values, np.where(left.ids == "", right.ids, left.ids))
        left.check(inputs, ~(part.blank & (part.ids != "")))
        runs += part
    for name, tables in given.items():
        if len(tables) > 1:
            raise KrigflowError(f'{tables[False]}: no column "{name}", which {tables[True]} has. Add it.')
    return runs


def as_numbers(column: Column, value: object) -> Array:
    """A value as a study or a simulator has it, as (width,) numbers. NaN if it does not fit the column."""
    try:
        return np.broadcast_to(np.array(column.index(value) if column.choices else value, float), column.width)
    except (TypeError, ValueError, OverflowError):
        return np.full(column.width, np.nan)
