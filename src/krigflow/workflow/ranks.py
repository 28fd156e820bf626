"""The environment in which a job's launcher starts MPI ranks."""

import json
import os
from typing import Any

SAVED = "KRIGFLOW_ALLOCATION"


def remember_allocation() -> None:
    """Snakemake's Slurm plugin is about to clear the variables from which mpiexec and srun learn their nodes."""
    os.environ.setdefault(SAVED, json.dumps({k: v for k, v in os.environ.items() if k.startswith("SLURM_")}))


def prepare_ranks(resources: Any) -> None:
    """Give the allocation back to a job that has a launcher."""
    allocation = json.loads(os.environ.pop(SAVED, "{}"))
    if resources.get("mpi") is None:
        return
    if allocation:  # since Slurm 22.05, srun does not inherit the threads of a task
        os.environ.update(allocation, SRUN_CPUS_PER_TASK=str(resources["cpus_per_task"]))
    # Open MPI would pin each rank to one core, and the ranks of concurrent jobs to the same ones.
    os.environ.setdefault("OMPI_MCA_hwloc_base_binding_policy", "none")
    os.environ.setdefault("PRTE_MCA_hwloc_default_binding_policy", "none")
