"""Both cluster profiles, from a wheel, on the one-node Slurm of .ci/slurm. No other Slurm is ever used."""

import json
import os
import signal
import subprocess
import sys
import time
import zipfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.skipif(
    "KRIGFLOW_TEST_SLURM" not in os.environ, reason="needs the test Slurm: run `.ci/slurm make test-cluster` as root"
)
PROFILES = {
    "slurm": ["--slurm-init-seconds-before-status-checks", "1"],
    "generic": ["--seconds-between-status-checks", "1"],
}
both = pytest.mark.parametrize("profile", PROFILES)

# Notes what the job was given. Started as several ranks, it adds up their numbers through MPI.
WITNESS = """
import ctypes, json, os, subprocess, sys

rank, total = ctypes.c_int(0), ctypes.c_int(0)
if sys.argv[2:] == ["mpi"]:
    mpi = ctypes.CDLL("libmpi.so.40", ctypes.RTLD_GLOBAL)
    world, integer, add = (
        ctypes.byref(ctypes.c_char.in_dll(mpi, f"ompi_mpi_{name}")) for name in ("comm_world", "int", "op_sum")
    )
    mpi.MPI_Init(None, None)
    mpi.MPI_Comm_rank(world, ctypes.byref(rank))
    mpi.MPI_Allreduce(ctypes.byref(ctypes.c_int(10 ** rank.value)), ctypes.byref(total), 1, integer, add, world)
    mpi.MPI_Finalize()
if rank.value == 0:
    job = subprocess.check_output(["scontrol", "show", "job", os.environ["SLURM_JOB_ID"]], text=True)
    seen = dict(word.split("=", 1) for word in job.split() if "=" in word)
    seen |= {name: os.environ.get(name) for name in ("CUDA_VISIBLE_DEVICES", "OMP_NUM_THREADS")}
    json.dump(seen | {"total": total.value}, open("seen.json", "w"))
    json.dump({"y": 1.0}, open(sys.argv[1], "w"))
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    root = Path(__file__).parents[2]
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=root, check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        for member in wheel.infolist():
            Path(wheel.extract(member, folder / "site")).chmod(member.external_attr >> 16)
    permits = dict.fromkeys(["OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"], "1")
    return os.environ | permits | {"PYTHONPATH": str(folder / "site"), "OMPI_MCA_btl": "self,vader"}


@pytest.fixture
def launch(bench, profile, installed):
    @contextmanager
    def launching(*targets):
        words = [sys.executable, "-m", "krigflow", "run", bench.save(), *targets, "--profile", profile]
        words = ["env", "--default-signal=INT", *words, *PROFILES[profile]]  # a shell's background jobs ignore it
        with (bench.folder / "launch.log").open("w") as log:
            child = subprocess.Popen(words, cwd=bench.folder, env=installed, stdout=log, stderr=log)
        try:
            yield child
        finally:
            child.kill()
            child.wait()
            print(output(bench))

    yield launching
    if left := jobs(bench):
        subprocess.run(["scancel", *left], check=True)


def output(bench):
    return (bench.folder / "launch.log").read_text()


def jobs(bench, states="pending,running"):
    """The ids of the jobs that were submitted from the study's folder."""
    lines = subprocess.check_output(["squeue", "-h", "-t", states, "-o", "%i %Z"], text=True).splitlines()
    return sorted(line.split()[0] for line in lines if line.endswith(f" {bench.folder}"))


def until(condition, child):
    deadline = time.monotonic() + 200
    while not condition():
        assert child.poll() is None and time.monotonic() < deadline
        time.sleep(0.3)


def records(bench):
    return [json.loads(file.read_text()) for file in bench.folder.glob("runs/*/events/*.json")]


