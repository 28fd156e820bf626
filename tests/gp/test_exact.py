"""The single-level process against TensorFlow Probability's, and against refitting."""

from dataclasses import replace

import numpy as np
import pytest

from krigflow.gp.exact import Process
from krigflow.gp.kernel import Kernel, Term
from krigflow.gp.likelihood import Likelihood, Pooled
from krigflow.gp.pairs import Pairs, Points

THEIRS = {
    "squared-exponential": "ExponentiatedQuadratic",
    "matern52": "MaternFiveHalves",
    "matern32": "MaternThreeHalves",
    "matern12": "MaternOneHalf",
}
RNG = np.random.default_rng(0)
X, POINTS, Y, KNOWN = RNG.random((15, 3)), RNG.random((6, 3)), RNG.normal(size=15), RNG.random(15) / 10
NOISE, VARIANCE, LENGTHS = 0.02, 1.7, np.array([0.3, 0.9, 2.0])
THETA = np.log([[NOISE, VARIANCE, *LENGTHS]])


def likelihood(profile="matern52", x=X, y=Y, noise=0.0, factored=False):
    points = Points.certain(x)
    return Likelihood(Kernel((Term(profile, None, factored),), 3), Pairs(points, points), y, noise)


@pytest.mark.parametrize("profile", THEIRS)
def test_the_likelihood_and_the_posterior_equal_tensorflow_probability(profile):
    import tensorflow_probability as tfp

    kernels = tfp.math.psd_kernels
    kernel = kernels.FeatureScaled(getattr(kernels, THEIRS[profile])(np.sqrt(VARIANCE)), LENGTHS)
    prior = tfp.distributions.GaussianProcess(kernel, X, observation_noise_variance=np.float64(NOISE), jitter=0)
    posterior = prior.posterior_predictive(Y, POINTS, predictive_noise_variance=np.float64(0), jitter=0)
    ours = likelihood(profile)
    mean, variance, _ = Process(ours, THETA).predict(Pairs(Points.certain(POINTS), ours.pairs.a))
    assert -ours.cost(THETA)[0] == pytest.approx(float(prior.log_prob(Y)), rel=1e-6)
    assert mean[0] == pytest.approx(posterior.mean().numpy(), abs=1e-6)
    assert variance[0] == pytest.approx(posterior.variance().numpy(), abs=1e-6)


def test_leaving_a_run_out_equals_fitting_without_it():
    means, variances = Process(likelihood(noise=KNOWN), THETA).leave_one_out()
    rest = likelihood(x=X[1:], y=Y[1:], noise=KNOWN[1:])
    mean, variance, _ = Process(rest, THETA).predict(Pairs(Points.certain(X[:1]), rest.pairs.a))
    assert (means[0, 0], variances[0, 0]) == pytest.approx((mean.item(), variance.item() + NOISE + KNOWN[0]))


@pytest.mark.parametrize("factored", [False, True])
def test_the_gradient_in_the_inputs_equals_finite_differences(factored):
    theta = np.hstack([THETA, np.zeros((1, 3 * factored))])
    step = 1e-5 * np.random.default_rng(1).normal(size=X.shape)
    above, below = (likelihood(x=x, factored=factored).cost(theta)[0] for x in (X + step, X - step))
    pulls = likelihood(factored=factored).expand(theta[0])[1]().pulls
    assert np.vdot(pulls, step) == pytest.approx((above - below) / 2, rel=1e-4)


def test_pooled_outputs_have_the_likelihood_of_a_kronecker_product():
    from scipy.stats import multivariate_normal

    first = likelihood()
    matrix = first.kernel.matrix(THETA, first.pairs)[0] + NOISE * np.eye(15)
    expected = -multivariate_normal(cov=np.kron(np.eye(2), matrix)).logpdf(np.append(Y, Y**2))
    both = Pooled([first, replace(first, y=Y**2)])
    assert (both.cost(THETA)[0], both.expand(THETA[0])[0]) == pytest.approx((expected, expected))
