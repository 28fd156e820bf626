"""The append-only store of proposals and runs: one JSON file a record, linked into place whole and never changed.

rounds/STAGE.N.json    the runs that a round proposed, or the verdict that ended it
events/ID.N.json       what became of a run; its last event holds
consents/DIGEST.json   simulators that the user declared to be the same
work/ID/N/             the folder of a run's Nth attempt, with its log
"""

import json
import os
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock

from krigflow.errors import KrigflowError
from krigflow.storage.files import atomically, digest

FORMAT = 1
Status = Literal["pending", "finished", "failed", "excluded"]
Fingerprint = dict[str, str]


@dataclass(frozen=True)
class Outcome:
    """What became of a run. A retry is an outcome too: it makes the run pending again."""

    status: Status = "pending"
    outputs: dict[str, Any] = field(default_factory=dict)
    fingerprint: Fingerprint = field(default_factory=dict)
    seconds: float = 0.0
    message: str = ""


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
        """Every run ever proposed, the initial designs first, each with its latest outcome."""
        latest = {name: path for name, _, path in self._records("events")}
        runs: dict[str, Run] = {}
        for stage, index, path in sorted(self._records("rounds"), key=lambda record: record[0] != "design"):
            for proposal in _read(path)["runs"]:
                event = latest.get(proposal["id"])
                outcome = Outcome(**_read(event)["outcome"]) if event else Outcome()
                runs.setdefault(proposal["id"], Run(**proposal, stage=stage, round=index, outcome=outcome))
        return list(runs.values())

    def rounds(self, stage: str) -> list[dict[str, Any]]:
        return [_read(path) for name, _, path in self._records("rounds") if name == stage]

    def add_round(self, stage: str, runs: list[Run], **notes: Any) -> None:
        proposals = [{key: getattr(run, key) for key in ("id", "level", "version", "inputs")} for run in runs]
        self._append("rounds", stage, {"runs": proposals, **notes})

    def add_outcome(self, run: Run, outcome: Outcome) -> None:
        self._append("events", run.id, {"level": run.level, "inputs": run.inputs, "outcome": asdict(outcome)})

    def size(self) -> int:
        """The number of rounds and events, which grows with every change."""
        return len(self._records("rounds")) + len(self._records("events"))

    def events(self, run: Run) -> int:
        return self._next("events", run.id)

    def consents(self) -> list[list[str]]:
        """Pairs of digests: an earlier fingerprint, and a later one that the user said may keep its runs."""
        return [_read(path)["pair"] for _, _, path in self._records("consents")]

    def add_consent(self, earlier: str, later: str) -> None:
        self._append("consents", digest([earlier, later]), {"pair": [earlier, later]})

    def attempt(self, run: Run, number: int) -> Path:
        """The folder of one of a run's attempts, counted from 1."""
        return self.folder / "work" / run.id / str(number)

    def attempts(self, run: Run) -> int:
        return next(number for number in count() if not self.attempt(run, number + 1).exists())

    def lock(self, name: str) -> FileLock:
        """A lock that the system frees if its holder dies."""
        (self.folder / "locks").mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / "locks" / name)

    def _records(self, kind: str) -> list[tuple[str, int, Path]]:
        folder = self.folder / kind
        names = os.listdir(folder) if folder.is_dir() else []  # noqa: PTH208
        parts = [(name, name.split(".")) for name in names if name.endswith(".json") and name.count(".") == 2]
        return sorted((stem, int(index), folder / name) for name, (stem, index, _) in parts if index.isdigit())

    def _next(self, kind: str, stem: str) -> int:
        if kind == "rounds":
            return 1 + max((index for name, index, _ in self._records(kind) if name == stem), default=-1)
        index = 0
        while (self.folder / kind / f"{stem}.{index}.json").exists():
            index += 1
        return index

    def _append(self, kind: str, stem: str, content: dict[str, Any]) -> None:
        stamp = {"format": FORMAT, "time": datetime.now(UTC).isoformat(timespec="seconds")}
        with atomically(self.folder / kind / f"{stem}.{self._next(kind, stem)}.json", overwrite=False) as draft:
            draft.write_text(json.dumps(stamp | content))


def _read(path: Path) -> dict[str, Any]:
    return _parse(path, path.stat().st_mtime_ns)


@cache
def _parse(path: Path, _stamp: int) -> dict[str, Any]:
    try:
        record = json.loads(path.read_bytes())
        newer = record["format"] > FORMAT
    except (ValueError, KeyError, TypeError):
        mend = "Restore it from a backup, or move it away to have what it recorded done again."
        raise KrigflowError(f"{path}: this record is damaged. {mend}") from None
    if newer:
        raise KrigflowError(f"{path}: written by a newer krigflow. Upgrade to read it.")
    return record
