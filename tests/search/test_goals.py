import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

from krigflow.fidelity.output import Gaussian
from krigflow.search.aim import Aim
from krigflow.search.goals import Bar, Extremes, Match
from krigflow.search.pareto import undominated

LEAST, ONE = Extremes({"y": 1}), Match({"y": np.ones(1)})


def bar(best):
    return Bar(np.array([[best]]), np.array([best + 1]))


@pytest.mark.parametrize("z", [3, 0, -0.99, -1.01, -8, -30])
def test_expected_improvement_equals_its_integral(z):
    scaled = integrate.quad(lambda t: t * np.exp(z * t - t * t / 2), 0, np.inf)[0]
    found = LEAST.log_gain(np.array([[1 - 2.0 * z]]), np.array([[4.0]]), bar(1.0))
    assert found[0] == pytest.approx(np.log(2 * scaled) + stats.norm.logpdf(z), abs=1e-7)


@pytest.mark.parametrize("goal", [LEAST, ONE])
def test_hopeless_points_keep_their_order(goal):
    gains = goal.log_gain(np.geomspace(2, 1e12, 30)[:, None], np.full((30, 1), 1e-3), bar(1.0))
    assert np.isfinite(gains).all()
    assert (np.diff(gains[5:]) < 0).all()


@pytest.mark.parametrize("objectives", [2, 3])
def test_the_expected_volume_is_the_integral_of_the_chance_of_dominating(objectives):
    rng = np.random.default_rng(objectives)
    losses, mean, deviation = rng.random((12, objectives)), rng.uniform(0.2, 0.5, objectives), 0.15
    z = stats.qmc.Sobol(objectives, seed=0).random(2**17) * 2 - 1
    free = ~(losses <= z[:, None]).all(axis=2).any(axis=1)
    exact = 2**objectives * np.mean(free * stats.norm.cdf(z, mean, deviation).prod(axis=1))
    goal, front = Extremes(dict.fromkeys("abc"[:objectives], 1)), losses[undominated(losses)]
    found = goal.log_gain(mean[None], np.full((1, objectives), deviation**2), Bar(front, np.ones(objectives)))
    assert np.exp(found[0]) == pytest.approx(exact, rel=0.01)


@settings(derandomize=True, max_examples=50)
@given(st.lists(st.tuples(*[st.integers(0, 4)] * 3), min_size=1, max_size=20))
def test_the_front_is_every_point_that_no_other_beats(points):
    losses = np.array(points, float)
    beaten = [any((other <= one).all() and (other < one).any() for other in losses) for one in losses]
    expected = sorted({point for point, lost in zip(points, beaten, strict=True) if not lost})
    assert [points[row] for row in undominated(losses)] == expected


def test_the_misfit_of_a_field_has_the_moments_of_its_draws():
    rng = np.random.default_rng(0)
    belief = Gaussian(rng.normal(size=(1, 6)), rng.normal(size=(1, 6, 3)), rng.random((1, 3)), np.zeros(6))
    goal = Match({"y": rng.normal(size=6)})
    losses = goal.loss({"y": belief.mean + rng.normal(0, belief.variances**0.5, (400_000, 3)) @ belief.jacobian[0].T})
    assert np.ravel(goal.moments({"y": belief})) == pytest.approx((losses.mean(), losses.var()), rel=0.02)


def test_the_gain_on_target_is_that_of_a_chi_squared():
    exact = stats.chi2(1).expect(lambda loss: 0.3 - loss, ub=0.3)
    assert np.exp(ONE.log_gain(np.ones((1, 1)), np.full((1, 1), 2.0), bar(0.3))[0]) == pytest.approx(exact)


@pytest.mark.parametrize("ends", [(-np.inf, 1), (0, np.inf), (-1, 4), (30, 31)])
def test_the_chance_of_keeping_a_limit_is_the_normal_law(ends):
    belief = Gaussian(np.full((1, 1), 2.0), np.ones((1, 1, 1)), np.full((1, 1), 9.0), np.zeros(1))
    found = Aim(LEAST, {"y": ends}).log_chance({"y": belief})
    assert np.exp(found[0]) == pytest.approx(-np.diff(stats.norm.sf(ends, 2, 3))[0], rel=1e-9, abs=0)
