import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

ROOT = Path(__file__).parents[1]
SOLVER = """
import json
from pathlib import Path

def truth(p):
    return (p["a"] - 0.3) ** 2 + (p["b"] - 0.6) ** 2 + 0.3 * p["a"] * p["b"] ** 3

def counted(level, p):
    with Path(__file__).with_name("calls.log").open("a") as calls:
        calls.write(json.dumps([level, p["a"], p["b"]]) + "\\n")

def low(p):
    counted("low", p)
    return {"y": 0.8 * truth(p) + 0.1 * p["a"] - 1}

def high(p):
    counted("high", p)
    return {"y": truth(p)}
"""
PEAK = """
from pathlib import Path
import numpy as np

def f(x):
    with open("calls.log", "a") as calls:
        calls.write(f"[{len(x)}]\\n")
    if Path("limit").exists() and len(Path("calls.log").read_text().split()) > int(Path("limit").read_text()):
        raise OSError("no licence")
    value = float(Path("card.dat").read_text()) * np.exp(-50 * ((x - 0.5) ** 2).sum(axis=1)) * 50 / np.pi
    momenta = np.outer(x[:, 0], [1, 0, 0, 1] * 3).reshape(-1, 3, 4)
    return {"value": value, "momenta": momenta, "ids": [11, -11, 23], "colours": [[0, 0]] * 3, "scale": 91.0}
"""


class Bench:
    """A study in a folder of its own, whose simulators count their calls."""

    def __init__(self, folder):
        self.folder, self.results = folder, folder / "results" / "bowl"
        (folder / "solver.py").write_text(SOLVER)
        self.study = {
            "name": "bowl",
            "inputs": {"a": {"bounds": [0, 1]}, "b": {"bounds": [0, 1]}},
            "outputs": {"y": {}},
            "fidelities": [
                {"name": "low", "cost": 0.25, "simulator": {"python": "solver.py:low"}, "runs": 8},
                {"name": "high", "cost": 1, "simulator": {"python": "solver.py:high"}, "runs": 3},
            ],
        }
        self.low, self.high = self.study["fidelities"]

    @staticmethod
    def truth(a, b):
        return (a - 0.3) ** 2 + (b - 0.6) ** 2 + 0.3 * a * b**3

    def save(self):
        YAML(typ="safe", pure=True).dump(self.study, self.folder / "study.yaml")
        return self.folder / "study.yaml"

    def table(self, level, points, f=None):
        """Make a level one of rows alone."""
        rows = "".join(f",{a},{b},{(f or self.truth)(a, b)}\n" for a, b in points)
        (self.folder / f"{level['name']}.csv").write_text(f"id,a,b,y\n{rows}")
        level["data"] = f"{level['name']}.csv"
        level.pop("simulator", None), level.pop("runs", None)

    def call(self, command, *arguments, cwd=None, fails=False, env=None):
        words = [sys.executable, "-m", "krigflow", command, str(self.save()), *arguments]
        done = subprocess.run(
            words, cwd=cwd or self.folder, capture_output=True, text=True, env=os.environ | (env or {}), timeout=300
        )
        output = done.stdout + done.stderr
        assert bool(done.returncode) == fails, output
        return output

    def run(self, *arguments, **options):
        return self.call("run", *arguments, "--cores", "2", **options)

    def rewritten(self, *arguments):
        """Run, and return the artifacts that were written."""
        before = self.stamps()
        self.run(*arguments)
        return {name for name, stamp in self.stamps().items() if before.get(name) != stamp}

    def stamps(self):
        return {str(file.relative_to(self.results)): file.stat().st_mtime_ns for file in self.results.rglob("*.h5")}

    def calls(self):
        log = self.folder / "calls.log"
        return [tuple(json.loads(line)) for line in log.read_text().splitlines()] if log.exists() else []

    def rows(self, name):
        with (self.results / name).open() as file:
            return list(csv.DictReader(file))

    def summary(self):
        return json.loads((self.results / "summary.json").read_text())


class Peak(Bench):
    """A study that only integrates a normal peak, whose mass is in a run card."""

    def __init__(self, folder):
        self.folder, self.results = folder, folder / "results" / "peak"
        (folder / "peak.py").write_text(PEAK)
        (folder / "card.dat").write_text("2")
        self.stage = {"integrand": {"python": "peak.py:f", "depends": "card.dat"}, "method": "mixture"}
        self.stage |= {"train_calls": 4000, "calls": 4096, "shards": 2}
        self.study = {"name": "peak", "inputs": {"x <$>": {"size": 2, "bounds": [0, 1]}}, "integrate": self.stage}

    def load(self, **stage):
        from krigflow.study.files import load_study

        self.stage |= stage
        return load_study(self.save())

    def count(self):
        return sum(size for (size,) in self.calls())


@pytest.fixture
def peak(bench):
    return Peak(bench.folder)


@pytest.fixture
def bench(tmp_path):
    folder = tmp_path / "my study"
    folder.mkdir()
    return Bench(folder)


@pytest.fixture(scope="session")
def data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"the published data sets are not in {folder}")
    return folder
