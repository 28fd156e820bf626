"""What a job asks of the machine or the cluster."""

from math import ceil
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from krigflow.study.values import Count, Mistake, Section

RANK_MB = 2000  # for each core of an MPI run that gives no `mem_mb`: a profile's default cannot suit every size


class Resources(Section):
    """What each job of a stage asks for. `runtime` is in minutes."""

    threads: Count = 1
    gpu: Annotated[int, Field(ge=0)] = 0
    gpu_model: str | None = Field(default=None, description="The type of GPU, as the cluster names it.")
    mem_mb: Count | None = None
    runtime: Count | None = None
    partition: str | None = Field(default=None, description="The cluster's partition, or queue.")
    account: str | None = Field(default=None, description="The account, or project, that the cluster charges.")

    @field_validator("gpu_model", "partition", "account")
    @classmethod
    def _is_a_word(cls, name: str | None) -> str | None:
        if name is not None and not (name[:1].isalnum() and all(c.isalnum() or c in "_.,@/+-" for c in name)):
            raise Mistake(f'"{name}" is no name that a scheduler uses. Give one word, with no spaces or quotes.')
        return name

    @model_validator(mode="after")
    def _model_has_a_count(self) -> Self:
        if self.gpu_model and not self.gpu:
            raise Mistake("names a type of GPU, but none is asked for. Add `gpu: 1`.", "gpu_model")
        return self

    @property
    def requests(self) -> dict[str, int | str]:
        """Snakemake's resources, as its Slurm plugin names them. What is not set is left to the profile."""
        asked = {name: getattr(self, name) for name in ("gpu", "gpu_model", "mem_mb", "runtime")}
        asked |= {"slurm_partition": self.partition, "slurm_account": self.account}
        return {name: value for name, value in asked.items() if value}


class RunResources(Resources):
    """What each run of a level asks for, and what its command is started under."""

    tasks: Count = Field(default=1, description="MPI ranks, each with `threads` threads.")
    nodes: Count | None = Field(default=None, description="The nodes that the ranks are spread over.")
    pack: Count | None = Field(
        default=None, description="The most runs in one cluster job; by default, from their cost."
    )
    launcher: str | None = Field(default=None, description="What starts the ranks; by default `mpiexec -n {tasks}`.")
    modules: list[str] = Field(default=[], description="Environment modules to load for the simulator.")
    container: str | None = Field(default=None, description="An Apptainer image to run the command in.")

    @model_validator(mode="after")
    def _each_node_has_a_rank(self) -> Self:
        if self.nodes and self.nodes > self.tasks:
            raise Mistake(f"{self.nodes} nodes need as many ranks. Raise `tasks`, or lower `nodes`.", "nodes")
        return self

    @property
    def cores(self) -> int:
        return self.tasks * self.threads

    @property
    def requests(self) -> dict[str, int | str]:
        """A job with `mpi` is not started by srun, so that its launcher has the whole allocation to start ranks in."""
        asked = super().requests | {"cpus_per_task": self.threads}
        if self.tasks == 1:
            return asked | ({"mpi": 0} if self.launcher else {})  # the plugin refuses a true one for one rank
        ranks = {"mpi": 1, "tasks": self.tasks}
        ranks |= {"nodes": self.nodes} if self.nodes else {}
        ranks |= {"tasks_per_gpu": 0} if self.gpu else {}  # or the plugin would ask for `tasks` on each GPU
        ranks["mem_mb_per_cpu"] = ceil(self.mem_mb / self.cores) if self.mem_mb else RANK_MB  # --mem is a node's
        return asked | ranks
