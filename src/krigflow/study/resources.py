"""What a job asks of the machine or the cluster."""

from typing import Annotated

from pydantic import Field

from krigflow.study.values import Count, Section


class Resources(Section):
    """What each job of a stage asks for. `runtime` is in minutes."""

    threads: Count = 1
    gpu: Annotated[int, Field(ge=0)] = 0
    mem_mb: Count | None = None
    runtime: Count | None = None

    @property
    def requests(self) -> dict[str, int]:
        """Snakemake's resources. What is not set is left to the profile."""
        return {name: value for name in ("gpu", "mem_mb", "runtime") if (value := getattr(self, name))}


class RunResources(Resources):
    """What each run of a level asks for, and what its command is started under."""

    tasks: Count = Field(1, description="MPI ranks, each with `threads` threads.")
    launcher: str | None = Field(None, description="What starts the ranks; by default `mpiexec -n {tasks}`.")
    modules: list[str] = Field([], description="Environment modules to load for the simulator.")
    container: str | None = Field(None, description="An Apptainer image to run the command in.")
