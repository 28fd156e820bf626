"""The jobs of an integral, called without Snakemake."""

import re
import sys
from dataclasses import replace

import h5py
import numpy as np
import pytest
from scipy import stats

from krigflow.cli.campaigns import check_study
from krigflow.errors import KrigflowError
from krigflow.integrals.census import Census
from krigflow.integrals.events import Events
from krigflow.integrals.ranking import Ranking
from krigflow.report.contents import Contents
from krigflow.report.integral_findings import IntegralFindings
from krigflow.report.page import page
from krigflow.storage import events
from krigflow.storage.artifacts import load
from krigflow.workflow import shards
from krigflow.workflow.shipped import ROOT
from krigflow.workflow.trainings import Trainings


def integrated(study):
    trained = Trainings(study).train()
    tallies = [shards.estimate(study, trained, shard) for shard in range(study.integrate.shards)]
    return trained, shards.merge_tallies(study, trained, tallies)


def unweighted(study, trained, estimate):
    parts, path = [study.folder / f"{i}.h5" for i in range(len(study.integrate.counts))], study.folder / "events.h5"
    for shard, part in enumerate(parts):
        shards.unweight(study, trained, estimate.integral, shard, part)
    shards.merge_events(study, estimate, parts, path, parts)
    return path


def test_shards_meet_the_tolerance_and_their_events_follow_the_integrand(peak):
    study = peak.load(calls=None, tolerance=3e-4, shards=3, events=20_000)
    trained, estimate = integrated(study)
    assert abs(estimate.integral.value - 2) < 4 * estimate.integral.error < 4 * 2 * 3.3e-4
    made = load(path := unweighted(study, trained, estimate), Events)
    assert len(np.unique(made.x, axis=0)) == 20_000
    assert made.weights.sum() == pytest.approx(estimate.integral.magnitude)
    assert stats.kstest(made.x[:, 1], stats.norm(0.5, 0.1).cdf).pvalue > 1e-3
    np.testing.assert_array_equal(made.details["momenta"][:, 0, 0], made.x[:, 0])
    with h5py.File(path) as file:
        assert abs(file.attrs["events_value"] - 2) < 4 * file.attrs["events_error"]
        assert file.attrs["overweight"] == np.sum(made.weights > file.attrs["unit"])
        assert list(file.attrs["columns"]) == ["x <$>_0", "x <$>_1"]


def test_events_of_an_integrand_that_has_drifted_are_flagged(peak):
    study = peak.load(events=2000)
    trained, estimate = integrated(study)
    (peak.folder / "card.dat").write_text("1.5")
    census = events.noted(unweighted(study, trained, estimate), Census)
    assert "That disagrees" in page("peak", Contents(None, IntegralFindings(trained, estimate, None, census)))


def test_a_few_signed_events_seldom_disagree():
    rng, disagreements = np.random.default_rng(0), 0
    for count in rng.integers(1, 6, 2000):
        signs, calls = rng.choice([1, -1], count, p=[0.9, 0.1]), count + rng.negative_binomial(count, 0.1)
        disagreements += not Census(count, calls, 0, signs.sum(), count, count).agrees(10, 0.8, 0)
    assert disagreements < 10


def test_a_command_is_tried_and_integrated_over_every_kind_of_input(peak, capsys):
    server = re.search(r"```python\n(.*?)```", (ROOT / "docs/integrands.md").read_text(), re.S)[1]
    (peak.folder / "server.py").write_text(server)
    peak.study["inputs"] = {"a": {"choices": ["no", "yes", "$"]}, "b": {"bounds": [0.01, 1], "scale": "log"}}
    study = peak.load(integrand={"command": f"'{sys.executable}' -S server.py", "timeout": 60}, method="auto")
    check_study(peak.save(), trial=True)
    assert "The integrand at 8 random points gave" in capsys.readouterr().out
    trained, estimate = integrated(study)
    assert abs(estimate.integral.value - 6 * (1 - 1e-6)) < 4 * estimate.integral.error
    worse = replace(trained, history=replace(trained.history, foretold={trained.method: np.nan}), trial=None)
    ranking = Ranking.of([{"layers": None, "rate": 0.1}, {"layers": 2, "rate": 0.2}], [worse, trained])
    assert ranking.best == 1
    assert page("peak", Contents(None, IntegralFindings(trained, estimate, ranking))).count("<img") == 5


def test_an_untrained_integral_is_reported_with_its_doubt(peak):
    trained, estimate = integrated(peak.load(method="sobol", train_calls=None, calls=64))
    assert "cannot be trusted: a few points" in page("peak", Contents(None, IntegralFindings(trained, estimate)))


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("f = lambda x: x[:, 0]", "integrate.beams: .* momenta, ids, colours, scale"),
        ("f = lambda x: dict(value=x[:, 0], momenta=[[0, 0, 9, 9]], ids=1, colours=1, scale=1)", "E, px, py, pz"),
        ("import absent\nf = sum", 'peak.py: cannot load "f" .*absent'),
        ("def f(x):\n    return x[:, 2]", r"peak.py, line 2: .* IndexError.* shape \(8, 2\)"),
    ],
)
def test_a_trial_finds_a_faulty_integrand(peak, source, words):
    (peak.folder / "peak.py").write_text(source)
    peak.load(events=5, beams={"ids": [11, -11], "energies": [1, 1]})
    with pytest.raises(KrigflowError, match=words):
        check_study(peak.save(), trial=True)


def test_details_keep_their_names_and_text_but_may_not_change(tmp_path):
    x, weights, details = np.ones((2, 1)), np.ones(2), {"a/b.c": np.array(["é", "longer"]), "x": np.arange(2)}
    with events.writing(tmp_path / "first.h5", 0, []) as file:
        file.add(x, weights, details)
        for changed in ({"x": np.arange(2)}, details | {"x": weights / 2}):
            with pytest.raises(KrigflowError, match="The integrand"), events.writing(tmp_path / "bad.h5", 0, []) as bad:
                bad.add(x, weights, details)
                bad.add(x, weights, changed)
    with events.writing(tmp_path / "copy.h5", 0, []) as file:
        file.add(*next(events.batches(tmp_path / "first.h5")))
        file.note(Census())
    assert load(tmp_path / "copy.h5", Events).details["a/b.c"].tolist() == ["é", "longer"]
    assert not (tmp_path / "bad.h5").exists()
