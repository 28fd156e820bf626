"""These need SHERPA to name a conda environment that has sherpa=2.2.16. Where it is set, none skips."""

import os
import runpy
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from scipy.stats import qmc

import krigflow as kf
from krigflow.errors import KrigflowError

EXAMPLES = Path(__file__).parents[2] / "examples"
JETS = runpy.run_path(str(EXAMPLES / "jets/jets.py"))

pytestmark = pytest.mark.skipif(not os.getenv("SHERPA"), reason="Sherpa is absent: see examples/sherpa/README.md")


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """The example, built once for all of pytest's workers."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "sherpa"
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            shutil.copytree(EXAMPLES / "sherpa", folder, ignore=shutil.ignore_patterns("bridge", "runs", "results"))
        subprocess.run(["make", "-C", folder], check=True)
    return folder


def uniform(f, count):
    return np.random.default_rng(0).random((count, f.dimension))


def test_three_jets_with_learned_colour_have_the_closed_form(folder):
    bounds = [{"choices": list(range(count))} for count in (3, 2, 3)] + [(0, 1)] * 6
    with kf.Piped("./bridge jets.dat --learn-colour", folder) as f:
        found = kf.integrate(f, bounds, train_calls=50_000, calls=50_000, method="mixture", seed=0)
    assert abs(found.value - JETS["closed_form"]()) < 3 * found.error < 0.015 * found.value


def test_random_colour_has_the_cross_section_and_the_asymmetry_of_the_analytic_matrix_element(folder):
    with kf.Piped("./bridge jets.dat --optimise=5e4", folder) as f:
        events = f(uniform(f, 60_000))
    assert set(map(tuple, events["ids"][events["value"] > 0])) == {(11, -11, 21, 1, -1)}
    x = qmc.scale(qmc.Sobol(5, rng=0).random_base2(15), [0, 0, -1, 0, 0], [1, 1, 1, 2 * np.pi, 2 * np.pi])
    x[:, :2] = 1 - (gaps := 0.01 ** x[:, :2])
    forward = np.average(np.sign(x[:, 2]), weights=JETS["cross_section"](x)["value"] * gaps.prod(axis=1))
    for factor, exact in ((1, 1), (np.sign(events["momenta"][:, 3, 3]), forward)):
        weights = events["value"] * factor / JETS["closed_form"]()
        assert abs(weights.mean() - exact) < 3 * weights.std() / len(weights) ** 0.5 < 0.02


def test_a_point_has_one_event_whatever_came_before_and_faces_are_finite(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    with kf.Piped("./bridge boson.dat", folder) as f, kf.Piped("./bridge boson.dat", folder) as g:
        x = uniform(f, 2000)
        x[np.arange(18), np.arange(18) // 2] = np.arange(18) % 2
        first, second = f(x), g(x[::-1])
    assert x.shape[1] == 9 and np.isfinite(first["value"]).all() and not list(tmp_path.iterdir())
    for name, column in first.items():
        np.testing.assert_array_equal(column, second[name][::-1])


def test_one_beam_channel_gives_the_cross_section_of_all(folder):
    found = []
    for option, dimension in (("--optimise=2e4", 4), ("--beam-channel=Resonance_80.385_Uniform", 3)):
        with kf.Piped(f"./bridge boson.dat NJETS:=0 {option}", folder) as f:
            assert f.dimension == dimension
            found.append(f(uniform(f, 20_000))["value"])
    (first, second), error = np.mean(found, axis=1), np.sqrt(np.var(found, axis=1).sum() / 20_000)
    assert abs(first - second) < 3 * error < 0.05 * first


@pytest.mark.parametrize("tags", ["NJETS:=2", "NJETS:=0 LEPTON1:=11 LEPTON2:=-11"])
def test_events_of_a_group_conserve_momentum_charge_and_colour(folder, tags):
    with kf.Piped(f"./bridge boson.dat {tags}", folder) as f:
        events = f(uniform(f, 2000))
    p, ids, colours = (events[name][events["value"] > 0] for name in ("momenta", "ids", "colours"))
    assert len(np.unique(ids, axis=0)) > 8
    np.testing.assert_allclose(p[:, :2].sum(axis=1), p[:, 2:].sum(axis=1), atol=1e-5)
    thirds = np.sign(ids) * np.select([abs(ids) == 11, abs(ids) > 11, ids % 2 == 0], [-3, 0, 2], -1)
    np.testing.assert_array_equal(thirds[:, :2].sum(axis=1), thirds[:, 2:].sum(axis=1))
    for side, sign in enumerate((1, -1)):
        np.testing.assert_array_equal(colours[..., side] > 500, (ids == 21) | np.isin(sign * ids, range(1, 6)))
    assert (colours[..., 0] != colours[..., 1])[ids == 21].all()
    outgoing = np.sort(np.concatenate([colours[:, :2, ::-1], colours[:, 2:]], axis=1), axis=1)
    np.testing.assert_array_equal(outgoing[..., 0], outgoing[..., 1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.dat", "No card"),
        ("jets.dat --fast", "no such option"),
        ("jets.dat BEAM_1=2", "status"),
        ("boson.dat --beam-channel=x", "Choose from.*Simple_Pole_1_Uniform"),
        ("jets.dat --beam-channel=x", "no partons"),
    ],
)
def test_a_mistake_is_reported(folder, arguments, message):
    with pytest.raises(KrigflowError, match=message):
        kf.Piped(f"./bridge {arguments}", folder)(np.zeros((1, 6)))
