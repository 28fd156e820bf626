"""A mistake gives one message, and where it can be known, before any job."""

import subprocess
import sys
from pathlib import Path

import pytest

from krigflow.errors import KrigflowError
from krigflow.rounds.campaign import Campaign
from krigflow.storage.store import Store
from krigflow.study.files import load_study
from krigflow.workflow.checks import check

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda b: b.study.update(optimize={"minimize": "y", "budget": 4}), ["optimize.budget", "cost to 5", "Raise"]),
        (lambda b: b.study.update(infer={"observed": {"y": 1}, "noise": {"y": 0}}), ["infer.noise.y", "positive"]),
        (lambda b: b.study.update(optimize={"match": {"y": [1, 2]}, "budget": 9}), ["optimize.match.y", "2 values"]),
        (lambda b: b.study.update(predict={"points": "solver.py"}), ["solver.py"]),
        (lambda b: b.table(b.high, [(0, 0)]), ["high.csv", "has 1 runs", "at least 2"]),
        (lambda b: b.high.update(simulator={"python": "solver.py:hihg"}), ["solver.py", '"hihg"']),
        (lambda b: b.high.update(simulator={"command": "./solver.py {results}"}), ["solver.py", "chmod"]),
        (lambda b: b.high.update(simulator={"command": "python3 solv.py {results}"}), ["solv.py", "does not exist"]),
        (
            lambda b: (b.table(b.high, [(0, 0), (0.5, 1)]), b.study["inputs"]["a"].update(integer=True)),
            ["row 3", "whole"],
        ),
        (lambda b: (b.folder / "solver.py").write_text("def low(:"), ["solver.py, line 1"]),
    ],
)
def test_checks_name_the_place_and_the_mend(bench, change, words):
    change(bench)
    with pytest.raises(KrigflowError) as caught:
        check(Campaign(load_study(bench.save())))
    assert all(word in str(caught.value) for word in words), caught.value


def test_a_bad_cell_stops_everything_before_any_job(bench):
    bench.table(bench.high, [(0, 0), (1, 1), (0.5, 0.5)])
    table = bench.folder / "high.csv"
    table.write_text(table.read_text().replace(",1,1,", ",1,one,"))
    words = [sys.executable, "-m", "snakemake", "-s", ROOT / "Snakefile", "-c1", "--configfile", bench.save()]
    direct = subprocess.run(words, cwd=bench.folder, capture_output=True, text=True)
    assert direct.returncode
    for output in (bench.run(fails=True), bench.call("check", fails=True), direct.stderr):
        assert output.count('high.csv, row 3, column "b": "one" is not a number') == 1
        assert "Traceback" not in output
    assert not bench.calls()
    assert not bench.results.exists()


def test_a_simulator_that_never_works_stops_early_and_can_be_mended(bench):
    solver, bench.high["runs"] = bench.folder / "solver.py", 20
    good = solver.read_text()
    (bench.folder / "top.py").write_text(
        "import solver\ndef high(p):\n    solver.high(p)\n    raise OSError('no mesh')\n"
    )
    bench.high["simulator"]["python"] = "top.py:high"
    assert "OSError: no mesh" in bench.run("ingest", fails=True)
    failures = sum(call[0] == "high" for call in bench.calls())
    assert 5 <= failures <= 6
    (bench.folder / "top.py").write_text(good)
    bench.run("ingest")
    assert sum(call[0] == "high" for call in bench.calls()) == failures + 20


def test_a_second_launch_is_refused(bench):
    with Store(bench.folder / "runs" / "bowl").lock("launch"):
        assert "another launch" in bench.run(fails=True)
    assert not bench.calls()


def test_a_trial_makes_one_run_outside_the_store(bench):
    assert "gave y = " in bench.call("check", "--try")
    assert bench.calls() == [("low", 0.5, 0.5)]
    assert not (bench.folder / "runs").exists()
