"""The steps of a training, an artifact each, from which it resumes."""

import logging
import shutil
import time
import uuid
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import h5py

from krigflow.errors import KrigflowError
from krigflow.records import record
from krigflow.storage.artifacts import load, save

log = logging.getLogger(__name__)

DEAR = 300  # seconds of work, from which checkpoints are never deleted


@record
class Checkpoint:
    """What a step gave in so many `seconds`. It holds only `after` the checkpoint that has that `mark`."""

    content: Any
    mark: str
    after: str
    seconds: float


class Surveyed(Exception):
    """A training has come to its first flow, and has no folder for that."""


@dataclass
class Checkpoints:
    """The memory of one training. Steps are `shared` by all flows until the first that makes one, and then its `own`.

    A step that is taken again gets a new mark, so all that followed it are taken again too, even after a kill.
    """

    shared: Path
    own: Path | None
    seed: int
    restored: int = 0
    _mark: str = ""
    _flowing: bool = False

    def __call__(self, name: str, take: Callable[[], Any]) -> Any:
        self._flowing |= name.startswith("flow")
        if not (folder := self.own if self._flowing else self.shared):
            raise Surveyed
        if step := self._stored(path := folder / f"{name}.h5"):
            self.restored += 1
        else:
            start = time.monotonic()
            step = Checkpoint(take(), uuid.uuid4().hex, self._mark, time.monotonic() - start)
            save(path, step, seed=self.seed)
        self._mark = step.mark
        return step.content

    def _stored(self, path: Path) -> Checkpoint | None:
        try:
            step = load(path, Checkpoint) if path.exists() else None
        except KrigflowError:
            log.warning("%s is damaged: that step, and all after it, are taken again.", path)
            return None
        return step if step and step.after == self._mark else None


class Stock(NamedTuple):
    """A folder of checkpoints: how many, the seconds that they took, and their megabytes."""

    folder: Path
    steps: int
    seconds: float
    megabytes: float

    @classmethod
    def of(cls, folder: Path) -> "Stock":
        files = list(folder.glob("*.h5"))
        return cls(folder, len(files), sum(map(_seconds, files)), sum(file.stat().st_size for file in files) / 1e6)

    @property
    def family(self) -> str:
        """The name of its shared folder, which a flow's has before a dash."""
        return self.folder.name.partition("-")[0]

    def __str__(self) -> str:
        return f"{self.steps} steps in {self.folder} ({self.seconds:.0f} s of work, {self.megabytes:.1f} MB)"


def stale(root: Path, current: Collection[Path]) -> list[Stock]:
    return [Stock.of(folder) for folder in sorted(root.glob("*/")) if folder not in current]


def sweep(root: Path, current: Collection[Path], dear: float = DEAR) -> None:
    """Delete the stale checkpoints that are quick to make again. A shared folder and its flows' count as one."""
    stocks = stale(root, current)
    for stock in stocks:
        if sum(other.seconds for other in stocks if other.family == stock.family) >= dear:
            log.info("An earlier training has %s. Delete that folder if you will not go back to it.", stock)
        else:
            shutil.rmtree(stock.folder, ignore_errors=True)


def _seconds(path: Path) -> float:
    with suppress(OSError, KeyError, RuntimeError), h5py.File(path, "r", locking=False) as file:
        return float(file.attrs["seconds"])
    return 0.0
