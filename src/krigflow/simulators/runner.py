"""One run of a level's simulator, from its inputs to its outcome."""

import json
import os
import shutil
import signal
import sys
import threading
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from krigflow.errors import KrigflowError
from krigflow.simulators.cases import prune, sources, stage
from krigflow.simulators.fingerprint import differences, fingerprint_of
from krigflow.simulators.launching import UNSTARTED, environment, with_modules, wrapped
from krigflow.simulators.outputs import read_outputs
from krigflow.simulators.supervisor import Supervisor, entry
from krigflow.simulators.words import arguments
from krigflow.storage.attempts import Ending, Start, ended
from krigflow.storage.files import NO_ROOM, writing
from krigflow.storage.layouts import Layout
from krigflow.storage.results import is_text
from krigflow.storage.store import Outcome
from krigflow.study.levels import Fidelity
from krigflow.study.model import Study
from krigflow.study.simulators import LOG, NOTES, PARAMETERS
from krigflow.study.values import within

EXTRACT_LOG = "extract.txt"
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
        self.fingerprint = fingerprint_of(study, level)
        self.layout = Layout.of(study, level.name)
        self.supervisor = Supervisor(environment(level.resources))

    def __enter__(self) -> Self:
        """A signal that ends the job does not reach the simulator's group, so it is made to leave the block."""
        main = threading.current_thread() is threading.main_thread()
        self.caught = [n for n in (signal.SIGHUP, signal.SIGTERM) if main and signal.getsignal(n) == signal.SIG_DFL]
        for number in self.caught:
            signal.signal(number, lambda number, _: sys.exit(128 + number))
        return self

    def __exit__(self, *_: object) -> None:
        self.supervisor.close()
        for number in self.caught:
            signal.signal(number, signal.SIG_DFL)

    def run(self, inputs: dict[str, Any], folder: Path, lock: int | None = None, event: int = 0) -> Outcome:
        """Run in a new folder. An interrupted run has no outcome, and raises.

        If this process is killed the run goes on, holding the `lock`, and `harvest` gives its outcome as that `event`.
        """
        if changed := differences(self.fingerprint, fingerprint_of(self.study, self.level)):
            raise KrigflowError(f'The simulator of "{self.level.name}" changed while in use: {changed}. Run again.')
        simulator, values, folder = self.simulator, self.level.values(inputs), folder.absolute()
        with writing(folder):
            folder.mkdir(parents=True)
            (folder / NOTES).mkdir()
            (folder / PARAMETERS).write_text(json.dumps(values, indent=1))
            stage(simulator, values, folder)
            if simulator.command:
                words = self._words(simulator.command, inputs, folder, simulator.results, set(sources(simulator)))
                words, home = wrapped(words, self.level.resources, self.study, folder, simulator.case), None
            else:
                words, home = self._worker(), str(self.study.folder)
            start = Start(words, home, simulator.timeout, LOG, simulator.results, self.fingerprint, event)
            start.write(folder)
        return self._collect(folder, start, self.supervisor.call(folder, lock))

    def harvest(self, folder: Path, event: int) -> Outcome | None:
        """The outcome of an attempt that ended after its job did, if it has one."""
        if notes := ended(folder, event):
            with suppress(KrigflowError):
                return self._collect(folder, *notes)
        return None

    def extract(self, inputs: dict[str, Any], has: Collection[str], kept: Path, folder: Path, lock: int) -> Outcome:
        """The outputs that `extract` adds to those that a run has. It works in a copy of the kept folder, briefly."""
        assert self.simulator.extract
        if not kept.is_dir():
            return Outcome("failed", message=f"its folder, {kept.parent}, is gone")
        results = f"{NOTES}/extracted{Path(self.simulator.results).suffix}"
        shutil.rmtree(folder := folder.absolute(), ignore_errors=True)  # the copy of a try that was killed
        with writing(folder):
            shutil.copytree(kept, folder, symlinks=True)
            (folder / NOTES).mkdir(exist_ok=True)
            local = {str(path.relative_to(folder)) for path in folder.rglob("*")}
            words = self._words(self.simulator.extract, inputs, folder, results, local)
            serial = self.level.resources.model_copy(update={"tasks": 1, "launcher": None})
            words = wrapped(words, serial, self.study, folder, self.simulator.case)
            start = Start(words, None, self.simulator.timeout, EXTRACT_LOG, results, {}, 0)
            start.write(folder)
        try:
            return self._judge(folder, start, self.supervisor.call(folder, lock), has)
        finally:
            prune(folder, [NOTES, EXTRACT_LOG])

    def _words(self, line: str, inputs: dict[str, Any], folder: Path, results: str, local: set[str]) -> list[str]:
        """`local` has the names in the folder, which a word means rather than any file beside the study."""
        places = {"parameters": folder / PARAMETERS, "results": folder / results, "study": self.study.folder}
        if "{results}" in line:
            places["results"].parent.mkdir(parents=True, exist_ok=True)
        return arguments(line, self.level.values(inputs), places, {*local, self.simulator.results})

    def _worker(self) -> list[str]:
        inputs = [column for column in self.study.input_columns if column.name not in self.level.lacks]
        if server := self.simulator.umbridge:
            bridge = server.model_dump() | {
                "config": self.simulator.constants,
                "inputs": {column.name: column.width for column in inputs},
                "outputs": {column.name: column.width for column in self.layout.given(self.level.lacks)},
            }
            return [sys.executable, "-u", *entry("krigflow.simulators.bridge"), json.dumps(bridge)]
        file, _, function = (self.simulator.python or "").rpartition(":")
        worker, path = Path(__file__).with_name("worker.py"), within(self.study.folder, file)
        words = [sys.executable, "-u", "-P", str(worker), str(path), function, *(c.name for c in inputs if c.size)]
        return with_modules(words, self.level.resources)

    def _collect(self, folder: Path, start: Start, ending: Ending) -> Outcome:
        outcome = self._judge(folder, start, ending)
        if self.simulator.keep is not None and not outcome.message:
            with suppress(OSError):  # a file that cannot be deleted must not cost the run
                prune(folder, [*self.simulator.keep, LOG, PARAMETERS, NOTES, start.results])
        return outcome

    def _judge(self, folder: Path, start: Start, ending: Ending, has: Collection[str] = ()) -> Outcome:
        """The simulator's verdict. Raises if it gave none."""
        if ending.fault:
            raise KrigflowError(ending.fault)
        if ending.status in INTERRUPTIONS:
            mend = "Run again to retry it; if it ran out of memory, raise the level's `mem_mb`."
            raise KrigflowError(f"{folder}: the run was killed from outside (status {ending.status}). {mend}")
        results, outcome = folder / start.results, Outcome("failed", {}, start.fingerprint, ending.seconds)
        if ending.status is None:
            outcome = replace(outcome, message=f"it passed its timeout of {start.timeout:g} s")
        elif ending.status:
            cause = f" ({signal.strsignal(-ending.status)})" if ending.status < 0 else ""
            outcome = replace(outcome, message=f"it ended with status {ending.status}{cause}")
        else:
            outputs, message = read_outputs(results, self.layout, [*self.level.lacks, *has])
            outcome = replace(outcome, status="finished" if outputs else "failed", outputs=outputs, message=message)
        if _lacked_room(outcome, ending, results, folder / start.log):
            raise KrigflowError(f"{folder}: the disk or the quota filled during the run. Free some, and run again.")
        if (folder / UNSTARTED).exists() and outcome.status == "failed":
            cause = explain_failure(outcome, folder, start.log)
            mend = "Check the level's `modules`, `launcher` and `container`, and run again."
            raise KrigflowError(f'The simulator of "{self.level.name}" was never started: {cause}\n{mend}')
        return outcome


def _lacked_room(outcome: Outcome, ending: Ending, results: Path, log: Path) -> bool:
    """Text that was cut short can still be read, as a wrong number, so on a full disk it must end its last line."""
    if not outcome.message:
        return ending.full and is_text(results) and not results.read_bytes().endswith(b"\n")
    return ending.full or any(os.strerror(code) in line for line in _tail(log) for code in NO_ROOM)


def _tail(log: Path) -> list[str]:
    if not log.is_file():
        return []
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - 2**14, 0))
        return file.read().decode(errors="replace").strip().splitlines()


def explain_failure(outcome: Outcome, folder: Path, log: str = LOG) -> str:
    """Why a run failed, with the end of its log."""
    tail = _tail(folder / log)[-8:]
    return "\n    ".join([f"{outcome.message}.{f' The end of {folder / log}:' * bool(tail)}", *tail])
