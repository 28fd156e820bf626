"""What every script does around its own work: read the study, log, and end on a message if the user must act."""

import gc
import logging
import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from krigflow.errors import KrigflowError
from krigflow.neural import hardware
from krigflow.storage.files import atomically
from krigflow.storage.tables import as_csv
from krigflow.study.files import validate
from krigflow.study.levels import Fidelity
from krigflow.study.model import Study
from krigflow.workflow import gpus
from krigflow.workflow.ranks import prepare_ranks
from krigflow.workflow.results import Results, slug

if TYPE_CHECKING:
    from krigflow.latent.space import LatentSpace
    from krigflow.study.space import Space

log = logging.getLogger("krigflow")
T = TypeVar("T")


@dataclass(frozen=True)
class Job:
    snakemake: Any
    study: Study

    @property
    def results(self) -> Results:
        return Results(self.study)

    @property
    def level(self) -> Fidelity:
        """The level that the job's wildcard names."""
        return next(level for level in self.study.fidelities if slug(level.name) == self.snakemake.wildcards.level)

    @property
    def index(self) -> int:
        """The shard or candidate that the job's wildcard names."""
        return int(self.snakemake.wildcards.number)

    def load(self, name: str, kind: type[T]) -> T:
        from krigflow.storage.artifacts import load

        return load(self.snakemake.input[name], kind)

    def save(self, content: object, name: str = "artifact", files: Sequence[Path] = ()) -> None:
        """Write an artifact, with the checksums of the job's inputs and of the user's files that it read."""
        from krigflow.storage.artifacts import save

        save(self.snakemake.output[name], content, seed=self.study.seed, sources=[*self.snakemake.input, *files])

    def write(self, name: str, content: str | Mapping[str, Sequence[Any]]) -> None:
        """Write text, or columns as CSV."""
        with atomically(Path(self.snakemake.output[name])) as draft:
            draft.write_text(content if isinstance(content, str) else as_csv(content), encoding="utf-8")

    def latents(self, names: Sequence[str]) -> dict[str, "LatentSpace"]:
        from krigflow.latent.space import LatentSpace
        from krigflow.storage.artifacts import load

        return {name: load(self.results.latent(name), LatentSpace) for name in names}

    def space(self) -> "Space":
        from krigflow.storage.readings import space_of

        return space_of(self.study, self.latents(self.study.vectors))


@contextmanager
def running(snakemake: Any) -> Iterator[Job]:
    """Take the job's hardware. Messages go to its log and to the terminal, a fault of ours with its traceback."""
    gc.freeze()  # or each collection, and the exit, would walk every imported module
    show_progress()
    log.addHandler(logging.FileHandler(snakemake.log[0], mode="w", encoding="utf-8"))
    try:
        prepare_ranks(snakemake.resources)
        with gpus.using(snakemake.resources.get("gpu", 0), snakemake.config["scheduled"]) as count:
            hardware.request(snakemake.threads, count)
            yield Job(snakemake, validate(snakemake.config["study"], Path(snakemake.config["folder"])))
    except KrigflowError as error:
        log.error("Error: %s", error)
        sys.exit(1)
    except SystemExit as end:
        if end.code == 128 + signal.SIGTERM:
            log.error("The job was ended from outside. If it passed its time limit, raise `runtime` under `resources`.")
        raise
    except Exception:
        log.exception("The job failed.")
        sys.exit(1)


def show_progress() -> None:
    if not log.handlers:
        log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
