import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.special import softmax

from krigflow.gp.hyperparameters import Prior, find_mode, weighted_draws
from krigflow.gp.kernel import Kernel, Term
from krigflow.gp.likelihood import Likelihood
from krigflow.gp.markov import Mixing, run_chains
from krigflow.gp.pairs import Pairs, Points


def test_chains_and_importance_draws_match_quadrature():
    rng = np.random.default_rng(0)
    points = Points.certain(rng.random((12, 1)))
    y = np.sin(6 * points.x[:, 0]) + 0.1 * rng.normal(size=12)
    likelihood = Likelihood(Kernel((Term("matern52"),), 1), Pairs(points, points), y)
    prior = Prior(np.array([-4.0, 0, -1]), np.eye(3))
    grid = prior.mean + np.stack(np.meshgrid(*[np.linspace(-4, 4, 25)] * 3), axis=-1).reshape(-1, 3)
    weights = softmax(-likelihood.cost(grid) - prior.cost(grid))
    mean = weights @ grid
    deviation = np.sqrt(weights @ (grid - mean) ** 2)

    mode = find_mode(likelihood, prior, prior.mean)
    theta, mixing = run_chains(likelihood, prior, mode, rng)
    assert np.abs((theta.mean(axis=0) - mean) / deviation).max() < 0.2
    assert theta.std(axis=0) == pytest.approx(deviation, rel=0.15)
    assert mixing.r_hat < 1.05
    assert mixing.effective > 200
    theta, weights = weighted_draws(likelihood, prior, mode, 2000, rng)
    assert np.abs((weights @ theta - mean) / deviation).max() < 0.2


def test_the_effective_draws_of_an_autoregression_have_their_closed_form():
    chains = lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=(4, 20_000, 1)), axis=1)
    mixing = Mixing.of(chains)
    assert mixing.effective == pytest.approx(80_000 * (1 - 0.8) / (1 + 0.8), rel=0.1)
    assert mixing.r_hat < 1.01
    chains[0] += 3
    assert Mixing.of(chains).r_hat > 1.2
