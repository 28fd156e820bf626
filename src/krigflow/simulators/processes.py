"""The two ways to call a simulator. Each reads a run's parameters.json and returns an exit status."""

import json
import os
import select
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from krigflow.errors import KrigflowError
from krigflow.simulators.fingerprint import named_file
from krigflow.study.levels import Simulator
from krigflow.study.values import within


class Process:
    """A simulator's process, in a group of its own so that a timeout ends all that it started."""

    def __init__(self, simulator: Simulator, study_folder: Path, vectors: list[str]) -> None:
        self.simulator, self.study_folder, self.vectors = simulator, study_folder, vectors
        self.child: subprocess.Popen[bytes] | None = None

    def call(self, folder: Path) -> int:
        """Make one run in its folder. Raises TimeoutExpired, or KrigflowError if the simulator cannot start."""
        raise NotImplementedError

    def close(self) -> None:
        if self.child:
            with suppress(ProcessLookupError, BrokenPipeError), self.child:
                os.killpg(self.child.pid, signal.SIGKILL)
            self.child = None


class Command(Process):
    def call(self, folder: Path) -> int:
        words = [self._filled(word, folder) for word in shlex.split(self.simulator.command or "")]
        with (folder / "log.txt").open("ab") as log:
            try:
                self.child = subprocess.Popen(
                    words, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log, process_group=0
                )
            except OSError as error:
                mend = "Check that it exists, is executable and, if a script, starts with a #! line."
                raise KrigflowError(f"{words[0]}: cannot be started ({error.strerror}). {mend}") from None
        try:
            return self.child.wait(self.simulator.timeout)
        finally:
            self.close()

    def _filled(self, word: str, folder: Path) -> str:
        if path := named_file(word, self.study_folder):
            option, equals, _ = word.rpartition("=") if word.startswith("-") else ("", "", "")
            return f"{option}{equals}{path}"
        places = {"parameters": folder / "parameters.json", "results": folder / "results.json"}
        for name, place in (places | {"study": self.study_folder}).items():
            word = word.replace(f"{{{name}}}", str(place))
        return word


class Function(Process):
    def call(self, folder: Path) -> int:
        if self.child and self.child.poll() is not None:
            self.close()
        child = self.child or self._start()
        assert child.stdin and child.stdout
        with suppress(BrokenPipeError):
            child.stdin.write(json.dumps([str(folder), self.vectors]).encode() + b"\n")
            child.stdin.flush()
        start, timeout = time.monotonic(), self.simulator.timeout
        # A crash does not close the pipe while processes that the function forked still hold it.
        while not (ready := select.select([child.stdout], [], [], 0.05)[0]) and child.poll() is None:
            if timeout and time.monotonic() - start > timeout:
                self.close()
                raise subprocess.TimeoutExpired("", timeout)
        if ready and (reply := child.stdout.readline()):
            return int(reply)
        status = child.wait()
        self.close()
        return status or 1

    def _start(self) -> subprocess.Popen[bytes]:
        file, _, function = (self.simulator.python or "").rpartition(":")
        path = within(self.study_folder, file)
        words = [sys.executable, "-u", "-P", str(Path(__file__).with_name("worker.py")), str(path), function]
        with tempfile.TemporaryFile() as log:
            self.child = child = subprocess.Popen(
                words, cwd=self.study_folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, process_group=0
            )
            assert child.stdout
            if not child.stdout.readline():
                self.close()
                log.seek(0)
                cause = "".join(log.read().decode(errors="replace").strip().splitlines()[-1:])
                raise KrigflowError(f'{path}: cannot load "{function}" ({cause}). Mend the file, or the name.')
        return child
