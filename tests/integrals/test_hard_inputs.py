"""Integrands that break other integrators."""

import ast
import re
import tracemalloc

import numpy as np
import pytest
from scipy.special import ndtr

import krigflow as kf
from krigflow.integrals import tally
from krigflow.sampling.channels import Channels

METHODS = ["auto", "sobol", "vegas", "foam", "mixture"]
SQUARE = [(0, 1)] * 2


def bump(x, centre, sigma):
    return np.exp(-np.sum((x - centre) ** 2, axis=1) / (2 * sigma**2)) / (2 * np.pi * sigma**2) ** (x.shape[1] / 2)


def holds(r, exact, precision):
    assert abs(r.value - exact) <= 4 * r.error <= 4 * precision * abs(exact) and not r.doubt


@pytest.mark.parametrize("method", METHODS)
def test_a_constant(method):
    r = kf.integrate(lambda x: np.full(len(x), 2.5), [(-1, 3), (10, 12)], calls=4000, method=method)
    holds(r, 20, 1e-12 if method in ("auto", "sobol", "foam") else 2e-2)


@pytest.mark.parametrize("method", METHODS)
def test_the_scale_changes_nothing(method):
    found = [
        kf.integrate(lambda x, s=s: s * bump(x, 0.5, 0.08), SQUARE, calls=4000, method=method)
        for s in 2.0 ** np.array([0, -200, 200, 700])
    ]
    holds(found[0], 1, 3e-2)
    assert [r.value / r.error for r in found] == pytest.approx([found[0].value / found[0].error] * 4, rel=1e-6)
    assert [r.value / found[0].value for r in found] == pytest.approx(2.0 ** np.array([0, -200, 200, 700]), rel=1e-9)


@pytest.mark.parametrize("scale", [1e-60, 1e60])
def test_one_dimension_on_other_limits(scale):
    holds(kf.integrate(lambda x: scale * np.sin(x[:, 0]), (-1, 2), calls=4000), scale * (np.cos(1) - np.cos(2)), 1e-4)


def test_a_signed_integrand_gives_signed_events():
    r = kf.integrate(lambda x: bump(x, 0.3, 0.05) - 0.4 * bump(x, 0.7, 0.05), [(0, 1)] * 4, calls=20_000)
    holds(r, 0.6, 5e-3)
    events = r.events(5000)
    assert np.array_equal(events.weights > 0, events.x.mean(axis=1) < 0.5)
    assert events.weights.sum() == pytest.approx(0.6, abs=0.07)


def test_an_integral_of_zero_does_not_go_on_for_ever():
    r = kf.integrate(lambda x: np.sin(7 * (x[:, 0] - x[:, 1])), SQUARE, tolerance=1e-2)
    assert abs(r.value) < 4 * r.error < 1e-3 and r.calls < 10**6


@pytest.mark.parametrize(
    "settings", [{"calls": 2000}, {"calls": 100}, {"calls": 2000, "method": "sobol"}, {"method": "sobol"}]
)
def test_no_support_is_an_error_that_names_hints(settings):
    with pytest.raises(kf.KrigflowError, match=r"no support was found.*`hints`"):
        kf.integrate(lambda x: np.zeros(len(x)), SQUARE, **settings)


@pytest.mark.parametrize("background", [0, 1])
def test_a_hint_finds_a_needle(background):
    centre = [3.1, 0.7, 2.2, 1.5]
    r = kf.integrate(lambda x: bump(x, centre, 1e-4) + background / 256, [(0, 4)] * 4, calls=20_000, hints=[centre])
    holds(r, 1 + background, 5e-3)


@pytest.mark.parametrize("hints", [None, [[0.37, 0.9, 0.9, 0.9]]])
def test_a_resonance_on_a_background_is_followed_along_the_other_axes(hints):
    width = 1e-7 if hints else 3e-4
    r = kf.integrate(lambda x: bump(x[:, :1], 0.37, width) + 2 * x[:, 3], [(0, 1)] * 4, calls=30_000, hints=hints)
    holds(r, 2, 1e-3)


def test_a_hint_in_the_far_tail_of_a_law():
    r = kf.integrate(lambda x: x[:, 0] > 5.5, [{"distribution": {"name": "norm"}}], calls=10_000, hints=[5.6])
    holds(r, ndtr(-5.5), 1e-2)


@pytest.mark.parametrize(("f", "bounds"), [(lambda x: 1 / x, (0, 1)), (lambda x: 1 / (1 + x), (0, np.inf))])
def test_a_divergent_integral_is_doubted(f, bounds):
    assert "may diverge" in kf.integrate(f, bounds, calls=100_000).doubt


def test_a_region_that_few_scouts_met_is_doubted():
    r = kf.integrate(lambda x: np.all(np.abs(x - 0.4) < 0.07, axis=1), [(0, 1)] * 4, calls=10_000)
    assert "another such region may be missing" in r.doubt


def test_a_masked_value_is_not_read():
    with pytest.raises(kf.KrigflowError, match="is nan at"):
        kf.integrate(lambda x: np.ma.sqrt(x[:, 0] - 0.5), SQUARE, calls=1000)


@pytest.mark.parametrize("dimension", [2, 6])
def test_points_keep_away_from_faces_that_hold_no_mass(dimension):
    def f(x):
        return np.where(np.abs(x - 0.5).max(axis=1) < 0.5 - 1e-10, 1 + (x[:, 0] > x[:, 1]), np.nan)

    holds(kf.integrate(f, [(0, 1)] * dimension, calls=100_000, cost=0), 1.5, 1e-2)


