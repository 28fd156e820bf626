"""Data that break other libraries."""

import subprocess
import sys

import numpy as np
import pytest
from scipy.stats import qmc

import krigflow as kf
from krigflow.fidelity.insight import relevance, worth

POINTS = np.random.default_rng(9).random((400, 2))


def high(x):
    return np.sin(5 * x[:, 0]) * (1 + x[:, 1]) + x[:, 1] ** 2


def low(x):
    return 0.7 * high(x) + 0.3 * x[:, 0] ** 2 - 1


def design(count, seed=0, dimension=2):
    return qmc.LatinHypercube(dimension, seed=seed + count).random(count)


def both(seed=0, cheap=low, counts=(40, 8)):
    return [(x, f(x)) for f, x in zip((cheap, high), (design(count, seed) for count in counts), strict=True)]


def error(model, points=POINTS):
    return np.sqrt(np.mean((model.predict(points).mean - high(points)) ** 2)) / high(points).std()


def test_equal_duplicates_change_little():
    doubled = [(np.vstack([x, x[:5]]), np.append(y, y[:5])) for x, y in both()]
    assert error(kf.fit(doubled)) < 0.02


def test_differing_duplicates_count_as_noise():
    x = np.tile(design(25), (4, 1))
    y = high(x) + 0.1 * np.random.default_rng(0).normal(size=100)
    model = kf.fit([(x, y)])
    assert error(model) < 0.08
    assert model.predict(x).std == pytest.approx(np.full(100, 0.11), rel=0.25)


def test_crowded_points_and_a_full_grid_fit_and_more_runs_do_no_harm():
    x = np.random.default_rng(0).random((800, 2))
    errors = [error(kf.fit([(x[:count], high(x[:count]))])) for count in (50, 200, 800)]
    assert errors[2] < max(errors[1], 1e-6) < errors[0] < 0.01
    grid = np.stack(np.meshgrid(*[np.linspace(0, 1, 25)] * 2), axis=-1).reshape(-1, 2)
    assert error(kf.fit([(grid, high(grid))])) < 1e-5


@pytest.mark.parametrize("count", [2, 3])
def test_fewer_top_level_runs_than_inputs_give_intervals_that_cover(count):
    def top(x):
        return high(x) + 0.5 * x[:, 2] * x[:, 3] + 0.3 * x[:, 4]

    points, inside = np.random.default_rng(1).random((300, 5)), []
    for seed in range(8):
        a, b = design(60, seed, 5), design(count, seed, 5)
        found = kf.fit([(a, low(a)), (b, top(b))]).predict(points)
        inside.append(np.mean((found.lower < top(points)) & (top(points) < found.upper)))
        assert found.std.mean() < 2 * top(points).std()
    assert np.mean(inside) > 0.85


def test_a_constant_input_is_harmless():
    model = kf.fit([(np.column_stack([x, np.full(len(x), 7.0)]), y) for x, y in both()])
    assert error(model, np.column_stack([POINTS, np.full(len(POINTS), 7.0)])) < 0.02


@pytest.mark.parametrize("value", [0.0, -3.0, 1e12])
@pytest.mark.parametrize("levels", [[0], [1], [0, 1]])
def test_a_constant_output_is_predicted(value, levels):
    data = [(x, np.full(len(y), value) if rank in levels else y) for rank, (x, y) in enumerate(both())]
    found = kf.fit(data).predict(POINTS, level=levels[-1])
    assert found.mean == pytest.approx(np.full(len(POINTS), value), rel=1e-6, abs=1e-6)
    assert np.isfinite(kf.fit(data).predict(POINTS).std).all()


@pytest.mark.parametrize(("scale", "shift"), [(1e-8, 0), (1e8, 0), (1e-2, 1e6)])
def test_units_do_not_change_the_model(scale, shift):
    units, plain = np.array([1e-9, 1e11]), kf.fit(both()).predict(POINTS)
    found = kf.fit([(x * units, shift + scale * y) for x, y in both()]).predict(POINTS * units)
    assert np.abs((found.mean - shift) / scale - plain.mean).max() < 0.25 * plain.std.max()
    assert np.mean(found.std / scale) == pytest.approx(plain.std.mean(), rel=0.35)


def test_each_of_four_levels_passes_through_its_own_runs():
    designs = [design(count) for count in (60, 30, 14, 6)]
    levels = [(x, high(x) + (3 - rank) * 0.1 * np.cos(4 * x[:, 1] + rank)) for rank, x in enumerate(designs)]
    model = kf.fit(levels)
    for rank, (x, y) in enumerate(levels):
        assert model.predict(x, level=rank).mean == pytest.approx(y, abs=2e-3)


