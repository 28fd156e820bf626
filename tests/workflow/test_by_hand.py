"""A level that the user runs, over several sittings."""

import numpy as np

from krigflow.rounds.campaign import Campaign
from krigflow.storage.store import Run, Store
from krigflow.study.files import load_study


def answer(bench, row, *, shift=0.0, named=True, blank=False):
    a, b = abs(float(row["a"]) - shift), float(row["b"])
    with (bench.folder / "high.csv").open("a") as table:
        table.write(f"{row['id'] * named},{a},{b},{'' if blank else bench.truth(a, b)}\n")


def test_proposals_stand_until_answered_or_declined(bench):
    bench.table(bench.low, np.random.default_rng(0).random((6, 2)))
    bench.table(bench.high, [(0.9, 0.1), (0.1, 0.1), (0.8, 0.9)])
    bench.low["cost"] = 1
    bench.study["optimize"] = {"minimize": "y", "budget": 4, "batch": 2}
    bench.run()
    first, second = bench.rows("proposals.csv")
    assert bench.summary()["optimize"]["reason"] == "waiting"

    answer(bench, first, blank=True)
    bench.run("optimize", "--forceall")
    assert bench.rows("proposals.csv") == [first, second]

    answer(bench, first, shift=0.02)
    assert "surrogate/levels/low.h5" not in bench.rewritten("optimize")
    kept, third = bench.rows("proposals.csv")
    assert kept == second
    (done,) = bench.rows("history.csv")
    assert (done["id"], float(done["a"])) == (first["id"], abs(float(first["a"]) - 0.02))

    bench.call("exclude", second["id"])
    answer(bench, third, named=False)
    bench.run("optimize")
    last = bench.rows("proposals.csv")
    assert len(last) == 2
    assert not {row["id"] for row in last} & {first["id"], second["id"], third["id"]}

    for row in last:
        answer(bench, row)
    bench.run()
    assert bench.rows("proposals.csv") == []
    found = bench.summary()
    assert (found["optimize"]["spent"], found["optimize"]["reason"]) == (4, "budget")
    assert found["ingest"]["levels"]["high"]["finished"] == 7


def test_an_empty_table_gets_a_design_and_typed_results_are_kept(bench):
    bench.table(bench.high, [])
    bench.study["optimize"] = {"minimize": "y", "budget": 12}
    assert "proposals.csv" in bench.run()
    rows, path = bench.rows("proposals.csv"), bench.results / "proposals.csv"
    assert [row["level"] for row in rows] == ["high"] * 3
    assert len(bench.calls()) == 8

    typed = path.read_text().replace(",\n", ",0.125\n", 1)
    path.write_text(typed)
    assert "high.csv" in bench.run("--forceall", fails=True)
    assert path.read_text() == typed

    for row in rows:
        answer(bench, row)
    bench.run()
    assert (bench.results / "proposals.edited-1.csv").read_text() == typed
    assert [row["level"] for row in bench.rows("proposals.csv")] == ["high"]


def test_a_cheap_table_does_not_hold_up_a_simulator(bench):
    bench.table(bench.low, np.random.default_rng(0).random((6, 2)))
    bench.study["optimize"] = {"minimize": "y", "budget": 5}
    bench.run("optimize")
    assert [call[0] for call in bench.calls()] == ["high"] * 5


def test_a_row_answers_one_proposal_and_a_mistyped_id_is_refused(bench):
    bench.table(bench.high, [(0.9, 0.1), (0.1, 0.1)])
    runs = [Run.proposed("high", "1", {"a": a, "b": 0.5}) for a in (0.3, 0.3004)]
    Store(bench.folder / "runs" / "bowl").add_round("optimize", runs)
    answer(bench, {"id": "", "a": 0.3002, "b": 0.5})
    assert [run.status for run in Campaign(load_study(bench.save())).runs] == ["finished", "pending"]
    answer(bench, {"id": runs[1].id[:-1] + "x", "a": 0.4, "b": 0.5})
    assert f'Did you mean "{runs[1].id}"' in bench.call("check", fails=True)


def test_the_best_run_lies_within_the_bounds(bench):
    bench.table(bench.high, [(0.3, 0.6), (0.6, 0.1), (0.8, 0.9), (0.9, 0.5)])
    bench.high["simulator"] = {"python": "solver.py:high"}
    bench.study["inputs"]["a"]["bounds"] = [0.6, 1]
    bench.study["optimize"] = {"minimize": "y", "budget": 6}
    bench.run()
    best = bench.summary()["optimize"]["best"]
    assert 0.6 <= best["inputs"]["a"] < 0.61
    assert best["value"] < 0.13
