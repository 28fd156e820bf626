"""What an attempt at a run notes in its own folder, so that another process can tell what became of it."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

START, END = ".krigflow/start.json", ".krigflow/end.json"
ROOM = 4096  # bytes that are taken for the ending beforehand, so that it fits on a disk that has filled since


@dataclass(frozen=True)
class Start:
    """What is run. `event` is the number that its outcome is to have among the run's events.

    A process that has a `home` starts there, and stays for the next run. Others start in the run's folder.
    """

    words: list[str]
    home: str | None
    timeout: float | None
    log: str
    results: str
    fingerprint: dict[str, str]
    event: int

    def write(self, folder: Path) -> None:
        (folder / START).parent.mkdir(exist_ok=True)
        (folder / END).write_bytes(b" " * ROOM)
        (folder / START).write_text(json.dumps(asdict(self), indent=1))

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls(**json.loads((folder / START).read_bytes()))


@dataclass(frozen=True)
class Ending:
    """`status` is None after a timeout. `fault` says why the simulator gave no verdict, and `full` is of the disk."""

    status: int | None
    seconds: float
    fault: str = ""
    full: bool = False

    def write(self, folder: Path) -> None:
        with (folder / END).open("r+b") as file:
            file.write(json.dumps(asdict(self)).encode())
            file.flush()
            os.fsync(file.fileno())


def ended(folder: Path, event: int) -> tuple[Start, Ending] | None:
    """The notes of an attempt, if it ran to its end and its outcome is that event."""
    try:
        start, ending = Start.read(folder), Ending(**json.loads((folder / END).read_bytes()))
    except (FileNotFoundError, ValueError):
        return None
    return (start, ending) if start.event == event else None
