"""The name of every file under results/STUDY."""

import re
from dataclasses import dataclass
from pathlib import Path

from krigflow.study.model import Study


def slug(name: str) -> str:
    """A user's name as a file name that no other name shares. Slurm would expand a % in its log's path."""
    return re.sub(r"[^\w+-]", lambda match: f"~{ord(match[0]):02X}", name)


@dataclass(frozen=True)
class Results:
    study: Study

    def __truediv__(self, name: str) -> str:
        return f"results/{self.study.name}/{name}"

    def path(self, name: str) -> Path:
        return Path(self / name)

    def runs(self, level: str) -> str:
        return self / f"ingest/{slug(level)}.h5"

    def latent(self, name: str) -> str:
        return self / f"reduce/{slug(name)}.h5"

    def level(self, level: str) -> str:
        return self / f"surrogate/levels/{slug(level)}.h5"
