"""One run of a level's simulator, from its inputs to its outcome."""

import json
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any, Self

import numpy as np

from krigflow.errors import KrigflowError
from krigflow.simulators.fingerprint import differences, fingerprint
from krigflow.simulators.processes import Command, Function
from krigflow.storage.layouts import Layout
from krigflow.storage.store import Outcome
from krigflow.study.levels import Fidelity
from krigflow.study.model import Study
from krigflow.study.space import Column

# Signals sent from outside, and the statuses by which a shell reports them. They say nothing about the inputs.
INTERRUPTIONS = {
    status
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM)
    for status in (-number, 128 + number)
}


class Runner:
    """Makes runs of one level, for as long as its simulator stays the same. Use it in a `with` block."""

    def __init__(self, study: Study, level: Fidelity) -> None:
        assert level.simulator
        self.study, self.level, self.simulator = study, level, level.simulator
        self.fingerprint = fingerprint(self.simulator, study.folder)
        self.layout = Layout.of(study, level.name)
        vectors = [name for name in study.vectors if name not in level.lacks]
        self.process = (Function if self.simulator.python else Command)(self.simulator, study.folder, vectors)

    def __enter__(self) -> Self:
        """A signal that ends the job does not reach the simulator's group, so it is made to leave the block."""
        main = threading.current_thread() is threading.main_thread()
        self.caught = [n for n in (signal.SIGHUP, signal.SIGTERM) if main and signal.getsignal(n) == signal.SIG_DFL]
        for number in self.caught:
            signal.signal(number, lambda number, _: sys.exit(128 + number))
        return self

    def __exit__(self, *_: object) -> None:
        self.process.close()
        for number in self.caught:
            signal.signal(number, signal.SIG_DFL)

    def run(self, inputs: dict[str, Any], folder: Path) -> Outcome:
        """Run in a new folder. An interrupted run has no outcome, and raises."""
        if changed := differences(self.fingerprint, fingerprint(self.simulator, self.study.folder)):
            raise KrigflowError(f'The simulator of "{self.level.name}" changed while in use: {changed}. Run again.')
        folder.mkdir(parents=True)
        given = {name: value for name, value in inputs.items() if name not in self.level.lacks}
        (folder / "parameters.json").write_text(json.dumps(given | self.simulator.constants, indent=1))
        start = time.monotonic()
        try:
            status = self.process.call(folder.absolute())
            if status in INTERRUPTIONS:
                mend = "Run again to retry it; if it ran out of memory, raise the level's `mem_mb`."
                raise KrigflowError(f"{folder}: the run was killed from outside (status {status}). {mend}")
            outputs, message = ({}, f"it ended with status {status}") if status else self._read(folder / "results.json")
        except subprocess.TimeoutExpired:
            outputs, message = {}, f"it passed its timeout of {self.simulator.timeout:g} s"
        seconds = round(time.monotonic() - start, 4)
        return Outcome("finished" if outputs else "failed", outputs, self.fingerprint, seconds, message)

    def _read(self, path: Path) -> tuple[dict[str, Any], str]:
        """The outputs that are usable, and what is wrong with the others. One of the wrong size is kept too."""
        columns = [column for column in self.layout.outputs if column.name not in self.level.lacks]
        try:
            results = json.loads(path.read_bytes())
        except FileNotFoundError:
            return {}, "it wrote no {results} file"
        except (OSError, ValueError):
            results = None
        if not isinstance(results, dict):
            return {}, f"its results are not a dict (a JSON object) with the keys {', '.join(c.name for c in columns)}"
        faults = {column.name: _fault(results, column) for column in columns}
        for name, noise in self.layout.noises.items():
            if noise.name in results and faults.get(name) == "":
                faults[name] = _fault(results, noise)
        outputs = {name: np.array(results[name], float).squeeze().tolist() for name in faults if not faults[name]}
        resized = {c.name: results[c.name] for c in columns if faults[c.name].startswith(f'"{c.name}" has shape')}
        declared = self.study.inputs.keys() | self.study.outputs.keys()
        extras = {name: value for name, value in results.items() if name not in declared}
        return outputs and outputs | resized | extras, "; ".join(filter(None, faults.values()))


def _fault(results: dict[str, Any], column: Column) -> str:
    if column.name not in results:
        return f'it gave no "{column.name}", only: {", ".join(results)}'
    try:
        values = np.array(results[column.name], float).squeeze()
    except (TypeError, ValueError, OverflowError):
        return f'"{column.name}" is not numeric'
    if values.size != column.width or values.ndim > 1:
        return f'"{column.name}" has shape {values.shape}, where the study declares {column.width} values'
    return "" if np.isfinite(values).all() else f'"{column.name}" is not finite'


def explain_failure(outcome: Outcome, folder: Path) -> str:
    """Why a run failed, with the end of its log."""
    log = folder / "log.txt"
    tail = log.read_text(errors="replace").strip().splitlines()[-8:] if log.exists() else []
    return "\n    ".join([f"{outcome.message}.{f' The end of {log}:' * bool(tail)}", *tail])
