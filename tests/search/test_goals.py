import numpy as np
import pytest
from scipy import integrate, stats

from krigflow.fidelity.output import Gaussian
from krigflow.search.goals import Extreme, Match


@pytest.mark.parametrize("z", [3, 0, -0.99, -1.01, -8, -30])
def test_expected_improvement_equals_its_integral(z):
    scaled = integrate.quad(lambda t: t * np.exp(z * t - t * t / 2), 0, np.inf)[0]
    found = Extreme("y").log_gain(np.array([1 - 2.0 * z]), np.array([4.0]), 1.0)
    assert found[0] == pytest.approx(np.log(2 * scaled) + stats.norm.logpdf(z), abs=1e-7)


@pytest.mark.parametrize("goal", [Extreme("y"), Match({"y": np.ones(1)})])
def test_hopeless_points_keep_their_order(goal):
    gains = goal.log_gain(np.geomspace(2, 1e12, 30), np.full(30, 1e-3), 1.0)
    assert np.isfinite(gains).all()
    assert (np.diff(gains[5:]) < 0).all()


def test_the_misfit_of_a_field_has_the_moments_of_its_draws():
    rng = np.random.default_rng(0)
    belief = Gaussian(rng.normal(size=(1, 6)), rng.normal(size=(1, 6, 3)), rng.random((1, 3)), np.zeros(6))
    goal = Match({"y": rng.normal(size=6)})
    losses = goal.loss({"y": belief.mean + rng.normal(0, belief.variances**0.5, (400_000, 3)) @ belief.jacobian[0].T})
    mean, variance = goal.moments({"y": belief})
    assert (mean[0], variance[0]) == pytest.approx((losses.mean(), losses.var()), rel=0.02)


def test_the_gain_on_target_is_that_of_a_chi_squared():
    exact = stats.chi2(1).expect(lambda loss: 0.3 - loss, ub=0.3)
    assert np.exp(Match({"y": np.ones(1)}).log_gain(np.ones(1), np.full(1, 2.0), 0.3)[0]) == pytest.approx(exact)
