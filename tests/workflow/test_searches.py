"""The kinds of search, through a study."""

import numpy as np
import pytest

from krigflow.errors import KrigflowError
from krigflow.rounds.campaign import Campaign
from krigflow.study.files import load_study
from krigflow.workflow.checks import check

TRADE = """
def both(p):
    return {"y": p["a"] ** 2 + p["b"], "z": p["a"] - p["b"] ** 2, "load": p["a"] + 0.1 * p["b"]}
"""


def test_a_front_from_a_pool_under_constraints_of_both_kinds(bench):
    (bench.folder / "trade.py").write_text(TRADE)
    pool = np.random.default_rng(0).random((80, 2)).round(3)
    np.savetxt(bench.folder / "pool.csv", pool, delimiter=",", header="first,b", comments="")
    bench.study["outputs"] = {"y": {}, "z": {}, "load": {}}
    bench.study["fidelities"] = [{"name": "only", "simulator": {"python": "trade.py:both"}, "runs": 6}]
    constraints = {"load": {"max": 0.7}, "room": {"sum": {"a": 1, "b": 1}, "min": 0.3}}
    bench.study["optimize"] = {"minimize": "y", "maximize": "z", "budget": 12, "batch": 6, "constraints": constraints}
    bench.study["optimize"] |= {"candidates": "pool.csv", "columns": {"a": "first"}}
    bench.run()
    runs = [[float(row[key]) for key in ("a", "b", "y", "z", "load")] for row in bench.rows("history.csv")]
    assert all([a, b] in pool.tolist() and a + b >= 0.3 for a, b, *_ in runs)
    kept = [(y, z) for *_, y, z, load in runs if load <= 0.7]
    front = sorted((y, z) for y, z in kept if not any(u < y and v > z for u, v in kept))
    assert [(float(row["y"]), float(row["z"])) for row in bench.rows("pareto.csv")] == front
    assert len(bench.summary()["optimize"]["front"]) == len(front) > 2
    assert f"front has {len(front)} runs" in bench.call("status")


def test_a_search_picks_its_own_first_top_level_runs_and_stops_at_its_target(bench):
    del bench.high["runs"]
    bench.low["runs"], bench.study["inputs"]["b"]["step"] = 16, 0.05
    bench.study["optimize"] = {"minimize": "y", "target": 0.025, "budget": 30}
    bench.run()
    top, found = [row for row in bench.rows("history.csv") if row["level"] == "high"], bench.summary()["optimize"]
    assert {row["stage"] for row in top} == {"optimize"} and 2 <= len(top) <= 3
    assert found["reason"] == "target" and found["best"]["value"] <= 0.025
    assert {b for *_, b in bench.calls()} <= {step / 20 for step in range(21)}


def test_the_best_noisy_run_is_the_one_that_the_surrogate_rates_best(bench):
    rng = np.random.default_rng(0)
    points = [(0.7, 0.6), *rng.random((60, 2))]
    bench.table(bench.high, points, lambda a, b: -0.2 if a == 0.7 else bench.truth(a, b) + rng.normal(0, 0.08))
    bench.study |= {"fidelities": [bench.high], "outputs": {"y": {"noise": 0.08}}}
    bench.study["optimize"] = {"minimize": "y", "budget": 0}
    bench.run()
    best = bench.summary()["optimize"]["best"]
    assert bench.truth(**best["inputs"]) < 0.05 and best["value"] == pytest.approx(0.03, abs=0.05)


@pytest.mark.parametrize(
    ("search", "words"),
    [
        ({"constraints": {"yy": {"max": 1}}}, 'Did you mean "y"'),
        ({"constraints": {"y": {}}}, "give `min`, `max`"),
        ({"constraints": {"y": {"min": 2, "max": 1}}}, "Swap"),
        ({"constraints": {"y": {"equals": 1}}}, "exact value"),
        ({"constraints": {"s": {"sum": {"a": 1, "y": 1}, "max": 1}}}, "not an input that is a number"),
        ({"constraints": {"s": {"sum": {"a": 1, "b": 1}, "min": 1.5}, "a": {"max": 0.4}}}, "no point within"),
        ({"maximize": "y"}, "each once"),
        ({"candidates": "far.csv"}, "no candidate keeps"),
        ({"budget": 3.5}, "takes the cost to 4"),
    ],
)
def test_a_search_that_cannot_be_made_is_refused_before_any_run(bench, search, words):
    (bench.folder / "far.csv").write_text("a,b\n3,0.5\n")
    del bench.high["runs"]
    bench.study["optimize"] = {"minimize": "y", "budget": 20} | search
    with pytest.raises(KrigflowError, match=words):
        check(Campaign(load_study(bench.save())))
