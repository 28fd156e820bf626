"""Sharing a workstation's GPUs, which are mocks here."""

import os
import subprocess
import sys
import tempfile

import pytest

from krigflow.workflow import gpus

HOLDER = """
import os, sys
from krigflow.workflow.gpus import using
with using(1, scheduled=False):
    print(os.environ["CUDA_VISIBLE_DEVICES"], flush=True)
    sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def machine(tmp_path, monkeypatch, program):
    program("nvidia-smi", "printf 'GPU 0: Mock (UUID: GPU-a)\\n  MIG 1g.5gb Device 0:\\nGPU 1: Mock (UUID: GPU-b)\\n'")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(os, "environ", {"PATH": os.environ["PATH"]})
    monkeypatch.setattr(gpus.log, "warning", (warnings := []).append)
    return warnings


def given(wanted, scheduled=False):
    with gpus.using(wanted, scheduled) as count:
        return count, os.environ.pop(gpus.VISIBLE, None)


@pytest.mark.parametrize(
    ("visible", "found"), [("3, 5", ["3", "5"]), ("GPU-b", ["GPU-b"]), ("2,-1,0", ["2"]), ("", []), ("NoDevFiles", [])]
)
def test_an_outer_choice_of_devices_is_honoured(visible, found):
    os.environ[gpus.VISIBLE] = visible
    assert gpus.devices() == found
    assert given(1) == (len(found[:1]), "".join(found[:1]))


def test_a_job_sees_what_it_declared_and_no_more(machine):
    assert [given(wanted) for wanted in range(4)] == [(0, ""), (1, "0"), (2, "0,1"), (2, "0,1")]
    assert machine == []


def test_a_job_that_finds_no_gpu_says_so(machine, program):
    program("nvidia-smi", "echo 'No devices were found'; exit 6")
    assert given(1) == given(0) == (0, "")
    (warning,) = machine
    assert "runs on the CPU" in warning


def test_a_schedulers_choice_is_left_alone():
    os.environ[gpus.VISIBLE] = "1,0"
    assert given(1, scheduled=True) == (1, "1,0")
    assert given(0, scheduled=True) == (0, None)


def test_a_job_waits_for_a_lease_until_its_holder_is_killed(tmp_path, monkeypatch):
    env = os.environ | {"TMPDIR": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(
        [sys.executable, "-c", HOLDER], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=env
    ) as holder:
        assert holder.stdout.readline() == "0\n"
        assert given(1) == (1, "1")
        monkeypatch.setattr(gpus.log, "info", lambda message, *_: "Waiting" in message and holder.kill())
        assert given(2) == (2, "0,1")
    assert holder.returncode == -9
