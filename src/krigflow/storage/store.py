"""The append-only store of proposals and runs: one JSON file a record, linked into place whole and never changed.

rounds/STAGE.N.json    the runs that a round proposed, or the verdict that ended it
events/ID.N.json       what became of a run; its last event holds
consents/DIGEST.json   simulators that the user declared to be the same
work/ID/N/             the folder of a run's Nth attempt, with its log
copies/                a copy of each record, from which a damaged one is restored
damaged/               records as they were found, before that
"""

import json
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from functools import cache, lru_cache
from itertools import count
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock

from krigflow.errors import KrigflowError
from krigflow.storage.attempts import ended
from krigflow.storage.files import atomically, checksum, digest, writing

log = logging.getLogger(__name__)
FORMAT = 1
PLACE = ("level", "version", "inputs", "stage", "round")  # what an event says of its run
Status = Literal["pending", "finished", "failed", "excluded"]
Fingerprint = dict[str, str]


@dataclass(frozen=True)
class Outcome:
    """What became of a run. A retry is an outcome too: it makes the run pending again.

    `extraction` is a digest of the last try at reading further outputs from the run's folder.
    """

    status: Status = "pending"
    outputs: dict[str, Any] = field(default_factory=dict)
    fingerprint: Fingerprint = field(default_factory=dict)
    seconds: float = 0.0
    message: str = ""
    extraction: str = ""


@dataclass(frozen=True)
class Run:
    """A proposed run. Its id follows from its level, the simulator's version and its exact inputs."""

    id: str
    level: str
    version: str
    inputs: dict[str, Any]
    stage: str = ""
    round: int = 0
    outcome: Outcome = Outcome()

    @classmethod
    def proposed(cls, level: str, version: str, inputs: dict[str, Any]) -> "Run":
        return cls(f"r{digest([level, version, inputs])}", level, version, inputs)

    @property
    def status(self) -> Status:
        return self.outcome.status

    def ended(self, outcome: Outcome) -> "Run":
        return replace(self, outcome=outcome)


