"""A study's runs as they stand: the store, read against today's study, simulators and tables."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from krigflow.errors import KrigflowError
from krigflow.records import Array
from krigflow.simulators.fingerprint import differences, fingerprint
from krigflow.storage.files import digest
from krigflow.storage.runs import Runs, as_numbers
from krigflow.storage.store import Fingerprint, Outcome, Run, Store
from krigflow.study.levels import Fidelity
from krigflow.study.model import Study

NEAR = 1e-3  # a row with no id answers a proposal whose every input it matches to this share of the range


class Campaign:
    """`tables` holds the rows of each level's tables, where the answers to a hand-run level's proposals are."""

    def __init__(self, study: Study, tables: dict[str, Runs] | None = None) -> None:
        self.study, self.tables, self.store = study, tables or {}, Store(study.store_folder)
        self.fingerprints = {
            level.name: fingerprint(level.simulator, study.folder) for level in study.fidelities if level.simulator
        }
        self.runs: list[Run] = []
        self.aside: list[Run] = []
        renamed = {level.was: level.name for level in study.fidelities}
        for run in self.store.runs():
            current = self._current(replace(run, level=renamed.get(run.level, run.level)))
            (self.runs if current else self.aside).append(current or run)
        for level in study.fidelities:
            updated = self._rerun_mended(level) if level.simulator else self._answered(level)
            self.runs = [updated.get(run.id, run) for run in self.runs]

    def select(self, level: str | None = None, stage: str | None = None, status: str | None = None) -> list[Run]:
        return [
            r for r in self.runs if level in (None, r.level) and stage in (None, r.stage) and status in (None, r.status)
        ]

    @cached_property
    def spent(self) -> float:
        """The cost of the runs asked for, pending ones included, but not proposals that were declined."""
        costs = {level.name: level.cost for level in self.study.fidelities}
        return sum(costs[run.level] for run in self.runs if run.status != "excluded" or run.outcome.fingerprint)

    def by_hand(self, run: Run) -> bool:
        return run.level not in self.fingerprints

    def arrays(self, runs: list[Run]) -> Runs:
        """Runs as arrays. Those that have not finished have NaN for outputs."""
        found = [run.inputs | (run.outcome.outputs if run.status == "finished" else {}) for run in runs]
        values = {
            column.name: np.reshape([as_numbers(column, row.get(column.name)) for row in found], (-1, column.width))
            for column in self.study.input_columns + self.study.output_columns
        }
        for column in self.study.input_columns:
            values[column.name][[column.name in self.study.level(run.level).lacks for run in runs]] = np.nan
        return Runs.of(self.study, values, [run.id for run in runs])

    def simulated(self, level: str, stage: str) -> Runs:
        """The finished and failed runs that krigflow made itself, as arrays. Answers by hand are in the tables."""
        ended = [run for run in self.select(level, stage) if run.status in ("finished", "failed")]
        return self.arrays([run for run in ended if run.outcome.fingerprint])

    def rows(self, level: str) -> Runs:
        """A level's table, less rows that stand for a pending or excluded proposal."""
        table = self.tables[level]
        unanswered = [run.id for run in self.select(level) if run.status in ("pending", "excluded")]
        repeated = [run.id for run in self.select(level) if run.outcome.fingerprint]
        answered = table.blank & np.isin(table.ids, [run.id for run in self.runs])
        unusable = table.blank & np.isnan(table.x).all(axis=1)
        return table.take(~(np.isin(table.ids, unanswered + repeated) | answered | unusable))

    def state(self, runs: list[Run]) -> str:
        """A digest that changes whenever these runs do."""
        return digest([[run.id, run.status, run.outcome.outputs] for run in runs])

    def check_simulators(self) -> None:
        """Stop if a simulator has changed since it made its runs, unless the user has said to keep them."""
        for level in (level for level in self.study.fidelities if level.simulator):
            assert level.simulator
            now = self.fingerprints[level.name]
            for run in self.aside if not self.select(level.name) else []:
                if run.level != level.name and (run.outcome.fingerprint, run.version) == (now, level.version):
                    raise KrigflowError(
                        f'Level "{level.name}" has no runs, but {self.store.folder} holds runs of its simulator under'
                        f' the name "{run.level}". Add `was: {run.level}` to the level to keep them.'
                    )
            for name, earlier in self._other_fingerprints(level).items():
                if level.simulator.keep_runs:
                    self.store.add_consent(name, digest(now))
                    continue
                version = level.version
                new = str(int(version) + 1) if version.isdigit() else f"{version}b"
                raise KrigflowError(
                    f'The simulator of level "{level.name}" has changed since its runs in {self.store.folder} were made'
                    f" ({differences(earlier, now)}). Under its `simulator`, either set `version: {new}` to put"
                    " those runs aside, or, if its results are the same, set `keep_runs: true` for one launch."
                )

    def _other_fingerprints(self, level: Fidelity) -> dict[str, Fingerprint]:
        same, consents = {digest(self.fingerprints[level.name])}, self.store.consents()
        for _ in consents:
            same |= {earlier for earlier, later in consents if later in same}
        used = [run.outcome.fingerprint for run in self.select(level.name) if run.status in ("finished", "failed")]
        return {name: one for one in used if one and (name := digest(one)) not in same}

    def _current(self, run: Run) -> Run | None:
        """The run in today's terms, or None if its level, version or inputs are no longer in the study."""
        level = next((level for level in self.study.fidelities if level.name == run.level), None)
        if (
            not level
            or (level.simulator and level.version != run.version)
            or run.inputs.keys() - self.study.inputs.keys()
        ):
            return None
        for name, spec in self.study.inputs.items():
            if name not in run.inputs and spec.was is None:
                raise KrigflowError(
                    f"inputs.{name}: the runs in {self.store.folder} were made without this input."
                    " Give the value that it had in them, as `was: VALUE`."
                )
        inputs = {name: run.inputs.get(name, spec.was) for name, spec in self.study.inputs.items()}
        fits = all(np.isfinite(as_numbers(column, inputs[column.name])).all() for column in self.study.input_columns)
        return replace(run, inputs=inputs) if fits else None

    def _rerun_mended(self, level: Fidelity) -> dict[str, Run]:
        """A simulator that never worked can be mended freely: the failures of its earlier forms are pending again."""
        if self.select(level.name, status="finished"):
            return {}
        failed = self.select(level.name, status="failed")
        return {
            run.id: run.ended(Outcome()) for run in failed if run.outcome.fingerprint != self.fingerprints[level.name]
        }

    def _answered(self, level: Fidelity) -> dict[str, Run]:
        table, answers = self.tables.get(level.name), {}
        if table is None:
            return {}
        anonymous = ~np.isin(table.ids, [run.id for run in self.runs]) & ~table.blank
        for run in self.select(level.name, status="pending"):
            rows = (table.ids == run.id) & ~table.blank
            if not rows.any():
                gap = np.abs(table.x - self.arrays([run]).x)
                rows = anonymous & ~(gap > self._tolerance(self.arrays([run]).x[0])).any(axis=1)
            if rows.any():
                answers[run.id] = run.ended(Outcome("failed" if table.failed[rows].all() else "finished"))
        return answers

    def _tolerance(self, x: Array) -> Array:
        specs = [(spec, spec.size or 1) for spec in self.study.inputs.values()]
        spans = [np.ptp(spec.bounds) if spec.bounds and spec.scale == "linear" else np.nan for spec, _ in specs]
        ranges = np.repeat(spans, [width for _, width in specs])
        return NEAR * np.where(np.isnan(ranges), np.abs(x), ranges)
