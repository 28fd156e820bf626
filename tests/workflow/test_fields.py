"""Studies whose levels and observations have their own coordinates and errors."""

import json
import shutil
from pathlib import Path
from runpy import run_path

import numpy as np
import pytest
from ruamel.yaml import YAML

import krigflow as kf
from krigflow.errors import KrigflowError
from krigflow.rounds.campaign import Campaign
from krigflow.storage.readings import read_observation
from krigflow.study.files import load_study
from krigflow.uncertainty.observation import Observation
from krigflow.workflow.checks import check

BURGERS = Path(__file__).parents[2] / "examples" / "burgers"


@pytest.fixture
def burgers(bench):
    shutil.copytree(BURGERS, bench.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("runs"))
    bench.study = YAML(typ="safe").load(BURGERS / "study.yaml") | {"name": "bowl"}
    return bench


def test_burgers_is_fitted_explored_and_calibrated_from_a_few_probes(burgers):
    solve, probes = run_path(str(BURGERS / "burgers.py"))["solve"], np.arange(3, 200, 40)
    observed = {"observed": {"u": solve(2.4, -0.8, 200)[probes].tolist()}, "noise": {"u": 0.01}}
    burgers.study["infer"] = observed | {"coordinates": {"u": (2 * np.pi * probes / 200).tolist()}}
    burgers.study["optimize"] = {"explore": "u", "budget": 19.2, "batch": 4}
    burgers.run("optimize", "surrogate")
    assert 18.2 < float(burgers.rows("history.csv")[-1]["spent"]) <= 19.2
    model = kf.load(burgers.results / "surrogate.h5")
    observation = Observation(model, *read_observation(load_study(burgers.save())))
    grid = np.random.default_rng(0).random((4000, 2))
    likeliest = model.space.at(grid[[observation.log_likelihood(grid).argmax()]])[0]
    assert likeliest == pytest.approx([2.4, -0.8], abs=0.1)
    points = np.random.default_rng(0).uniform([1, -1.5], [3, 1.5], (20, 2))
    truth, alone = np.array([solve(*x, 60) for x in points]), kf.fit([(model.runs[-1].x, model.runs[-1].y["u"])])
    assert (model.predict(points).mean - truth).std() < (alone.predict(points).mean - truth).std() / 5


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (
            lambda s: s["fidelities"][0].update(coordinates={"u": [0, 1, 2]}),
            r'"coarse", coordinates\.u.*not extrapolated',
        ),
        (lambda s: s["outputs"]["u"].update(size=60), "61 coordinates and size 60"),
        (lambda s: s["outputs"]["u"].pop("coordinates"), "not an output that has `coordinates`"),
        (
            lambda s: s.update(infer={"observed": {"u": 1}, "noise": {"u": 1}, "coordinates": {"u": [1, 7]}}),
            "wanted at 7",
        ),
    ],
)
def test_wrong_coordinates_are_refused_before_any_job(burgers, change, words):
    change(burgers.study)
    with pytest.raises(KrigflowError, match=words):
        check(Campaign(load_study(burgers.save())))


def test_errors_come_from_tables_and_simulators_and_a_cheap_level_may_lack_an_output(bench):
    rng = np.random.default_rng(0)
    x, deviations = rng.random((40, 2)), np.where(np.arange(40) % 2, 0.5, 1e-4)
    rows = np.column_stack([x, bench.truth(*x.T) + deviations * rng.normal(size=40), deviations])
    rows[0, 2:] = np.nan
    np.savetxt(bench.folder / "low.csv", rows, delimiter=",", header="a,b,y,sigma", comments="")
    (bench.folder / "top.py").write_text(
        "from solver import *\ndef top(p):\n    return high(p) | {'sigma': 1e-4, 'z': p['a']}\n"
    )
    bench.study["outputs"] = {"y": {"noise": "sigma"}, "z": {}}
    bench.study["fidelities"] = [
        {"name": "low", "data": "low.csv"},
        {"name": "high", "simulator": {"python": "top.py:top"}, "runs": 5},
    ]
    bench.study["surrogate"] = {"hyperparameters": "mcmc", "link": "linear"}
    bench.run()
    model = kf.load(bench.results / "surrogate.h5")
    assert model.runs[1].noise["y"].tolist() == [[1e-4]] * 5
    assert model.predict(x, output="y").mean == pytest.approx(bench.truth(*x.T), abs=0.02)
    assert json.dumps(bench.summary()["ingest"]["levels"]["low"]).startswith('{"finished": 39, "failed": 1')
    assert bench.summary()["surrogate"]["z"]["relevance"]["b"] < 0.05
    report = (bench.results / "report.html").read_text()
    assert "The Markov chains of high" in report
    assert "times as large without it" in report
    (bench.folder / "low.csv").write_text("a,b,y,sigma\n0,0,1,0.1\n1,1,2,\n")
    assert 'row 3, column "sigma"' in bench.call("check", fails=True)


def test_a_field_of_the_wrong_size_stops_the_study_and_loses_no_run(bench):
    (bench.folder / "top.py").write_text(
        "from solver import *\ndef top(p):\n    return high(p) | {'u': [p['a']] * 3}\n"
    )
    bench.high["simulator"]["python"], bench.study["fidelities"] = "top.py:top", [bench.high]
    bench.study["outputs"] = {"y": {"noise": 0.02}, "u": {"size": 4}}
    assert 'gives 3 values of "u"' in bench.run("surrogate", fails=True)
    bench.study["outputs"]["u"]["size"] = 3
    bench.run("surrogate")
    model = kf.load(bench.results / "surrogate.h5")
    assert (len(bench.calls()), model.runs[0].has("u").sum()) == (3, 3)
    assert model.describe()["y"]["high"]["given_noise"] == pytest.approx(0.02)