def test_an_unrelated_level_does_no_harm_and_is_found_worthless():
    ratios, worths = [], []
    for seed in range(6):
        levels = both(seed, lambda x: np.cos(9 * x[:, 1] + 11 * x[:, 0] ** 2), (50, 16))
        model = kf.fit(levels)
        ratios.append(error(model) / error(kf.fit(levels[1:])))
        worths.append(worth(model, "y")["0"])
    assert np.median(ratios) < 1.1
    assert np.median(worths) < 1.1


def test_a_level_of_the_opposite_sign_helps_as_much():
    model = kf.fit(both(cheap=lambda x: -low(x)))
    assert error(model) < error(kf.fit(both()[1:])) / 10
    assert worth(model, "y")["0"] > 5


def test_a_cheap_level_may_lack_an_input():
    (a, _), (b, y) = both(counts=(30, 12))
    model = kf.fit([(a * [1, np.nan], np.sin(5 * a[:, 0])), (b, y)])
    assert error(model) < error(kf.fit([(b, y)])) / 2


def test_failed_runs_are_left_out_and_counted(caplog):
    (a, y), top = both()
    broken = np.append(y, [np.nan, np.inf, -np.inf])
    model = kf.fit([(np.vstack([a, a[:3]]), broken), top])
    assert "3 of 43 runs" in caplog.text
    assert (model.predict(POINTS).mean == kf.fit(both()).predict(POINTS).mean).all()


def test_rows_outside_the_bounds_are_kept_and_predictions_there_are_flagged():
    x = np.vstack([design(30), [1.3, 0.5]])
    found = kf.fit([(x, high(x))], bounds=[(0, 1), (0, 1)]).predict([[1.3, 0.5], [0.5, 0.5]])
    assert found.outside.tolist() == [True, False]
    assert found.mean[0] == pytest.approx(high(x)[-1], abs=1e-3)


def test_a_model_predicts_the_same_in_a_new_process_that_never_loads_tensorflow(tmp_path):
    model = kf.fit(both())
    model.save(tmp_path / "m.h5")
    code = "import sys, krigflow as kf; p = kf.load('m.h5').predict([[0.2, 0.7]]); print(*p.mean, *p.std)"
    code += "; assert 'tensorflow' not in sys.modules"
    printed = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, check=True).stdout
    found = model.predict([[0.2, 0.7]])
    assert list(map(float, printed.split())) == pytest.approx([*found.mean, *found.std], rel=1e-9)


def test_relevance_matches_the_closed_form_for_ishigami():
    x = design(200, dimension=3)
    a, b, c = (2 * np.pi * x - np.pi).T
    model = kf.fit([(x, np.sin(a) * (1 + 0.1 * c**4) + 7 * np.sin(b) ** 2)], bounds=[(0, 1)] * 3)
    assert list(relevance(model, "y").values()) == pytest.approx([0.558, 0.442, 0.244], abs=0.05)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("faults", [[30.0], [-3.0], [1e6, 20.0]])
def test_a_diverged_cheap_run_is_set_aside_and_named(seed, faults, caplog):
    (x, y), top = both(seed)
    y[: len(faults)] += faults
    model = kf.fit([(x, y), top])
    assert error(model) < 0.03
    assert model.describe()["y"]["0"]["outliers"][0] == {"x0": x[0, 0], "x1": x[0, 1]}
    assert caplog.text.count("set aside") == len(faults)
    assert not kf.fit([(x, y)]).describe()["y"]["0"]["outliers"]


@pytest.mark.parametrize("seed", range(4))
def test_runs_beside_a_jump_are_kept(seed):
    a, b = design(45, seed, 1), design(5, seed, 1)
    assert not kf.fit([(x, np.sign(x[:, 0] - 0.47)) for x in (a, b)]).describe()["y"]["0"]["outliers"]


def test_a_run_is_set_aside_in_a_level_that_is_trained_variationally():
    a, b, c = (design(count, 0, 1) for count in (9, 24, 6))
    squared = [np.sin(4 * np.pi * x[:, 0]) ** 2 for x in (b, c, POINTS)]
    squared[0][0] += 30
    model = kf.fit([(a, np.sin(4 * np.pi * a[:, 0])), (b, squared[0]), (c, 2 * squared[1])], link="nonlinear")
    assert len(model.describe()["y"]["1"]["outliers"]) == 1
    assert model.predict(POINTS[:, :1], level=1).mean == pytest.approx(squared[2], abs=0.01)
