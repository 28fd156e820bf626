"""The commands of profiles/generic, against mocks that answer as each scheduler's manual says."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from krigflow.study.resources import RunResources
from krigflow.workflow.generic import main

ASKED = RunResources(tasks=4, threads=2, nodes=2, mem_mb=8000, runtime=90, gpu=2, partition="long", account="p")
SCHEDULERS = {
    "slurm": (
        ["sbatch", "echo '42;site'", "squeue", "echo 42", "scancel", "SLURM_JOB_ID=42"],
        "--ntasks 4 --cpus-per-task 2 --nodes 2 --mem-per-cpu 1000 --time 90 --gpus 2 --partition long --account p",
    ),
    "pbs": (
        ["qsub", "echo 42.head1", "qselect", "echo 42.head1", "qdel", "PBS_JOBID=42.head1"],
        "select=2:ncpus=4:mpiprocs=2:ompthreads=2:mem=4000mb:ngpus=1 -l place=scatter -l walltime=1:30:00 -q long -A p",
    ),
    "lsf": (
        ["bsub", "echo 'Job <42> is submitted.'", "bjobs", "echo JOBID; echo '42 me PEND'", "bkill", "LSB_JOBID=42"],
        "-n 8 -R span[ptile=4] -R rusage[mem=8000MB/job] -W 90 -gpu num=1 -q long -P p",
    ),
    "sge": (
        ["qsub", "echo 42", "qstat", "echo job-ID; echo ---; echo '  42 0.5 simulate'", "qdel", "JOB_ID=42"],
        "-pe mpi 8 -l h_vmem=1000M -l h_rt=1:30:00 -l gpu=2 -q long -P p",
    ),
}


@pytest.fixture
def script(tmp_path, monkeypatch):
    (tmp_path / "my study").mkdir()
    monkeypatch.chdir(tmp_path / "my study")
    job = {"rule": "simulate_0", "threads": ASKED.cores, "resources": ASKED.requests}
    Path("job.sh").write_text(f"#!/bin/sh\n# properties = {json.dumps(job)}\nexit $CODE\n")
    return "job.sh"


@pytest.mark.parametrize("name", SCHEDULERS)
def test_a_job_is_submitted_followed_and_cancelled(name, script, program, monkeypatch, capsys):
    def ask(*words):
        main(*words)
        return capsys.readouterr().out.strip()

    (submit, receipt, listing, listed, cancel, variable), flags = SCHEDULERS[name]
    monkeypatch.setenv("KRIGFLOW_SCHEDULER", name)
    program(submit, f'echo "$@" >asked; cat >wrapper; {receipt}')
    assert ask("submit", "--extra", script) == "42"
    assert Path("asked").read_text().endswith(f"{flags} --extra\n")

    for answer in (listed, "echo 'no server' >&2; exit 1"):
        program(listing, answer)
        assert ask("status", "42") == "running"
    for code, verdict in [("0", "success"), ("3", "failed")]:
        subprocess.run(["env", variable, f"CODE={code}", "sh", Path("wrapper").absolute()], cwd="/")
        assert ask("status", "42") == verdict
    program(listing, "echo 'No unfinished job found' >&2; exit 255" if name == "lsf" else "echo 420")
    assert ask("status", "42") == "failed"

    program(cancel, 'echo "$@"')
    assert ask("cancel", "42", "43") == "42 43"


def test_a_refusal_is_shown_with_the_command(script, program, monkeypatch):
    monkeypatch.setenv("KRIGFLOW_SCHEDULER", "pbs")
    program("qsub", "echo 'Unknown queue' >&2; exit 1")
    with pytest.raises(SystemExit, match=r"qsub .* -q long .*Unknown queue"):
        main("submit", script)


def test_a_scheduler_that_is_not_there_is_named(script, monkeypatch):
    monkeypatch.setenv("KRIGFLOW_SCHEDULER", "pbspro")
    with pytest.raises(SystemExit, match='Did you mean "pbs"'):
        main("submit", script)
    monkeypatch.delenv("KRIGFLOW_SCHEDULER")
    monkeypatch.setenv("PATH", os.devnull)
    with pytest.raises(SystemExit, match="none of sbatch"):
        main("submit", script)
