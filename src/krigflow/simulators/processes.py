"""The two kinds of simulator process, each in a group of its own so that all that it started can be ended."""

import json
import os
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from krigflow.errors import KrigflowError
from krigflow.storage.attempts import Start

GRACE = 5  # seconds for a launcher to end its ranks, which are not in its group


class Process:
    """`announce` is told the id of each group that is started."""

    def __init__(self, announce: Callable[[int], None]) -> None:
        self.announce = announce
        self.child: subprocess.Popen[bytes] | None = None

    def prepare(self, start: Start) -> None:
        """Do what is no part of the run's time."""

    def call(self, start: Start, folder: Path) -> int:
        """Make one run, and return its status. Raises TimeoutExpired, or KrigflowError if it has no verdict."""
        raise NotImplementedError

    def close(self) -> None:
        if child := self.child:
            self.child = None
            with suppress(BrokenPipeError), child:
                try:
                    signal_group(child.pid, signal.SIGTERM)
                    with suppress(subprocess.TimeoutExpired):
                        child.wait(GRACE)
                finally:
                    signal_group(child.pid, signal.SIGKILL)

    def _spawn(self, words: list[str], **options: Any) -> subprocess.Popen[bytes]:
        try:
            self.child = subprocess.Popen(words, process_group=0, **options)
        except OSError as error:
            mend = "Check that it exists, is executable and, if a script, starts with a #! line."
            raise KrigflowError(f"{words[0]}: cannot be started ({error.strerror}). {mend}") from None
        self.announce(self.child.pid)
        return self.child


class Command(Process):
    """A process for each run."""

    def call(self, start: Start, folder: Path) -> int:
        try:
            with (folder / start.log).open("ab") as log:
                child = self._spawn(start.words, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
            return child.wait(start.timeout)
        finally:
            self.close()


class Resident(Process):
    """A worker, which makes run after run until it dies."""

    def prepare(self, start: Start) -> None:
        if self.child and self.child.poll() is None:
            return
        self.close()
        with tempfile.TemporaryFile() as log:
            child = self._spawn(start.words, cwd=start.home, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log)
            assert child.stdout
            if not child.stdout.readline():
                self.close()
                log.seek(0)
                said = log.read().decode(errors="replace").strip().splitlines()[-1:]
                raise KrigflowError("".join(said) or f"The simulator died as it loaded (status {child.returncode}).")

    def call(self, start: Start, folder: Path) -> int:
        child = self.child
        assert child and child.stdin and child.stdout
        with suppress(BrokenPipeError):
            child.stdin.write(json.dumps(str(folder)).encode() + b"\n")
            child.stdin.flush()
        began = time.monotonic()
        # A crash does not close the pipe while processes that the function forked still hold it.
        while not (ready := select.select([child.stdout], [], [], 0.05)[0]) and child.poll() is None:
            if start.timeout and time.monotonic() - began > start.timeout:
                self.close()
                raise subprocess.TimeoutExpired("", start.timeout)
        if ready and (line := child.stdout.readline()):
            if isinstance(reply := json.loads(line), str):
                raise KrigflowError(reply)
            return reply
        status = child.wait()
        self.close()
        return status or 1


def signal_group(group: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)
