import shutil

import pytest


@pytest.fixture
def made(rig):
    rig.script('echo call >>../../../calls; echo "y $1" >out.txt; echo "z 1$1" >field.dat')
    rig.propose(0.25, 0.5)
    rig.simulate()
    rig.keys["outputs"]["z"] = {}
    rig.simulator["extract"] = "sh read.sh {results}"
    return rig


def contents(store):
    return {path: path.read_bytes() for path in store.glob("work/*/1/**/*") if path.is_file()}


def test_a_new_output_is_read_from_kept_folders_which_stay_as_they_were(made):
    store = made.study.store_folder
    before = contents(store)
    made.write("read.sh", '(cat field.dat; echo y 99) >"$1"; rm field.dat; echo spoilt >out.txt')
    made.check()
    assert [outcome.outputs for outcome in made.simulate()] == [{"y": 0.25, "z": 10.25}, {"y": 0.5, "z": 10.5}]
    assert contents(store) == before
    assert (store / "calls").read_text() == "call\n" * 2
    assert made.campaign.due("design") == []
    assert made.campaign.initial("fine").y["z"].tolist() == [[10.25], [10.5]]
    assert len(list(store.glob("events/*"))) == 4 and not list(store.glob("work/*/extract-*/*.dat"))


def test_a_failed_extraction_loses_nothing_and_is_tried_again_once_mended(made, caplog):
    made.write("read.sh", "echo no such field; exit 1")
    assert [(outcome.status, list(outcome.outputs)) for outcome in made.simulate()] == [("finished", ["y"])] * 2
    assert "no such field" in caplog.text and made.campaign.due("design") == []
    made.write("field.dat", "z 99, from a run by hand")
    made.simulator["extract"] = "cp field.dat {results}"
    shutil.rmtree(made.study.store_folder / "work" / made.campaign.runs[0].id)
    assert [outcome.outputs for outcome in made.simulate()] == [{"y": 0.25}, {"y": 0.5, "z": 10.5}]
    assert "is gone" in caplog.text and made.campaign.due("design") == []
