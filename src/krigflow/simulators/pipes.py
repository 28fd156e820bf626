"""An integrand served by a long-lived process, over its standard input and output. See docs/integrands.md."""

import os
import re
import select
import signal
import struct
import subprocess
import tempfile
import time
import weakref
from contextlib import suppress
from pathlib import Path
from typing import NoReturn, Self

import numpy as np

from krigflow.errors import KrigflowError
from krigflow.records import Array
from krigflow.simulators.processes import Process
from krigflow.simulators.words import arguments

MARK, VERSION = b"krigflow", 1
GREETING = struct.Struct("=8s3q")  # the mark, the version, the dimension, the legs
PER_LEG = 7  # id, colour, anticolour, E, px, py, pz
PROTOCOL = "Follow the protocol in docs/integrands.md, and print only to standard error."


class Piped:
    """The integrand that `command` serves, run in `folder` and started on first use.

    `timeout` is the most seconds for the greeting, and for each batch. Leaving a `with` block ends the process and its
    children, as does any fault. A later call starts another.
    """

    def __init__(self, command: str, folder: Path | str = ".", *, timeout: float | None = None) -> None:
        self._server = Server(command, Path(folder).absolute(), timeout)
        weakref.finalize(self, self._server.close)

    @property
    def dimension(self) -> int:
        """The number of axes, as the process states it."""
        return self._server.start().dimension

    def __call__(self, x: Array) -> dict[str, Array]:
        """At points (n, d): "value", and from a process with legs "scale", "ids", "colours" and "momenta" too."""
        rows = self._server.start().answer(np.asarray(x, float))
        if not self._server.legs:
            return {"value": rows[:, 0]}
        legs = rows[:, 2:].reshape(len(rows), self._server.legs, PER_LEG)
        tags = np.nan_to_num(legs[..., :3], posinf=0, neginf=0).clip(-(2**31), 2**31).astype(int)
        event = {"scale": rows[:, 1], "ids": tags[..., 0], "colours": tags[..., 1:], "momenta": legs[..., 3:]}
        return {"value": rows[:, 0], **event}

    def close(self) -> None:
        """Close the process's input, give it a second to tidy up, and end whatever is left."""
        if (child := self._server.child) and child.stdin:
            child.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                child.wait(1)
        self._server.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Server(Process):
    """The process, and the bytes that pass to and from it."""

    def __init__(self, command: str, folder: Path, timeout: float | None) -> None:
        super().__init__(lambda group: None)
        self.command, self.folder, self.timeout = command, folder, timeout

    def start(self) -> Self:
        if self.child:
            return self
        words = self._words()
        self.log = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            self._spawn(words, cwd=self.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self.log)
            greeting = self._exchange(b"", GREETING.size, "its greeting", MARK)
            _, version, self.dimension, self.legs = GREETING.unpack(greeting)
            if version != VERSION:
                self._fail(f"speaks version {version} of the protocol, not {VERSION}", PROTOCOL)
            if not (0 < self.dimension < 2**20 and 0 <= self.legs < 2**10):
                self._fail(f"states {self.dimension} dimensions and {self.legs} legs", PROTOCOL)
        except BaseException:
            self.close()
            self.log.close()
            raise
        return self

    def answer(self, x: Array) -> Array:
        """A row of the reply for each point."""
        width = 2 + PER_LEG * self.legs if self.legs else 1
        try:
            if x.shape[1:] != (self.dimension,):
                cause = f"has {self.dimension} dimensions, but is given points of shape {x.shape}"
                self._fail(cause, f"Declare {self.dimension} axes.")
            if not len(x):
                return np.empty((0, width))
            request = struct.pack("=q", len(x)) + x.tobytes()
            reply = self._exchange(request, 8 * len(x) * width + len(MARK), f"its reply to {len(x)} points")
            if not reply.endswith(MARK):
                self._fail(f"wrote something other than {width} numbers a point on standard output", PROTOCOL, reply)
        except BaseException:  # an interrupted exchange leaves half a batch in the pipes
            self.close()
            raise
        return np.frombuffer(reply, count=len(x) * width).reshape(-1, width)

    def close(self) -> None:
        if self.child:
            super().close()
            self.log.close()

    def _words(self) -> list[str]:
        if not self.folder.is_dir():
            raise KrigflowError(f'{self.folder}: no such folder, so "{self.command}" cannot run in it. Mend the path.')
        try:
            words = arguments(self.command, {}, {"study": self.folder})
        except ValueError as error:
            raise KrigflowError(f"{self.command}: cannot be split into words ({error}). Mend its quotes.") from None
        if not words:
            raise KrigflowError("The integrand's command is empty. Give a program and its arguments.")
        return words

    def _exchange(self, request: bytes, size: int, awaited: str, opening: bytes = b"") -> bytearray:
        """Write and read at once, since the process may answer the first point before it reads the last."""
        child = self.child
        assert child and child.stdin and child.stdout
        sink, source = child.stdin.fileno(), child.stdout.fileno()
        os.set_blocking(sink, False)
        unsent, reply, began = memoryview(request), bytearray(), time.monotonic()
        while len(reply) < size:
            dead = child.poll() is not None  # its children may hold the pipe open
            readable, writable, _ = select.select([source], [sink] if unsent else [], [], 0.05)
            if writable:
                try:
                    unsent = unsent[os.write(sink, unsent) :]
                except BrokenPipeError:
                    unsent = unsent[:0]
            chunk = os.read(source, min(size - len(reply), 2**20)) if readable else b""
            reply += chunk
            if not opening.startswith(reply[: len(opening)]):
                reply += os.read(source, 200) if select.select([source], [], [], 0.05)[0] else b""
                self._fail(f"wrote something other than {awaited} on standard output", PROTOCOL, reply)
            if not chunk and (readable or dead):
                self._fail(f"{_fate(child)} before {awaited}", "Mend the program, or its arguments.", reply)
            if reply.endswith(MARK) and len(MARK) < len(reply) < size and request:
                cause = f"ended {awaited} after {len(reply)} bytes, not {size}"
                self._fail(cause, "Write each number as a float64, as docs/integrands.md says.")
            if self.timeout and len(reply) < size and time.monotonic() - began > self.timeout:
                cause = f"wrote {len(reply)} of the {size} bytes awaited for {awaited} in {self.timeout:g} s"
                self._fail(cause, "Check that it flushes its output, or raise the timeout.", reply)
        return reply

    def _fail(self, cause: str, mend: str, output: bytes | bytearray = b"") -> NoReturn:
        """Raise, with any text among the output and the end of standard error."""
        text = re.search(
            rb"\A[ -~]{2,200}(?=\r?\n)|[ -~]{10,200}(?=\r?\n)|[ -~]{20,200}", output[: 2**20].replace(MARK, b"\0")
        )
        printed = f' Its output has "{text[0].decode()}".' if text else ""
        end = os.fstat(self.log.fileno()).st_size
        said = os.pread(self.log.fileno(), 2000, max(end - 2000, 0)).decode(errors="replace").strip().splitlines()
        tail = "\n  ".join(["\nIts standard error ends:", *said[-10:]]) if said else ""
        raise KrigflowError(f'The integrand "{self.command}" {cause}.{printed} {mend}{tail}')


def _fate(child: subprocess.Popen[bytes]) -> str:
    try:
        status = child.wait(1)
    except subprocess.TimeoutExpired:
        return "closed its standard output"
    return f"ended with status {status}" if status >= 0 else f"was killed ({signal.strsignal(-status)})"
