import pytest

from krigflow.rounds.campaign import Campaign
from krigflow.study.files import load_study

# A run is held until the test, or enough other runs, let it go; so no test rests on how long anything takes.
HELD = """
import json, os, time
from pathlib import Path
from solver import counted, truth

HERE = Path(__file__).parent

def calls():
    return len((HERE / "calls.log").read_text().splitlines())

def first(name):
    try:
        (HERE / name).touch(exist_ok=False)
    except FileExistsError:
        return False
    return True

def until(condition):
    deadline = time.monotonic() + 200
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)

def gated(p):
    counted("high", p)
    until((HERE / "go").exists)
    return {"y": truth(p)}

def one_slow(p):
    counted("high", p)
    if calls() > p["after"] and first("slow"):
        (HERE / "slow").write_text(os.environ.get("CUDA_VISIBLE_DEVICES", ""))
        until(lambda: calls() >= p["until"])
    else:
        (HERE / "quick").write_text(os.environ.get("CUDA_VISIBLE_DEVICES", ""))
    return {"y": truth(p)}
"""


@pytest.fixture
def held(bench):
    """A study of one level, whose simulator is a function of HELD."""
    (bench.folder / "held.py").write_text(HELD)
    bench.study["fidelities"] = [bench.high]
    return bench


@pytest.fixture
def campaign_of(bench, monkeypatch):
    monkeypatch.chdir(bench.folder)
    return lambda: Campaign(load_study(bench.save()))


@pytest.fixture
def program(tmp_path, monkeypatch):
    """Puts a shell script on the PATH."""
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(folder), prepend=":")

    def install(name, text):
        (folder / name).write_text(f"#!/bin/sh\n{text}\n")
        (folder / name).chmod(0o755)

    return install
