"""The environment in which a job's launcher starts MPI ranks."""

import json
import os
from typing import Any

SAVED = "KRIGFLOW_ALLOCATION"
THREADS = ("OMP", "GOTO", "OPENBLAS", "MKL", "NUMEXPR")


def remember_allocation() -> None:
    """Snakemake's Slurm plugin is about to clear the variables from which mpiexec and srun learn their nodes."""
    os.environ.setdefault(SAVED, json.dumps({k: v for k, v in os.environ.items() if k.startswith("SLURM_")}))


def prepare_ranks(resources: Any) -> None:
    """Snakemake has told every library to use all the job's cores, of which a rank has only its share."""
    allocation = json.loads(os.environ.pop(SAVED, "{}"))
    if resources.get("mpi") is None:
        return
    os.environ.update(allocation)
    threads = str(resources.get("cpus_per_task") or os.environ.get("OMP_NUM_THREADS", 1))
    os.environ.update({f"{library}_NUM_THREADS": threads for library in THREADS}, VECLIB_MAXIMUM_THREADS=threads)
    if allocation:
        os.environ["SRUN_CPUS_PER_TASK"] = threads  # since Slurm 22.05, srun does not inherit it
    # Open MPI would pin each rank to one core, and the ranks of concurrent jobs to the same ones.
    os.environ.setdefault("OMPI_MCA_hwloc_base_binding_policy", "none")
    os.environ.setdefault("PRTE_MCA_hwloc_default_binding_policy", "none")