@both
def test_each_job_gets_what_its_level_or_stage_declares(bench, launch, profile):
    (bench.folder / "witness.py").write_text(WITNESS)
    np.savetxt(bench.folder / "shapes.csv", np.sin(np.outer(np.linspace(0, 2, 24), np.arange(1, 5))), delimiter=",")
    ranks = {"tasks": 2, "threads": 2, "mem_mb": 4000, "pack": 2}
    levels = {
        "a job": (0.25, 3, "", {"runtime": 7, "mem_mb": 1500, "partition": "narrow", "launcher": "srun"}),
        "gpu": (0.5, 1, "", {"gpu": 1, "gpu_model": "null", "threads": 2}),
        "srun": (1, 1, "mpi", ranks | {"launcher": "srun -n {tasks}", "gpu": 1, "nodes": 1}),
        "mpiexec": (1, 2, "mpi", ranks),
    }
    command = f"{sys.executable} witness.py {{results}} "
    bench.study["fidelities"] = [
        {"name": name, "cost": cost, "runs": runs, "simulator": {"command": command + word}, "resources": resources}
        for name, (cost, runs, word, resources) in levels.items()
    ]
    bench.study["inputs"]["shape"] = {"size": 4, "samples": "shapes.csv"}
    bench.study["reduce"] = {"shape": {"method": "autoencoder", "size": 1, "resources": {"gpu": 1}}}
    bench.study["name"] = "my bowl"
    with launch("ingest") as child:
        assert child.wait(300) == 0

    seen = {name: [] for name in levels}
    for file in bench.folder.glob("runs/*/work/*/*/seen.json"):
        record = json.loads((file.parents[3] / "events" / f"{file.parts[-3]}.0.json").read_text())
        seen[record["level"]].append(json.loads(file.read_text()))

    def given(level, *keys):
        return [tuple(run[key] for key in keys) for run in seen[level]]

    assert len(jobs(bench, "all")) == 5
    assert given("a job", "TimeLimit", "MinMemoryNode", "Partition") == [("00:21:00", "1500M", "narrow")] * 3
    assert not any(device for (device,) in given("a job", "CUDA_VISIBLE_DEVICES"))
    assert given("gpu", "TresPerJob", "NumCPUs", "TimeLimit") == [("gres:gpu:null:1", "2", "UNLIMITED")]
    assert given("gpu", "CUDA_VISIBLE_DEVICES")[0][0] in ("0", "1")
    assert given("srun", "CUDA_VISIBLE_DEVICES")[0][0] in ("0", "1")
    keys = ["total", "NumTasks", "CPUs/Task", "OMP_NUM_THREADS", "MinMemoryCPU"]
    assert given("srun", *keys) + given("mpiexec", *keys) == [(11, "2", "2", "2", "1000M")] * 3
    log = (bench.folder / "results/my bowl/logs/reduce/shape.log").read_text()
    assert "has GPU 0" in log
    assert "TensorFlow finds none" in log  # since it is a null device


@both
def test_a_killed_launch_is_resumed_and_no_run_is_lost_or_repeated(held, launch):
    held.high |= {"simulator": {"python": "held.py:gated"}, "runs": 4, "resources": {"threads": 16, "pack": 2}}
    with launch("ingest") as child:
        until(lambda: held.calls() and jobs(held, "pending"), child)
    submitted = jobs(held)
    assert len(submitted) == 2
    with launch("ingest") as child:
        until(lambda: "earlier launch still have 4 runs" in output(held), child)
        (held.folder / "go").touch()
        assert child.wait(200) == 0
    assert jobs(held, "all") == submitted
    assert len(held.calls()) == len(set(held.calls())) == 4
    assert [record["outcome"]["status"] for record in records(held)] == ["finished"] * 4


@both
def test_a_cancelled_run_is_tried_again_and_an_interrupt_cancels_the_rest(held, launch):
    """mpiexec answers a signal with the status 1, which must not pass for the solver's verdict."""
    (held.folder / "rank.py").write_text("import held, json\nheld.gated(json.load(open('parameters.json')))\n")
    simulator = {"command": f"{sys.executable} rank.py"}
    held.high |= {"simulator": simulator, "runs": 2, "resources": {"pack": 2, "tasks": 2}}
    with launch("ingest") as child:
        until(lambda: len(held.calls()) == 2, child)
        subprocess.run(["scancel", *jobs(held)], check=True)
        until(lambda: len(held.calls()) == 4, child)
        child.send_signal(signal.SIGINT)
        assert child.wait(200) == 1
    assert jobs(held) == []
    assert len(set(held.calls())) == 1
    assert records(held) == []


@pytest.mark.parametrize("profile", ["slurm"])
def test_rounds_go_on_around_a_slow_job(held, launch):
    held.table(held.high, [(0.1, 0.2), (0.5, 0.9), (0.8, 0.3)])
    held.high |= {"simulator": {"python": "held.py:one_slow", "constants": {"after": 0, "until": 3}}, "runs": 0}
    held.study["optimize"] = {"minimize": "y", "budget": 3, "batch": 2, "patience": 1}
    with launch("optimize") as child:
        assert child.wait(300) == 0
    assert [(row["round"], row["status"]) for row in held.rows("history.csv")] == [(r, "finished") for r in "001"]
    assert len(jobs(held, "all")) == 4  # one fit and three runs: proposals and records stay on the login node
