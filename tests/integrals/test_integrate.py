import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

import krigflow as kf

CUBE = [(0, 1)] * 4
LAW = stats.beta(8, 20)


def peak(x):
    return np.prod(x**7 * (1 - x) ** 19, axis=1) * LAW.pdf(0.5) ** x.shape[1] * 2.0 ** (26 * x.shape[1])


class Counted:
    def __init__(self, f):
        self.f, self.calls = f, 0

    def __call__(self, x):
        assert x.flags.c_contiguous
        self.calls += len(x)
        return self.f(x)


@pytest.mark.parametrize("method", ["auto", "sobol", "vegas", "foam", "mixture"])
@pytest.mark.parametrize("dimension", [2, 4])
def test_each_method_keeps_to_its_calls_and_its_seed(method, dimension):
    f = Counted(peak)
    r, again, other = (
        kf.integrate(g, CUBE[:dimension], train_calls=6000, calls=9000, method=method, seed=seed)
        for g, seed in [(f, 1), (peak, 1), (peak, 2)]
    )
    assert 11_000 < f.calls == r.train_calls + r.calls <= 15_000
    assert r.value == again.value != other.value
    assert abs(r.value - 1) < 4 * r.error and method in (r.method, "auto")


def test_intervals_cover():
    found = [kf.integrate(peak, CUBE, calls=3000, seed=seed) for seed in range(60)]
    assert sum(r.lower < 1 < r.upper for r in found) >= 52
    assert 0.6 < np.sqrt(np.mean([((r.value - 1) / r.error) ** 2 for r in found])) < 1.3


@pytest.mark.parametrize("dimension", [2, 4])
def test_it_stops_at_the_tolerance(dimension):
    loose, tight = (kf.integrate(peak, CUBE[:dimension], tolerance=t, cost=1e-3) for t in (1e-2, 1e-4))
    assert loose.error < 1e-2 and tight.error < 1e-4 and abs(tight.value - 1) < 4 * tight.error
    assert loose.train_calls + loose.calls < tight.train_calls + tight.calls < 10**6


def test_calls_limit_a_tolerance(caplog):
    r = kf.integrate(peak, CUBE, tolerance=1e-9, calls=5000)
    assert max(r.train_calls, r.calls) <= 5000 and "Allow more `calls`" in caplog.text


def test_a_dear_integrand_is_called_less():
    free, dear = (kf.integrate(peak, CUBE[:2], tolerance=1e-3, cost=cost) for cost in (0, 1))
    assert dear.train_calls + dear.calls < (free.train_calls + free.calls) / 3


def test_an_easy_integral_does_not_load_tensorflow():
    code = "import sys, krigflow as kf; kf.integrate(lambda x: x.prod(1), [(0, 1)] * 5); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "krigflow.integrals.flowing" in loaded and "tensorflow" not in loaded


def test_a_flow_improves_on_its_base_and_its_events_follow_the_integrand():
    def shell(x):
        return stats.norm(0.3, 0.03).pdf(radius := np.linalg.norm(x - 0.5, axis=1)) / (2 * np.pi**2 * radius**3)

    mixture, r = (kf.integrate(shell, CUBE, calls=60_000, cost=cost) for cost in (0, 1e-3))
    assert (mixture.method, r.method) == ("mixture", "flow")
    assert abs(r.value - 1) < 4 * r.error < 3 * mixture.error
    events = r.events(4000)
    assert np.mean(events.weights > events.weights.min()) < 0.01
    assert stats.kstest(np.linalg.norm(events.x - 0.5, axis=1), stats.norm(0.3, 0.03).cdf).pvalue > 1e-3


@pytest.mark.parametrize(("method", "dimension"), [("mixture", 4), ("vegas", 4), ("foam", 2), ("sobol", 2)])
def test_events_follow_the_integrand(method, dimension):
    r = kf.integrate(
        lambda x: {"value": peak(x), "first": x[:, 0], "scale": 9}, CUBE[:dimension], calls=40_000, method=method
    )
    events = r.events(20_000)
    assert len(events.x) == 20_000 and events.weights.sum() == pytest.approx(r.value, rel=1e-3)
    assert min(stats.kstest(column, LAW.cdf).pvalue for column in events.x.T) > 1e-3
    assert np.array_equal(events.details["first"], events.x[:, 0]) and set(events.details["scale"]) == {9}
    assert 20_000 / events.calls == pytest.approx(r.efficiency, rel=0.05)
    assert not np.isin(r.events(10).x, events.x).any()
    assert np.array_equal(r.events(10, seed=5).x, r.events(10, seed=5).x)


def test_the_ring_has_its_points_inside():
    r = kf.integrate(lambda x: np.abs(np.linalg.norm(x - 0.5, axis=1) - 0.325) < 0.125, CUBE[:2], calls=10**6)
    assert r.cut_efficiency > 0.95 and abs(r.value - np.pi * 0.1625) < 4 * r.error < 4e-5


@pytest.mark.parametrize(
    ("axis", "f", "exact"),
    [
        ((0, np.inf), lambda x: np.exp(-x), 1),
        ((-np.inf, 1), np.exp, np.e),
        ((-np.inf, np.inf), lambda x: 1 / (1 + x**2), np.pi),
        ({"bounds": [1e-3, 1e3], "scale": "log"}, lambda x: 1 / (1 + x), np.log(1001 / 1.001)),
        ({"distribution": {"name": "norm", "loc": 1, "scale": 2}}, np.square, 5),
        ({"bounds": [1, 10], "integer": True}, np.square, 385),
        ({"bounds": [1, 1000], "integer": True}, np.square, 333_833_500),
        ({"bounds": [0, 1], "step": 0.25}, np.square, 1.875),
    ],
)
def test_each_kind_of_axis(axis, f, exact):
    r = kf.integrate(lambda x: x[:, 0] * f(x[:, 1]), [(0, 2), axis], calls=20_000)
    assert abs(r.value - 2 * exact) < 4 * r.error < 1e-2 * exact


def test_only_discrete_axes():
    r = kf.integrate(lambda x: 2.0 ** x.sum(axis=1), [{"choices": [0, 1, 2]}] * 6, calls=10_000, method="mixture")
    assert abs(r.value - 7**6) < 4 * r.error < 1e-2 * 7**6


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"f": lambda x: 1.0}, "one number a point"),
        ({"f": lambda x: x}, "one number a point"),
        ({"f": lambda x: None}, "Return real numbers"),
        ({"f": lambda x: 1j * x[:, 0]}, "complex"),
        ({"f": 3}, "Give a function"),
        ({"bounds": [(1, 0)]}, "lower bound"),
        ({"bounds": [(0, 1)] * 201}, "limit is 200"),
        ({"calls": 3}, "calls=3"),
        ({"method": "vegs"}, "method="),
        ({"flow": {"bin": 3}}, "bin"),
        ({"hints": [[0.5]]}, "needs 4 numbers"),
        ({"hints": [0.5, 0.5, 0.5, 2]}, "outside the bounds"),
        ({"hints": [[0.5] * 4], "method": "sobol"}, "only training uses hints"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(kf.KrigflowError, match=message):
        kf.integrate(**{"f": peak, "bounds": CUBE, "calls": 1000} | arguments)
