"""Whole studies: the default one, installed from a wheel; one with every kind of input; and two on published data."""

import csv
import io
import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import krigflow as kf
from krigflow.study.files import load_study

ROOT = Path(__file__).parents[2]


def krigflow(folder, *words, env=None):
    done = subprocess.run(
        [sys.executable, "-m", "krigflow", *words], cwd=folder, capture_output=True, text=True, env=env
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_default_study_is_the_artery_example():
    default, example = (load_study(ROOT / path) for path in ("config/config.yaml", "examples/artery/study.yaml"))
    moved = default.model_dump_json().replace("config/../examples", "examples").replace("../examples/artery/", "")
    assert moved == example.model_dump_json()


def test_a_wheel_runs_the_artery_in_an_empty_folder(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert not [name for name in wheel.namelist() if "/runs/" in name or "/results/" in name]
        wheel.extractall(tmp_path / "site")
    folder, env = tmp_path / "empty", os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    folder.mkdir()
    krigflow(folder, "init", "artery", ".", env=env)
    krigflow(folder, "run", "study.yaml", "--cores", "2", env=env)
    assert "site/krigflow/shipped" in next((folder / ".snakemake" / "log").iterdir()).read_text()

    results = folder / "results" / "artery"
    summary = json.loads((results / "summary.json").read_text())
    assert list(summary) == ["ingest", "reduce", "surrogate", "predict", "optimize", "infer"]
    assert summary["reduce"]["stiffness"]["error"] < summary["reduce"]["stiffness"]["pca_error"] / 10
    assert all(output["held_out"]["relative_error"] < 0.02 for output in summary["surrogate"].values())
    assert summary["optimize"]["best"]["outputs"]["systolic"] == pytest.approx(47, rel=1e-3)
    draws = np.genfromtxt(results / "posterior.csv", delimiter=",", names=True)
    low, high = np.quantile(1 / draws["r1"] + 1 / draws["r2"], [0.001, 0.999])
    assert low < 1 / 3.65e10 + 1 / 3e11 < high < 1.1 * low
    assert (results / "report.html").read_text().count("data:image/png") == 5
    printed = krigflow(folder, "predict", str(results / "surrogate.h5"), "candidates.csv", env=env)
    assert printed == (results / "predictions.csv").read_text()


def test_a_command_with_every_kind_of_input_and_unruly_names(bench):
    (bench.folder / "solve").write_text(
        f"#!{sys.executable}\nimport json, sys\np = json.load(open(sys.argv[1]))\n"
        "cost = p['n'] + (p['kind'] == '=b') + abs(p['$a$ <i>'] - 1)\n"
        "json.dump({'cost': cost}, open(sys.argv[2], 'w'))\n"
    )
    (bench.folder / "solve").chmod(0o755)
    law = {"name": "norm", "loc": 1, "scale": 0.2}
    inputs = {
        "$a$ <i>": {"distribution": law},
        "n": {"bounds": [1, 4], "integer": True},
        "kind": {"choices": ["no", "=b"]},
    }
    level = {"name": "the top", "simulator": {"command": "./solve {parameters} {results}"}, "runs": 8}
    bench.study |= {"inputs": inputs, "outputs": {"cost": {}}, "fidelities": [level]}
    bench.study["optimize"] = {"minimize": "cost", "budget": 12, "batch": 2}
    bench.run()
    best = bench.summary()["optimize"]["best"]["inputs"]
    assert (best["n"], best["kind"]) == (1, "no")
    history = bench.rows("history.csv")
    assert {row["kind"] for row in history} == {"no", "'=b"}
    assert {row["run_cost"] for row in history} == {"1.0"}
    assert "$a$ &lt;i&gt;" in (bench.results / "report.html").read_text()


def copied(data, name, folder):
    return Path(shutil.copytree(data / name, folder / name, copy_function=shutil.copyfile))


def test_the_power_spectrum(data, tmp_path):
    folder = copied(data, "matter_power_spectrum", tmp_path)
    folder.chmod(0o755)
    krigflow(folder, "run", "study.yaml", "--cores", "2")
    results, points = folder / "results" / "spectrum", np.loadtxt(folder / "test_input.txt")
    mean = kf.load(results / "surrogate.h5").predict(points).mean
    assert np.abs(10 ** (mean - np.loadtxt(folder / "test_output.txt")) - 1).mean() < 0.006
    assert len(list(csv.DictReader(io.StringIO((results / "proposals.csv").read_text())))) == 2
    low, high = np.quantile(np.loadtxt(results / "posterior.csv", delimiter=",", skiprows=1), [0.005, 0.995], axis=0)
    assert ((low < points[0]) & (points[0] < high)).all()
    assert high[3] - low[3] < 0.65e-9


def test_the_wind_farm(data, tmp_path):
    folder = copied(data, "windfarm_les", tmp_path)
    folder.chmod(0o755)
    krigflow(folder, "run", "study.yaml", "--cores", "2")
    summary = json.loads((folder / "results" / "windfarm" / "summary.json").read_text())
    assert summary["surrogate"]["thrust"]["leave_one_out"]["mae"] < 0.01
    assert summary["optimize"]["pending"] == 3
