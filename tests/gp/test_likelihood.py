import numpy as np
import pytest

from krigflow.gp.kernel import Kernel, Term
from krigflow.gp.likelihood import Likelihood
from krigflow.gp.pairs import Pairs, Points
from krigflow.gp.profiles import PROFILES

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