def test_a_hundred_dimensions():
    holds(kf.integrate(lambda x: np.prod(np.pi / 2 * np.sin(np.pi * x), axis=1), [(0, 1)] * 100, calls=40_000), 1, 5e-3)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_value_that_is_not_finite_stops_at_its_point(bad):
    with pytest.raises(kf.KrigflowError, match=f"is {bad} at") as caught:
        kf.integrate(lambda x: np.where(x[:, 1] > 19.9, bad, 1), [(0, 1), (10, 20)], calls=4000)
    assert 19.9 < ast.literal_eval(re.search(r"\[.*\]", str(caught.value))[0])[1] < 20


@pytest.mark.parametrize("dimension", [1, 2, 5])
def test_an_indicator_is_covered(dimension):
    exact = 0.93**dimension / np.prod(np.arange(1, dimension + 1))
    found = [kf.integrate(lambda x: x.sum(axis=1) < 0.93, [(0, 1)] * dimension, calls=6000, seed=s) for s in range(8)]
    assert sum(r.lower <= exact <= r.upper for r in found) >= 7
    assert max(abs(r.value - exact) / r.error for r in found) < 4


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("method", ["auto", "sobol"])
def test_a_heavy_tail_is_covered_or_declared(method, seed, caplog):
    def f(x):
        return np.abs(np.sum((x - 0.5) ** 2, axis=1) - 0.25) ** -0.8 * (np.sum((x - 0.5) ** 2, axis=1) < 0.25)

    r = kf.integrate(f, SQUARE, calls=20_000, method=method, seed=seed)
    assert r.doubt or abs(r.value - 5 * np.pi * 0.25**0.2) < 3 * r.error
    assert ("cannot be trusted" in caplog.text) == ("cannot be trusted" in repr(r)) == bool(r.doubt)


@pytest.mark.parametrize("power", [0.6, 0.75, 0.9])
@pytest.mark.parametrize("place", [0, 0.3, 1])
def test_a_singular_point_is_covered_or_declared(place, power):
    r = kf.integrate(lambda x: np.abs(x[:, 0] - place) ** -power, (0, 1), calls=10_000)
    exact = (place ** (1 - power) + (1 - place) ** (1 - power)) / (1 - power)
    assert r.doubt or abs(r.value - exact) < 3.5 * r.error < 2 * exact


def test_a_power_law_at_a_face_is_learned():
    holds(kf.integrate(lambda x: np.prod(x - 2, axis=1) ** -0.6, [(2, 3)] * 4, calls=20_000), 2.5**4, 2e-3)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("dimension", [2, 5])
def test_no_narrow_peak_is_dropped(dimension, seed):
    sigma, masses = {2: 0.008, 5: 0.09}[dimension], np.array([1, 0.1, 0.02])
    centres = np.random.default_rng(seed).uniform(0.1, 0.9, (3, dimension))
    exact = masses @ np.prod(ndtr((1 - centres) / sigma) - ndtr(-centres / sigma), axis=1)
    r = kf.integrate(
        lambda x: masses @ [bump(x, c, sigma) for c in centres], [(0, 1)] * dimension, calls=25_000, seed=seed
    )
    holds(r, exact, 2e-3)


def test_both_humps_of_the_camel_in_sixteen_dimensions():
    r = kf.integrate(lambda x: sum(bump(x, c, 0.2 / 2**0.5) for c in (1 / 3, 2 / 3)) / 2, [(0, 1)] * 16, calls=60_000)
    holds(r, 0.862362504, 1e-3)


@pytest.mark.parametrize("method", [*METHODS, "flow"])
def test_a_choice_of_zero_weight(method):
    def f(x):
        return np.choose(x[:, 1].astype(int), [bump(x[:, :1], 0.3, 0.05), 0, 3 * bump(x[:, :1], 0.7, 0.05)])

    r = kf.integrate(f, [(0, 1), {"choices": ["a", "b", "c"]}], calls=8000, method=method, flow={"steps": 60})
    holds(r, 4, 1e-2)
    assert np.bincount(r.events(4000).x[:, 1].astype(int)) / 4000 == pytest.approx([0.25, 0, 0.75], abs=0.03)


def test_a_hundred_calls_give_a_wide_error():
    counted = []
    r = kf.integrate(lambda x: counted.append(len(x)) or bump(x, 0.5, 0.2), [(0, 1)] * 3, calls=100)
    assert sum(counted) <= 200 and 0.01 < r.error < 0.5
    assert abs(r.value - (2 * ndtr(2.5) - 1) ** 3) < 4 * r.error


@pytest.mark.parametrize("method", ["sobol", "foam"])
def test_three_billion_calls_start_in_constant_memory(method):
    class Enough(Exception):
        pass

    def f(x):
        if (counted.append(len(x)) or len(counted)) == 100:
            raise Enough
        return x[:, 0]

    counted = []
    tracemalloc.start()
    with pytest.raises(Enough):
        kf.integrate(f, SQUARE, train_calls=2000, calls=3e9, method=method)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (5e6 if method == "sobol" else 2e8)


def test_three_billion_calls_do_not_overflow():
    """Three thousand shards of a million calls are merged."""
    one = next(
        tally.scrambled(lambda x: 1e150 * x[:, 0], Channels.uniform(1, ()), 0, 2**20, 2**20, np.random.default_rng(0))
    )
    merged = tally.Tally.merge([one] * 3000)
    assert merged.calls == merged.spectrum.count == 3000 * 2**20
    assert (merged.value, merged.error) == pytest.approx((one.value, one.error / np.sqrt(3000)))
