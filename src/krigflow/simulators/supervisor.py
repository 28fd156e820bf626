"""A small process between a job and its simulator, which sees a run through even if the job is killed.

It shares the run's lock, enforces the timeout and notes the ending in the attempt's folder. The job sends it that
folder's path and the lock over a socket, and gets back JSON lines: the id of any group started, and then the ending.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from krigflow.errors import KrigflowError
from krigflow.simulators.processes import Command, Process, Resident, signal_group
from krigflow.storage.attempts import Ending, Start
from krigflow.storage.files import NO_ROOM

PROBE = 2**18  # bytes; a disk that cannot take this many is full


def entry(module: str) -> list[str]:
    """Python's arguments to call the `main` of one of our modules. A job's environment need not have the package."""
    find = "import sys; sys.path.insert(0, sys.argv.pop(1)); import krigflow; del sys.path[0]"
    return ["-P", "-c", f"{find}; from {module} import main; main()", str(Path(__file__).parents[2])]


class Supervisor:
    """The job's end of the socket. The process is started when it is first needed."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self.environment = environment
        self.child: subprocess.Popen[bytes] | None = None

    def call(self, folder: Path, lock: int | None) -> Ending:
        """Make the attempt that is noted in a folder."""
        if not self.child or self.child.poll() is not None:
            self._start()
        group = None
        try:
            with suppress(ConnectionError), self.channel.makefile("rb") as replies:
                socket.send_fds(self.channel, [bytes(folder)], [] if lock is None else [lock])
                for reply in map(json.loads, replies):
                    if isinstance(reply, dict):
                        return Ending(**reply)
                    group = reply
        except BaseException:
            self.close()
            raise
        if group:
            signal_group(group, signal.SIGKILL)
        self.close()
        return Ending(-signal.SIGKILL, 0.0)

    def close(self) -> None:
        """End the simulator and all that it started."""
        if self.child:
            self.child.terminate()
            self.channel.close()
            self.child.wait()
            self.child = None

    def _start(self) -> None:
        self.close()
        self.channel, theirs = socket.socketpair()
        words = [sys.executable, "-S", *entry(__name__)]
        with theirs:
            self.child = subprocess.Popen(words, env=self.environment, stdin=theirs.fileno(), process_group=0)


def _see_through(process: Process, start: Start, folder: Path) -> Ending:
    status, fault, began = None, "", time.monotonic()
    try:
        process.prepare(start)
        began = time.monotonic()
        status = process.call(start, folder)
    except subprocess.TimeoutExpired:
        pass
    except KrigflowError as error:
        fault = str(error)
    except OSError as error:
        fault = f"{folder}: the run could not be made ({error}). Mend that, and run again."
    ending = Ending(status, round(time.monotonic() - began, 4), fault, _is_full(folder))
    with suppress(OSError), (folder / start.results).open("rb") as results:
        os.fsync(results.fileno())
    with suppress(OSError):  # a job that lives needs no note
        ending.write(folder)
    return ending


def _is_full(folder: Path) -> bool:
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(os.urandom(PROBE))
    except OSError as error:
        return error.errno in NO_ROOM
    return False


def _leave(number: int, _: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a scheduler and the job may both send one
    sys.exit(128 + number)


def main() -> None:
    channel = socket.socket(fileno=0)

    def tell(reply: object) -> None:
        with suppress(ConnectionError):
            channel.sendall(json.dumps(reply).encode() + b"\n")

    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _leave)
    command, resident = Command(tell), Resident(tell)
    try:
        while (request := socket.recv_fds(channel, 2**16, 1))[0]:
            folder = Path(os.fsdecode(request[0]))
            start = Start.read(folder)
            if start.home and resident.child:
                tell(resident.child.pid)
            tell(asdict(_see_through(resident if start.home else command, start, folder)))
            for lock in request[1]:
                os.close(lock)
    except ConnectionError:  # the job died before it read the last reply
        pass
    finally:
        command.close()
        resident.close()
