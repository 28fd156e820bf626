import pytest

from krigflow.errors import KrigflowError
from krigflow.storage.store import Outcome, Run, Store

FIRST, SECOND = (Run.proposed("fine", "1", {"x": x, "graft": "none"}) for x in (0.1, 1 / 3))


def test_an_id_follows_from_level_version_and_inputs():
    assert Run.proposed("fine", "1", {"graft": "none", "x": 0.1}).id == FIRST.id
    others = [SECOND, Run.proposed("fine", "2", FIRST.inputs), Run.proposed("coarse", "1", FIRST.inputs)]
    assert len({run.id for run in [FIRST, *others]}) == 4


def test_each_run_is_listed_once_with_the_design_first(tmp_path):
    store = Store(tmp_path / "runs")
    assert store.runs() == []
    store.add_round("calibrate", [SECOND, FIRST], gain=0.5)
    store.add_round("design", [FIRST])
    found = [(run.inputs, run.stage, run.status) for run in store.runs()]
    assert found == [(FIRST.inputs, "design", "pending"), (SECOND.inputs, "calibrate", "pending")]
    assert store.rounds("calibrate")[0]["gain"] == 0.5


def test_the_last_outcome_holds_and_none_is_erased(tmp_path):
    store = Store(tmp_path)
    store.add_round("design", [FIRST])
    for attempt in range(12):
        store.add_outcome(FIRST, Outcome("finished", {"y": attempt}))
    assert Store(tmp_path).runs()[0].outcome == Outcome("finished", {"y": 11})
    assert store.events(FIRST) == 12


@pytest.mark.parametrize(("text", "message"), [("{", "damaged"), ("[]", "damaged"), ('{"format": 99}', "newer")])
def test_an_unreadable_record_is_refused_by_name(tmp_path, text, message):
    Store(tmp_path).add_round("design", [FIRST])
    (tmp_path / "rounds" / "design.0.json").write_text(text)
    with pytest.raises(KrigflowError, match=rf"design\.0\.json: .*{message}"):
        Store(tmp_path).runs()
