"""Where a launch's jobs run, and what Snakemake knows of them. Nothing else reads Snakemake's own state."""

import logging
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from krigflow.workflow.gpus import devices

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Site:
    """Snakemake has no executor until it has read the Snakefile, so only input functions may ask about it."""

    workflow: Any

    @property
    def leads(self) -> bool:
        """Whether this is the launch itself. Each cluster job reads the Snakefile again, and must decide nothing."""
        return bool(self.workflow.is_main_process)

    @property
    def cores(self) -> int | None:
        """The cores that jobs share on this machine; None on a cluster."""
        return self.workflow.cores if self.workflow.local_exec else None

    def passed(self, step: str) -> bool:
        """Whether Snakemake has seen the checkpoint with this output end."""
        return step in self.workflow.checkpoints.created_output

    def job_id(self, output: str) -> str | None:
        """The scheduler's name for a job that was submitted from this folder, and never seen to end."""
        from snakemake.io import IOFile

        job = SimpleNamespace(output=[IOFile(output, rule=self.workflow.get_rule("all"))])
        return next(iter(self.workflow.persistence.external_jobids(job)), None)

    def count_gpus(self, wanted: int) -> None:
        """Have Snakemake start no more GPU jobs than this machine has devices, unless the user has set a limit."""
        if not (wanted and self.leads and self.cores) or "gpu" in self.workflow.global_resources:
            return
        if found := len(devices()):
            self.workflow.register_resource("gpu", found)
        if 0 < found < wanted:
            log.warning("The study asks for %d GPUs in one job, and this machine has %d: it gets those.", wanted, found)
