"""How each batch scheduler is asked to start, list and end jobs. Only Slurm's words have been run for real."""

import getpass
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from math import ceil
from typing import Any

from krigflow.errors import KrigflowError, suggest


@dataclass(frozen=True)
class Request:
    """One job: `tasks` ranks of `threads` threads. Memory, GPUs and minutes are for all of it, and 0 if not given."""

    name: str
    log: str
    tasks: int = 1
    threads: int = 1
    nodes: int = 0
    mem_mb: int = 0
    runtime: int = 0
    gpu: int = 0
    gpu_model: str = ""
    partition: str = ""
    account: str = ""

    @classmethod
    def of(cls, name: str, log: str, threads: int, resources: Mapping[str, Any]) -> "Request":
        """From Snakemake's resources."""
        names = {key: key for key in ("tasks", "nodes", "mem_mb", "runtime", "gpu", "gpu_model")}
        names |= {"cpus_per_task": "threads", "slurm_partition": "partition", "slurm_account": "account"}
        given = {ours: resources[key] for key, ours in names.items() if resources.get(key) not in (None, "<TBD>")}
        job = replace(cls(name, log, threads=threads), **given)
        return replace(job, mem_mb=resources.get("mem_mb_per_cpu", 0) * job.cores or job.mem_mb)

    @property
    def cores(self) -> int:
        return self.tasks * self.threads

    @property
    def clock(self) -> str:
        return f"{self.runtime // 60}:{self.runtime % 60:02}:00"


def _flag(flag: str, value: object, form: str = "") -> list[str]:
    """A flag and its value, in some form, if there is a value."""
    return [flag, form or str(value)] if value else []


def _slurm(job: Request) -> list[str]:
    memory = ("--mem-per-cpu", ceil(job.mem_mb / job.cores)) if job.tasks > 1 else ("--mem", job.mem_mb)
    return [
        *("sbatch", "--parsable", "--export=ALL", "--job-name", job.name, "--output", job.log.replace("%", "%%")),
        *("--ntasks", str(job.tasks), "--cpus-per-task", str(job.threads)),
        *_flag("--nodes", job.nodes),
        *_flag(*memory),
        *_flag("--time", job.runtime),
        *_flag("--gpus", job.gpu, job.gpu_model and f"{job.gpu_model}:{job.gpu}"),
        *_flag("--partition", job.partition),
        *_flag("--account", job.account),
    ]


def _pbs(job: Request) -> list[str]:
    """PBS Pro and OpenPBS, which allocate equal chunks."""
    chunks = job.nodes or (1 if job.gpu % job.tasks else job.tasks)
    ranks = ceil(job.tasks / chunks)
    chunk = f"select={chunks}:ncpus={ranks * job.threads}:mpiprocs={ranks}:ompthreads={job.threads}"
    chunk += f":mem={ceil(job.mem_mb / chunks)}mb" * bool(job.mem_mb)
    chunk += f":ngpus={ceil(job.gpu / chunks)}" * bool(job.gpu) + f":gpu_model={job.gpu_model}" * bool(job.gpu_model)
    return [
        *("qsub", "-V", "-S", "/bin/sh", "-N", job.name, "-j", "oe", "-o", job.log, "-l", chunk),
        *_flag("-l", job.nodes, "place=scatter"),
        *_flag("-l", job.runtime, f"walltime={job.clock}"),
        *_flag("-q", job.partition),
        *_flag("-A", job.account),
    ]


def _lsf(job: Request) -> list[str]:
    """LSF counts cores as slots, and GPUs by the host."""
    hosts = job.nodes or (1 if job.tasks == 1 or job.gpu else 0)
    span = f"ptile={ceil(job.tasks / hosts) * job.threads}" if hosts else f"block={job.threads}"
    gpus = f"num={ceil(job.gpu / max(hosts, 1))}" + f":gmodel={job.gpu_model}" * bool(job.gpu_model)
    return [
        *("bsub", "-J", job.name, "-o", job.log, "-n", str(job.cores), "-R", f"span[{span}]"),
        *_flag("-R", job.mem_mb, f"rusage[mem={job.mem_mb}MB/job]"),
        *_flag("-W", job.runtime),
        *_flag("-gpu", job.gpu, gpus),
        *_flag("-q", job.partition),
        *_flag("-P", job.account),
    ]


def _sge(job: Request) -> list[str]:
    """Grid Engine counts memory by the slot, and leaves nodes to a parallel environment, which each site names."""
    environment = (
        os.environ.get("KRIGFLOW_SGE_MPI", "mpi") if job.tasks > 1 else os.environ.get("KRIGFLOW_SGE_SMP", "smp")
    )
    return [
        *("qsub", "-terse", "-V", "-cwd", "-S", "/bin/sh", "-N", job.name, "-j", "y", "-o", job.log),
        *(["-pe", environment, str(job.cores)] if job.cores > 1 else []),
        *_flag("-l", job.mem_mb, f"h_vmem={ceil(job.mem_mb / job.cores)}M"),
        *_flag("-l", job.runtime, f"h_rt={job.clock}"),
        *_flag("-l", job.gpu, f"gpu={job.gpu}"),
        *_flag("-q", job.partition),
        *_flag("-P", job.account),
    ]


@dataclass(frozen=True)
class Scheduler:
    """`sign` is a program that shows it to be installed. `submit` reads a script, in which `variable` is the job's id.

    `listing`, followed by a user's name, prints a line for each of their unfinished jobs, which starts with its id.
    """

    sign: str
    submit: Callable[[Request], list[str]]
    variable: str
    listing: tuple[str, ...]
    cancel: str

    @staticmethod
    def here() -> "Scheduler | None":
        if not (name := os.environ.get("KRIGFLOW_SCHEDULER")):
            return next((one for one in SCHEDULERS.values() if shutil.which(one.sign)), None)
        if name not in SCHEDULERS:
            raise KrigflowError(f'KRIGFLOW_SCHEDULER: there is no scheduler "{name}". {suggest(name, SCHEDULERS)}')
        return SCHEDULERS[name]

    def jobs(self) -> set[str] | None:
        """This user's unfinished jobs; None if the scheduler does not answer."""
        try:
            done = subprocess.run([*self.listing, getpass.getuser()], capture_output=True, text=True, timeout=120)
        except (OSError, subprocess.TimeoutExpired):
            return None
        if done.returncode and "No unfinished job" not in done.stdout + done.stderr:  # which LSF calls an error
            return None
        return set(re.findall(r"^\s*(\d+)", done.stdout, re.MULTILINE))


SCHEDULERS = {  # PBS is last, since the others may also have a qsub
    "slurm": Scheduler("sbatch", _slurm, "SLURM_JOB_ID", ("squeue", "--all", "-h", "-o", "%i", "-u"), "scancel"),
    "lsf": Scheduler("bsub", _lsf, "LSB_JOBID", ("bjobs", "-w", "-u"), "bkill"),
    "sge": Scheduler("qconf", _sge, "JOB_ID", ("qstat", "-u"), "qdel"),
    "pbs": Scheduler("qsub", _pbs, "PBS_JOBID", ("qselect", "-u"), "qdel"),
}


def number(answer: str) -> str:
    """The job's id in what a scheduler printed on taking it, or empty."""
    ids = re.findall(r"^(?:Job <)?(\d+)\b", answer, re.MULTILINE)
    return ids[-1] if ids else ""
