"""A study's runs as they stand: the store, read against today's study, simulators and tables."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from krigflow.errors import KrigflowError
from krigflow.records import Array
from krigflow.rounds.budget import SLACK
from krigflow.simulators.fingerprint import extractor, fingerprint_of
from krigflow.storage.files import digest
from krigflow.storage.layouts import Layout
from krigflow.storage.runs import Runs, as_numbers, read_level
from krigflow.storage.store import Outcome, Run, Store
from krigflow.study.levels import Fidelity
from krigflow.study.model import Study
from krigflow.study.space import Column

NEAR = 1e-3  # a row with no id answers a proposal whose every input it matches to this share of the range


class Campaign:
    """`runs` are those that belong to the study as it now is. `aside` are the rest, which nothing uses.

    `table` gives the rows of a level's tables, and `answers` the row that answers each proposal made by hand.
    """

    def __init__(self, study: Study, table: Callable[[str], Runs] | None = None) -> None:
        self.study, self.store = study, Store(study.store_folder)
        self.table = table or cache(lambda name: read_level(study, study.level(name), name == study.top.name))
        self.fingerprints = {level.name: fingerprint_of(study, level) for level in study.fidelities if level.simulator}
        self.layouts = {level.name: Layout.of(study, level.name) for level in study.fidelities}
        self.runs: list[Run] = []
        self.aside: list[Run] = []
        self.answers: dict[str, int] = {}
        renamed = {level.was: level.name for level in study.fidelities}
        stored = self.store.runs()
        current = [self._current(run, renamed.get(run.level, run.level)) for run in stored]
        fits = iter(self._fit(list(filter(None, current))))
        for run, now in zip(stored, current, strict=True):
            if now and next(fits):
                self.runs.append(now)
            else:
                self.aside.append(run)
        for level in study.fidelities:
            updated = self._rerun_mended(level) if level.simulator else self._answered(level)
            self.runs = [updated.get(run.id, run) for run in self.runs]

    def select(self, level: str | None = None, stage: str | None = None, status: str | None = None) -> list[Run]:
        return [
            run
            for run in self.runs
            if level in (None, run.level) and stage in (None, run.stage) and status in (None, run.status)
        ]

    def cost(self, run: Run) -> float:
        """A proposal that was declined costs nothing. A run that was made and then excluded still does."""
        declined = run.status == "excluded" and not run.outcome.fingerprint
        return 0.0 if declined else self.study.level(run.level).cost

    @cached_property
    def spent(self) -> float:
        """The cost of the runs asked for, pending ones included."""
        return sum(map(self.cost, self.runs))

    @property
    def waiting(self) -> list[Run]:
        """The proposals that the user is to run by hand."""
        return [run for run in self.select(status="pending") if run.level not in self.fingerprints]

    def due(self, stage: str) -> list[Run]:
        """The runs that a stage's jobs are to work on. Those that await an extraction are due with the design."""
        return self._affordable(stage) + [run for run in self.runs if stage == "design" and run.id in self.extractions]

    @cached_property
    def extractions(self) -> dict[str, str]:
        """The finished runs that lack an output which today's `extract` has not sought, and a digest of that try."""
        tries = {}
        for level in (level for level in self.study.fidelities if level.simulator and level.simulator.extract):
            assert level.simulator
            wanted = {name for name in self.study.outputs if name not in level.lacks}
            mark = digest([extractor(level.simulator, self.study.folder), sorted(wanted)])
            for run in self.select(level.name, status="finished"):
                if wanted - run.outcome.outputs.keys() and run.outcome.extraction != mark:
                    tries[run.id] = mark
        return tries

    def _affordable(self, stage: str) -> list[Run]:
        """A stage's pending simulator runs, less any that a lowered budget no longer covers."""
        pending = [run for run in self.select(stage=stage, status="pending") if run.level in self.fingerprints]
        if not self.study.optimize:
            return pending if stage == "design" else []
        left = self.study.optimize.budget - self.spent + sum(map(self.cost, pending))
        totals = np.cumsum([self.cost(run) for run in pending])
        return pending[: int((totals <= left + SLACK * self.study.top.cost).sum())]

    def inputs(self, run: Run) -> Array:
        """The inputs that a run was asked for, (columns,)."""
        return np.concatenate([as_numbers(column, run.inputs[column.name]) for column in self.study.input_columns])

    def arrays(self, runs: list[Run]) -> Runs:
        """Runs as arrays, with the inputs really used for those made by hand. Outputs are NaN until they finish."""
        values: dict[str, Array] = {}
        for level in {run.level for run in runs}:
            rows = [index for index, run in enumerate(runs) if run.level == level]
            for name, part in self._values(level, [runs[index] for index in rows]).items():
                values.setdefault(name, np.empty((len(runs), part.shape[1])))[rows] = part
        arrays = Runs.of(self.study, values, [run.id for run in runs])
        for index, run in enumerate(runs):
            if (row := self.answers.get(run.id)) is not None:
                table = self.table(run.level)
                arrays.x[index] = table.x[row]
                for name, y in arrays.y.items():
                    y[index] = table.y[name][row]
        return arrays

    def initial(self, level: str) -> Runs:
        """What a level is first fitted to: its tables, answers included, and its simulator's initial design."""
        return self.table(level).take(self.usable(level)) + self._simulated(self.select(level, "design"))

    def gained(self, level: str) -> Runs:
        """The runs that a level's simulator has made since its initial design."""
        return self._simulated([run for run in self.select(level) if run.stage != "design"])

    def usable(self, level: str) -> Array:
        """Which rows of a level's table are runs: not those of a pending or excluded proposal, nor copies of ours."""
        table, runs = self.table(level), self.select(level)
        unwanted = [run.id for run in runs if run.status in ("pending", "excluded") or run.outcome.fingerprint]
        placeholder = table.blank & (np.isin(table.ids, [run.id for run in self.runs]) | np.isnan(table.x).all(axis=1))
        return ~(np.isin(table.ids, unwanted) | placeholder)

    def _values(self, level: str, runs: list[Run]) -> dict[str, Array]:
        """Each column, (n, width). An output that had another size when a run was made is missing for it."""
        layout, lacks = self.layouts[level], self.study.level(level).lacks
        outputs = [run.outcome.outputs if run.status == "finished" else {} for run in runs]
        cells = [(c, [run.inputs[c.name] for run in runs]) for c in self.study.input_columns]
        cells += [(c, [_if_sized(c, one.get(c.name)) for one in outputs]) for c in layout.columns]
        return layout.conformed({c.name: _stacked(c, [None] * len(v) if c.name in lacks else v) for c, v in cells})

    def _simulated(self, runs: list[Run]) -> Runs:
        return self.arrays([run for run in runs if run.status in ("finished", "failed") and run.outcome.fingerprint])

    def _current(self, run: Run, level_name: str) -> Run | None:
        """The run in today's terms, or None if its level, version or inputs are no longer in the study."""
        level = next((level for level in self.study.fidelities if level.name == level_name), None)
        if not level or (level.simulator and level.version != run.version):
            return None
        if run.inputs.keys() - self.study.inputs.keys():
            return None
        for name, spec in self.study.inputs.items():
            if name not in run.inputs and spec.was is None:
                raise KrigflowError(
                    f"inputs.{name}: the runs in {self.store.folder} were made without this input."
                    " Give the value that it had in them, as `was: VALUE`."
                )
        inputs = {name: run.inputs.get(name, spec.was) for name, spec in self.study.inputs.items()}
        return replace(run, level=level_name, inputs=inputs)

    def _fit(self, runs: list[Run]) -> Array:
        """Whether each run's inputs are still values of the study's."""
        x = np.hstack([_stacked(c, [run.inputs[c.name] for run in runs]) for c in self.study.input_columns])
        return np.asarray(np.isfinite(x).all(axis=1))

    def _rerun_mended(self, level: Fidelity) -> dict[str, Run]:
        """A simulator that never worked can be mended freely: the failures of its earlier forms are pending again."""
        failed, now = self.select(level.name, status="failed"), self.fingerprints[level.name]
        if any(run.outcome.fingerprint != now for run in self.select(level.name, status="finished")):
            return {}
        return {run.id: run.ended(Outcome()) for run in failed if run.outcome.fingerprint != now}

    def _answered(self, level: Fidelity) -> dict[str, Run]:
        """A row answers the proposal that it names or, if it names none, the first that it matches."""
        answered, table = {}, self.table(level.name)
        free = ~np.isin(table.ids, [run.id for run in self.runs]) & ~table.blank
        for run in self.select(level.name, status="pending"):
            rows = (table.ids == run.id) & ~table.blank
            if not rows.any():
                x = self.arrays([run]).x[0]
                rows = free & ~(np.abs(table.x - x) > self._tolerance(x)).any(axis=1)
            if rows.any():
                worked = rows & ~table.failed
                self.answers[run.id] = int(np.argmax(worked if worked.any() else rows))
                free[self.answers[run.id]] = False
                answered[run.id] = run.ended(Outcome("finished" if worked.any() else "failed"))
        return answered

    def _tolerance(self, x: Array) -> Array:
        specs = self.study.inputs.values()
        spans = [np.ptp(spec.bounds) if spec.bounds and spec.scale == "linear" else np.nan for spec in specs]
        ranges = np.repeat(spans, [spec.size or 1 for spec in specs])
        return NEAR * np.where(np.isnan(ranges), np.abs(x), ranges)


def _if_sized(column: Column, value: Any) -> Any:
    return value if (np.size(value) if isinstance(value, list) else 1) == column.width else None


def _stacked(column: Column, values: list[Any]) -> Array:
    """Values as (n, width) numbers, converted at once unless some do not fit the column."""
    with suppress(TypeError, ValueError, OverflowError):
        if not column.choices:
            return np.array(values, float).reshape(len(values), column.width)
    return np.array([as_numbers(column, value) for value in values]).reshape(len(values), column.width)
