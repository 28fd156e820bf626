"""Checkpoints: what is used again, and what never is."""

import numpy as np
import pytest

from krigflow.errors import KrigflowError
from krigflow.storage.checkpoints import Checkpoints, sweep
from krigflow.workflow.trainings import Trainings


def draws(trained):
    return trained.estimator.push(np.random.default_rng(0).random((50, trained.estimator.width)))[0]


@pytest.mark.parametrize("method", ["mixture", "foam", "vegas"])
def test_a_broken_training_resumes_to_the_same_numbers(peak, method):
    unbroken = Trainings(peak.load(method=method)).train()
    whole, peak.study["store"] = peak.count(), "elsewhere"
    (peak.folder / "limit").write_text(str(2 * len(peak.calls()) - 2))
    with pytest.raises(KrigflowError, match=r'peak\.py, line 9: "f" raised OSError: no licence'):
        Trainings(peak.load()).train()
    (peak.folder / "limit").unlink()
    before, resumed = peak.count(), Trainings(peak.load()).train()
    assert 0 < peak.count() - before < whole / 2
    np.testing.assert_array_equal(draws(resumed), draws(unbroken))
    assert resumed.history.foretold == unbroken.history.foretold


def test_a_damaged_step_is_taken_again_with_all_later_ones_even_after_a_kill(tmp_path):
    def steps(names, value):
        memory = Checkpoints(tmp_path, None, 0)
        return [memory(name, lambda: value) for name in names]

    assert steps("abc", 1) == steps("abc", 2) == [1, 1, 1]
    (tmp_path / "b.h5").write_bytes((tmp_path / "b.h5").read_bytes()[:200])
    assert steps("ab", 3) == [1, 3]
    assert steps("abc", 4) == [1, 3, 4]


def test_only_the_same_integrand_has_the_same_checkpoints(peak):
    def folder(**stage):
        return Trainings(peak.load(**stage)).shared

    peak.study["inputs"] = {"a": {"bounds": [0, 1]}, "b": {"bounds": [0, 2]}}
    seen = [folder()]
    assert folder(calls=10**6, events=5, shards=3, flow={"bins": 4}, resources={"threads": 2}) in seen
    for change in [
        lambda: (peak.folder / "card.dat").write_text("3"),
        lambda: (peak.folder / "peak.py").write_text("import solver\nf = sum"),
        lambda: (peak.folder / "solver.py").write_text(""),
        lambda: peak.stage["integrand"].update(version=2),
        lambda: peak.study.update(seed=1),
        lambda: peak.study["inputs"]["a"].update(bounds=[0, 3]),
        lambda: peak.stage.update(integrand={"command": "cat card.dat"}),
        lambda: (peak.folder / "card.dat").write_text("4"),
    ]:
        change()
        assert folder() not in seen
        seen.append(folder())
    study = peak.load()
    assert Trainings(study.model_copy(update={"inputs": dict(reversed(study.inputs.items()))})).shared not in seen


def test_stale_checkpoints_go_unless_they_were_dear(tmp_path):
    for name in ("now", "old", "old-flow"):
        Checkpoints(tmp_path / name, None, 0)("step", lambda: 1)
    (tmp_path / "empty").mkdir()
    sweep(tmp_path, [tmp_path / "now"], dear=1e-12)
    assert {path.name for path in tmp_path.iterdir()} == {"now", "old", "old-flow"}
    sweep(tmp_path, [tmp_path / "now"])
    assert {path.name for path in tmp_path.iterdir()} == {"now"}


def test_candidates_share_their_survey_and_resume_their_flows(peak):
    flow = {"steps": 30, "layers": 2, "width": 4, "depth": 1, "bins": 2, "coupling": "linear"}
    trainings = Trainings(peak.load(method="auto", flow=flow, scan={"candidates": 2, "over": {"rate": [0.02, 0.03]}}))
    trainings.survey()
    surveyed, candidates = peak.count(), [trainings.train(index) for index in (0, 1)]
    assert surveyed > 1000
    assert peak.count() == surveyed + sum(one.calls - surveyed for one in candidates)
    assert not np.array_equal(*(one.history.losses for one in candidates))
    max(trainings.folders[2].glob("flow-teach*")).unlink()
    np.testing.assert_array_equal((resumed := trainings.train(1)).history.losses, candidates[1].history.losses)
    np.testing.assert_array_equal(draws(resumed), draws(candidates[1]))
