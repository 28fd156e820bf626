"""What reruns when something changes, and that a simulator run never does."""

import shutil

import h5py
import numpy as np
import pytest

FINAL = {"surrogate.h5", "surrogate/validation.h5", "predict/predictions.h5"}
LEDGER = {"optimize/ledger.h5"}


def test_a_change_reruns_its_stage_and_what_follows(bench):
    rng = np.random.default_rng(0)
    bench.table(bench.low, rng.random((20, 2)), lambda a, b: 2 * bench.truth(a, b) + a)
    bench.table(bench.high, rng.random((5, 2)))
    (bench.folder / "points.csv").write_text("b,a\n0.6,0.3\n0.5,1.5\n")
    bench.study["predict"] = {"points": "points.csv"}
    bench.run()
    first, second = bench.rows("predictions.csv")
    assert float(first["y_lower"]) < bench.truth(0.3, 0.6) < float(first["y_upper"])
    assert (first["a"], first["outside_bounds"], second["outside_bounds"]) == ("0.3", "0", "1")
    with h5py.File(bench.results / "ingest" / "high.h5") as file:
        assert file["x"].shape == (5, 2)
        assert "high.csv" in file.attrs["input_checksums"]

    assert "Nothing to be done" in bench.run()

    bench.table(bench.high, rng.random((6, 2)))
    assert bench.rewritten() == {"ingest/high.h5", "surrogate/levels/high.h5"} | FINAL | LEDGER

    (bench.folder / "points.csv").write_text("a,b\n0.1,0.1\n")
    assert bench.rewritten("predict") == {"predict/predictions.h5"}

    shutil.rmtree(bench.folder / ".snakemake")
    bench.study["surrogate"] = {"link": "nonlinear"}
    assert bench.rewritten() == {"surrogate/levels/low.h5", "surrogate/levels/high.h5"} | FINAL
    assert bench.summary()["surrogate"]["y"]["levels"]["high"]["links"] == {"nonlinear": 1}


def test_no_run_is_ever_repeated(bench, tmp_path):
    bench.study["optimize"] = {"minimize": "y", "budget": 6.5}
    bench.run()
    calls, history = bench.calls(), bench.rows("history.csv")
    assert sorted(calls) == sorted((row["level"], float(row["a"]), float(row["b"])) for row in history)
    assert 5.5 < sum(float(row["cost"]) for row in history) <= 6.5
    assert {call[1:] for call in calls[:11] if call[0] == "high"} < {call[1:] for call in calls if call[0] == "low"}
    summary = bench.summary()

    assert "Nothing to be done" in bench.run()
    bench.run("--forceall")
    shutil.rmtree(bench.folder / "results")
    shutil.rmtree(bench.folder / ".snakemake")
    bench.run("optimize", cwd=tmp_path)
    bench.run()
    assert bench.calls() == calls
    assert bench.summary() == summary

    bench.study["optimize"]["budget"] = 8
    assert "ingest/low.h5" not in bench.rewritten()
    assert len(set(bench.calls())) == len(bench.calls()) == len(bench.rows("history.csv")) > len(calls)
    best = bench.summary()["optimize"]["best"]
    assert best["value"] == pytest.approx(bench.truth(**best["inputs"]))
    assert best["value"] < bench.truth(0.3, 0.6) + 0.01
    assert sum(bench.summary()["ingest"]["levels"][level]["finished"] for level in ("low", "high")) == len(
        bench.calls()
    )
    with h5py.File(bench.results / "surrogate.h5") as file:
        assert sum(len(runs["x"]) for runs in file["runs"].values()) == len(bench.calls())


def test_an_edited_simulator_stops_and_asks(bench):
    solver = bench.folder / "solver.py"
    (bench.folder / "top.py").write_text("from solver import high\n")
    bench.high["simulator"]["python"] = "top.py:high"
    bench.run("ingest")
    solver.write_text(solver.read_text() + "# a remark\n")
    assert "solver.py" in bench.run(fails=True)

    bench.low["simulator"]["keep_runs"] = bench.high["simulator"]["keep_runs"] = True
    assert bench.rewritten("ingest") == set()
    bench.low["simulator"]["keep_runs"] = bench.high["simulator"]["keep_runs"] = False
    assert len(bench.calls()) == 11

    (bench.folder / "top.py").write_text("import solver\ndef high(p): return {'y': 100 + solver.high(p)['y']}\n")
    assert "set `version: 2`" in bench.run(fails=True)
    bench.high["simulator"]["version"] = 2
    assert bench.rewritten("ingest") == {"ingest/high.h5"}
    assert len(bench.calls()) == 14
    with h5py.File(bench.results / "ingest" / "high.h5") as file:
        assert file["y/y"].shape == (3, 1)
        assert file["y/y"][...].min() > 100
    assert "3 stored runs no longer match" in bench.call("status")


def test_excluding_and_restoring_a_run_refits_its_level(bench):
    bench.run("surrogate")
    victim = next(path.name for path in (bench.folder / "runs/bowl/work").iterdir())
    bench.call("exclude", victim)
    bench.run()
    assert sum(level["finished"] for level in bench.summary()["ingest"]["levels"].values()) == 10
    bench.call("retry", victim)
    bench.run()
    assert sum(level["finished"] for level in bench.summary()["ingest"]["levels"].values()) == 11
    assert len(bench.calls()) == 11


def test_only_training_imports_tensorflow(bench):
    trap = bench.folder / "trap" / "tensorflow.py"
    trap.parent.mkdir()
    trap.write_text("raise SystemExit('TensorFlow was imported')")
    (bench.folder / "points.csv").write_text("a,b\n0.1,0.1\n")
    bench.study |= {"optimize": {"minimize": "y", "budget": 6}, "predict": {"points": "points.csv"}}
    bench.run(env={"PYTHONPATH": str(trap.parent)})
    bench.study["infer"] = {"observed": {"y": 0.1}, "noise": {"y": 0.05}}
    assert "TensorFlow was imported" in bench.run(env={"PYTHONPATH": str(trap.parent)}, fails=True)
