import pytest

from krigflow.errors import KrigflowError
from krigflow.integrals.training import FOAMING
from krigflow.rounds.campaign import Campaign
from krigflow.study.files import load_study
from krigflow.study.integrate import CELLED
from krigflow.workflow.checks import check
from krigflow.workflow.integrands import domain_of
from krigflow.workflow.settings import Settings
from krigflow.workflow.shipped import ROOT

BEAMS = {"ids": [11, -11], "energies": [45.6, 45.6]}


@pytest.mark.parametrize(
    ("stage", "words"),
    [
        ({"integrand": {}}, "integrate.integrand: give one of"),
        ({"integrand": {"python": "peak.py:f", "timeout": 3}}, "integrand.timeout: only a command"),
        ({"integrand": {"python": "peak.py:g"}}, 'no function "g". Mend `python` in the integrand'),
        ({"integrand": {"command": "./bridge card.dat"}}, "the command of the integrand does not exist"),
        ({"integrand": {"surrogate": "y"}}, 'integrand.surrogate: "y" is not a scalar output'),
        ({"event": 3}, 'Did you mean "events"'),
        ({"events": 2.5}, "integrate.events: found 2.5"),
        ({"beams": BEAMS}, "integrate.beams: a Les Houches file holds events"),
        ({"calls": 100, "shards": 4}, "integrate.shards: each needs 32 calls"),
        ({"hints": [[0.5]]}, "needs 2 numbers"),
        ({"scan": {}}, "integrate.scan: a scan trains flows"),
        ({"method": "flow", "scan": {"over": {"bin": [4, 8]}}}, 'scan.over.bin: .* Did you mean "bins"'),
        ({"method": "flow", "scan": {"over": {"bins": {"bounds": [4, 8]}}}}, "over.bins: .* Add `integer: true`"),
        ({"method": "flow", "scan": {"over": {"loss": ["kl", "l2"]}}}, "over.loss: this includes 'l2'"),
    ],
)
def test_mistakes_name_the_place_and_the_mend(peak, stage, words):
    with pytest.raises(KrigflowError, match=words):
        check(Campaign(peak.load(**stage)))


@pytest.mark.parametrize("section", [{"surrogate": {}}, {"outputs": {"y": {}}}, {"predict": {"points": "card.dat"}}])
def test_other_stages_need_fidelities(peak, section):
    peak.study |= section
    with pytest.raises(KrigflowError, match="is missing or empty"):
        peak.load()


def test_a_vector_is_axes_or_examples_and_never_both(bench):
    bench.study["inputs"]["v"] = {"size": 3, "bounds": [0, 1]}
    with pytest.raises(KrigflowError, match=r"inputs\.v: a surrogate needs both"):
        load_study(bench.save())
    bench.study["inputs"]["v"]["samples"] = "solver.py"
    bench.study["integrate"] = {"integrand": {"surrogate": "y"}}
    with pytest.raises(KrigflowError, match=r"inputs\.v: .* no volume"):
        load_study(bench.save())


@pytest.mark.parametrize(
    ("name", "axes"),
    {"camel/study": 4, "ring/study": 2, "jets/study": 5, "sherpa/study": 9}.items(),
)
def test_the_examples_load(name, axes):
    assert domain_of(load_study(ROOT / f"examples/{name}.yaml")).dimension == axes


def test_counts_may_be_powers_of_ten_and_are_shared_exactly(peak):
    stage = peak.load(calls=1e6, events="1e1", shards=4).integrate
    assert (stage.share, stage.counts) == (250_000, [3, 3, 2, 2])
    assert peak.load(events=2).integrate.counts == [1, 1]


def test_events_get_a_fixed_training_budget(peak):
    assert peak.load(train_calls=None, calls=None).integrate.for_training(2).training is None
    assert peak.load(events=5).integrate.for_training(2).training == 200_000
    assert peak.load(calls=5000).integrate.for_training(2).training == 5000


def test_calls_retrain_only_cells_that_a_shard_cannot_afford(peak):
    def training(**stage):
        return Settings(peak.load(**stage)).train()

    assert training(calls=10**9) == training(calls=100)
    assert training(method="auto", calls=10**9) == training(calls=2000) != training(calls=100)
    assert CELLED >= FOAMING


def test_a_longer_scan_keeps_its_candidates_and_what_the_study_sets(peak):
    stage = peak.load(method="flow", flow={"bins": 5}, scan={"candidates": 9}).integrate
    flows = stage.scan.flows(stage.flow, 0)
    assert flows[:3] == stage.scan.model_copy(update={"candidates": 3}).flows(stage.flow, 0)
    assert (flows[0], len(set(flows)), {flow.bins for flow in flows}) == (stage.flow, 9, {5})