@dataclass(frozen=True)
class Store:
    folder: Path

    def runs(self) -> list[Run]:
        """Every run ever proposed, the initial designs first, each with its latest outcome.

        A run whose round is lost is known from its events.
        """
        events = {name: self._latest(name, index) for name, index in dict(self._records("events")).items()}
        outcomes = {name: Outcome(**event["outcome"]) for name, event in events.items() if event}
        runs: dict[str, Run] = {}
        lost = []
        for stage, index in sorted(self._records("rounds"), key=lambda record: record[0] != "design"):
            record = self._read("rounds", stage, index)
            lost += [] if record else [(stage, index)]
            for proposal in record["runs"] if record else []:
                outcome = outcomes.get(proposal["id"], Outcome())
                runs.setdefault(proposal["id"], Run(**proposal, stage=stage, round=index, outcome=outcome))
        strays = {name: event for name, event in events.items() if event and name not in runs}
        for stage, index in lost:
            places = {(event.get("stage"), event.get("round")) for event in strays.values()}
            self._give_up(self._path("rounds", stage, index), rebuilt=(stage, index) in places)
        for name, event in strays.items():
            if event.get("stage"):
                runs[name] = Run(name, **{key: event[key] for key in PLACE}, outcome=outcomes[name])
        return sorted(runs.values(), key=lambda run: (run.stage != "design", run.stage, run.round))

    def rounds(self, stage: str) -> list[dict[str, Any]]:
        records = (self._read("rounds", name, index) for name, index in self._records("rounds") if name == stage)
        return list(filter(None, records))

    def add_round(self, stage: str, runs: list[Run], **notes: Any) -> None:
        proposals = [{key: getattr(run, key) for key in ("id", "level", "version", "inputs")} for run in runs]
        self._append("rounds", stage, {"runs": proposals, **notes})

    def add_outcome(self, run: Run, outcome: Outcome) -> None:
        self._append("events", run.id, {key: getattr(run, key) for key in PLACE} | {"outcome": asdict(outcome)})

    def size(self) -> int:
        """The number of rounds and events, which grows with every change."""
        return len(self._records("rounds")) + len(self._records("events"))

    def events(self, run: Run) -> int:
        return self._next("events", run.id)

    def consents(self) -> list[list[str]]:
        """Pairs of digests: an earlier fingerprint, and a later one that the user said may keep its runs.

        One that is lost is asked for again.
        """
        return [record["pair"] for key in self._records("consents") if (record := self._read("consents", *key))]

    def add_consent(self, earlier: str, later: str) -> None:
        self._append("consents", digest([earlier, later]), {"pair": [earlier, later]})

    def attempt(self, run: Run, number: int) -> Path:
        """The folder of one of a run's attempts, counted from 1."""
        return self.folder / "work" / run.id / str(number)

    def attempts(self, run: Run) -> int:
        return max((int(folder.name) for folder in self._attempts(run.id)), default=0)

    def lock(self, name: str, **options: Any) -> FileLock:
        """A lock that the system frees if its holder dies. A run's is held for as long as someone is making it."""
        (self.folder / "locks").mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / "locks" / name, **options)

    @contextmanager
    def holding(self, run: Run, blocking: bool) -> Iterator[int]:
        """Hold a run's lock, and yield its descriptor. Should this process die, one that was given it holds on."""
        descriptors: list[int] = []
        with writing(self.folder), self.lock(run.id, on_acquired=descriptors.append).acquire(blocking=blocking):
            yield descriptors[-1]

    def _attempts(self, name: str) -> list[Path]:
        return [folder for folder in (self.folder / "work" / name).glob("*") if folder.name.isdecimal()]

    def _records(self, kind: str) -> list[tuple[str, int]]:
        folder = self.folder / kind
        return _keys(frozenset(os.listdir(folder) if folder.is_dir() else []))  # noqa: PTH208

    def _path(self, kind: str, stem: str, index: int) -> Path:
        return self.folder / kind / f"{stem}.{index}.json"

    def _beside(self, place: str, path: Path) -> Path:
        return self.folder / place / path.relative_to(self.folder)

    def _next(self, kind: str, stem: str) -> int:
        if kind == "rounds":
            return 1 + max((index for name, index in self._records(kind) if name == stem), default=-1)
        return next(index for index in count() if not self._path(kind, stem, index).exists())

    def _append(self, kind: str, stem: str, content: dict[str, Any]) -> None:
        stamp = {"format": FORMAT, "time": datetime.now(UTC).isoformat(timespec="seconds")}
        text = json.dumps(stamp | content).encode()
        while True:
            path = self._path(kind, stem, self._next(kind, stem))
            try:
                _write(path, text, overwrite=False)
            except FileExistsError:  # another process took the number first
                if not path.exists():
                    raise
            else:
                return _write(self._beside("copies", path), text)

    def _read(self, kind: str, stem: str, index: int) -> dict[str, Any] | None:
        """A record, restored from its copy if it is damaged. None if both are."""
        if record := _load(f"{self.folder}/{kind}/{stem}.{index}.json"):
            return record
        path = self._path(kind, stem, index)
        if record := _load(str(copy := self._beside("copies", path))):
            with suppress(OSError, KrigflowError):  # a store that cannot be written can still be read
                self._keep_aside(path, "is restored from its copy")
                _write(path, copy.read_bytes())
        return record

    def _latest(self, name: str, index: int) -> dict[str, Any] | None:
        """A run's last event. One that is lost is withdrawn, if an attempt's folder can give it again."""
        if event := self._read("events", name, index):
            return event
        self._give_up(self._path("events", name, index), any(ended(folder, index) for folder in self._attempts(name)))
        return self._latest(name, index - 1) if index else None

    def _give_up(self, path: Path, rebuilt: bool) -> None:
        if not rebuilt:
            mend = "Restore it from a backup, or move it away to have what it recorded done again."
            raise KrigflowError(f"{path}: this record is damaged, and the store has nothing to rebuild it from. {mend}")
        with suppress(FileNotFoundError):  # another process found it too
            self._keep_aside(path, "the runs that were made are read again from their own files")
            path.unlink()

    def _keep_aside(self, path: Path, sequel: str) -> None:
        aside = self._beside("damaged", path).with_suffix(f".{checksum(path)[:12]}")
        _write(aside, path.read_bytes())
        log.warning("%s was damaged. It is kept as %s, and %s.", path, aside, sequel)


def _write(path: Path, content: bytes, overwrite: bool = True) -> None:
    with atomically(path, overwrite=overwrite) as draft:
        draft.write_bytes(content)


@lru_cache(8)
def _keys(names: frozenset[str]) -> list[tuple[str, int]]:
    parts = [name.split(".") for name in names if name.endswith(".json") and name.count(".") == 2]
    return sorted((stem, int(index)) for stem, index, _ in parts if index.isdecimal())


def _load(path: str) -> dict[str, Any] | None:
    try:
        status = os.stat(path)  # noqa: PTH116
        return _parse(path, status.st_mtime_ns, status.st_size)
    except FileNotFoundError:
        return None


@cache
def _parse(path: str, *_stamp: int) -> dict[str, Any] | None:
    try:
        record = json.loads(Path(path).read_bytes())
        newer = record["format"] > FORMAT
    except (ValueError, KeyError, TypeError):
        return None
    if newer:
        raise KrigflowError(f"{path}: written by a newer krigflow. Upgrade to read it.")
    return record
