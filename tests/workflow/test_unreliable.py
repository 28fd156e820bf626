"""A search whose simulator hangs and is killed, and whose study changes afterwards."""

import pytest

from krigflow.rounds.campaign import Campaign
from krigflow.study.files import load_study

SOLVE = """\
echo "$1" >>../../../calls
mkdir ../../../killed 2>/dev/null && kill -KILL $$
awk -v a="$1" 'BEGIN { exit a < 0.75 }' && sleep 60
awk -v a="$1" 'BEGIN { printf "y %.17g\\n", (a - 0.3)^2 }' >out.txt
echo "z $1" >field.dat
"""


def test_a_search_outlasts_a_hang_and_a_kill_and_then_a_change_of_study(bench):
    (bench.folder / "case").mkdir()
    (bench.folder / "case/solve.sh").write_text(SOLVE)
    (bench.folder / "case/mesh").write_text("coarse")
    simulator = {"command": "sh solve.sh {a}", "case": "case", "link": "mesh", "results": "out.txt", "timeout": 2}
    bench.study["inputs"].pop("b")
    bench.study["fidelities"] = [{"name": "high", "simulator": simulator, "runs": 4}]
    bench.study["optimize"] = {"minimize": "y", "budget": 6}
    assert "killed from outside" in bench.run("optimize")
    rows, calls = bench.rows("history.csv"), bench.folder / "runs/bowl/calls"
    assert [row["status"] for row in rows] == ["failed" if float(row["a"]) >= 0.75 else "finished" for row in rows]
    assert [row["status"] for row in rows].count("failed") == 1 and len(rows) > 4
    assert len(calls.read_text().split()) == len(rows) + 1

    bench.study["outputs"]["z"], simulator["extract"] = {}, "cp field.dat {results}"
    bench.run("ingest")
    finished = Campaign(load_study(bench.save())).select(status="finished")
    assert [run.outcome.outputs["z"] for run in finished] == [run.inputs["a"] for run in finished]

    (bench.folder / "case/mesh").write_text("finer")
    assert "(case/mesh)" in bench.run(fails=True)
    assert len(calls.read_text().split()) == len(rows) + 1


@pytest.mark.parametrize(("level", "fails", "calls"), [("high", False, [("high", 0.5, 0.5)]), ("hihg", True, [])])
def test_any_level_can_be_tried(bench, level, fails, calls):
    assert "high" in bench.call("check", "--try", "--level", level, fails=fails)
    assert bench.calls() == calls
