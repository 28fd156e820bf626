import json
from concurrent.futures import ThreadPoolExecutor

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
def test_a_record_that_nothing_can_rebuild_is_refused_by_name(tmp_path, text, message):
    Store(tmp_path).add_round("design", [FIRST])
    for folder in (tmp_path, tmp_path / "copies"):
        (folder / "rounds" / "design.0.json").write_text(text)
    with pytest.raises(KrigflowError, match=rf"design\.0\.json: .*{message}"):
        Store(tmp_path).runs()


@pytest.mark.parametrize("length", [0, 40])
def test_truncated_records_are_restored_and_kept_aside(tmp_path, length):
    store = Store(tmp_path)
    store.add_round("design", [FIRST, SECOND], gain=0.5)
    store.add_outcome(FIRST, Outcome("excluded", {"y": 1}))
    store.add_consent("a", "b")
    before = (store.runs(), store.rounds("design"), store.consents())
    records = {path: path.read_bytes() for path in tmp_path.glob("*/*.json")}
    for path, content in records.items():
        path.write_bytes(content[:length])
    assert (store.runs(), store.rounds("design"), store.consents()) == before
    assert records == {path: path.read_bytes() for path in records}
    aside = [path.read_bytes() for path in tmp_path.glob("damaged/*/*")]
    assert sorted(aside) == sorted(content[:length] for content in records.values())


def test_a_round_that_is_lost_with_its_copy_is_rebuilt_from_events(tmp_path):
    store = Store(tmp_path)
    store.add_round("design", [FIRST])
    store.add_round("optimize", [SECOND])
    store.add_outcome(store.runs()[0], Outcome("finished", {"y": 1}))
    before = store.runs()
    for path in tmp_path.rglob("design.0.json"):
        path.write_text("")
    assert store.runs() == before == store.runs()
    assert len(list(tmp_path.glob("damaged/rounds/design.0.*"))) == 1


def test_a_store_of_the_first_release_opens_whole(tmp_path):
    proposal = {"id": FIRST.id, "level": "fine", "version": "1", "inputs": FIRST.inputs}
    outcome = {"status": "finished", "outputs": {"y": 2.0}, "fingerprint": {"a": "b"}, "seconds": 1.5, "message": ""}
    event = {"level": "fine", "inputs": FIRST.inputs, "outcome": outcome}
    for name, record in [("rounds/design.0.json", {"runs": [proposal]}), (f"events/{FIRST.id}.0.json", event)]:
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(json.dumps({"format": 1} | record))
    assert Store(tmp_path).runs() == [Run(**proposal, stage="design", outcome=Outcome(**outcome))]


def test_writers_at_once_lose_no_record(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda index: Store(tmp_path).add_round("design", [], index=index), range(24)))
    assert sorted(record["index"] for record in Store(tmp_path).rounds("design")) == list(range(24))
