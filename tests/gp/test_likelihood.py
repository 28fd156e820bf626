import numpy as np
import pytest

from krigflow.gp.hyperparameters import Prior
from krigflow.gp.kernel import Kernel, Term
from krigflow.gp.likelihood import Likelihood
from krigflow.gp.pairs import Pairs, Points
from krigflow.gp.profiles import PROFILES
from krigflow.gp.variational import narrow

FACTORS = ["trend", "product", "square", "step", "closeness"]


def uncertain(rng, n=9, d=3):
    root = rng.normal(size=(n, n)) / 8
    points = Points(rng.random((n, d)), rng.normal(size=n), (root**2).sum(axis=1), rng.normal(size=n))
    return Pairs(points, points, root @ root.T)


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize("warped", [False, True])
@pytest.mark.parametrize("factored", [False, True])
def test_the_gradient_equals_finite_differences(profile, warped, factored):
    rng = np.random.default_rng(0)
    terms = (Term(profile, None, factored), Term(None, "trend"), *(Term(profile, factor) for factor in FACTORS[1:]))
    likelihood = Likelihood(Kernel(terms, 3, 0.7, 2.0, warped), uncertain(rng), rng.normal(size=9), 0.01)
    theta, steps = rng.normal(0, 0.4, likelihood.kernel.size), 1e-4 * np.eye(likelihood.kernel.size)
    differences = (likelihood.cost(theta + steps) - likelihood.cost(theta - steps)) / 2e-4
    assert likelihood.expand(theta)[1]()[0] == pytest.approx(differences, rel=1e-3, abs=3e-4)


@pytest.mark.parametrize("factor", FACTORS)
def test_a_factor_is_its_average_over_the_uncertain_input(factor):
    rng = np.random.default_rng(1)
    pairs, kernel = uncertain(rng, 4), Kernel((Term(None, factor),), 3)
    theta = np.zeros((1, kernel.size))
    g = rng.multivariate_normal(pairs.a.mean, pairs.covariance, 400_000)
    expected = {
        "trend": (pairs.a.x - 0.5) @ (pairs.a.x - 0.5).T,
        "step": np.outer(pairs.a.step, pairs.a.step),
        "product": g.T @ g / len(g),
        "square": (g**2 - 1).T @ (g**2 - 1) / len(g),
        "closeness": np.exp(-((g[:, None] - g[..., None]) ** 2) / 2).mean(axis=0),
    }[factor]
    assert kernel.matrix(theta, pairs)[0] == pytest.approx(expected, rel=0.01, abs=0.004)
    assert kernel.diagonal(theta, pairs.a)[0] == pytest.approx(kernel.matrix(theta, pairs)[0].diagonal())


def test_the_gradient_in_the_level_below_equals_finite_differences():
    rng = np.random.default_rng(2)
    points, y, step = uncertain(rng).a._replace(variance=np.zeros(9)), rng.normal(size=9), 1e-5 * rng.normal(size=9)
    kernel = Kernel((Term(None, "product"), *(Term("matern52", factor) for factor in FACTORS[1:])), 3, 0.7)
    theta = rng.normal(0, 0.4, kernel.size)

    def at(change):
        moved = points._replace(mean=points.mean + change)
        return Likelihood(kernel, Pairs(moved, moved, np.zeros((9, 9))), y).expand(theta)

    assert at(0)[1](pulled=True).pulls[:, -1] @ step == pytest.approx((at(step)[0] - at(-step)[0]) / 2, rel=1e-4)


def test_the_variational_mean_is_the_exact_one_under_a_constant_slope():
    rng = np.random.default_rng(3)
    pairs, y, theta = uncertain(rng), rng.normal(size=9), np.log([0.1, 0.05, 0.5, 0.5, 0.5])
    likelihood = Likelihood(Kernel((Term("matern52"),), 3, 1.5), pairs, y)
    found = narrow(likelihood, *[Prior(theta, 1e-4 * np.eye(5))] * 2, rng)
    total = likelihood.kernel.matrix(theta[None], pairs)[0] + 0.1 * np.eye(9)
    expected = 1.5 * pairs.covariance @ np.linalg.solve(total, y - 1.5 * pairs.a.mean)
    assert found(pairs.covariance)[0] == pytest.approx(expected, abs=0.02)
