"""Likelihoods here are densities, so their log evidence is zero. Most have two inputs, to share one compilation."""

import numpy as np
import pytest
from scipy import stats

from krigflow.errors import KrigflowError
from krigflow.sampling.transport import FlowProposal
from krigflow.storage.artifacts import load, save
from krigflow.uncertainty.posterior import Posterior, sample_posterior

normal = stats.norm.logpdf


def ridge(x):
    return normal(x[:, 0], 0.5, 0.08) + normal(x[:, 1], 0.2 + 3 * (x[:, 0] - 0.5) ** 2, 0.001)


@pytest.fixture(scope="module")
def on_ridge():
    return sample_posterior(ridge, 2, seed=1)


def assert_standard_normal(z):
    np.testing.assert_allclose(z.mean(axis=0), 0, atol=0.08)
    np.testing.assert_allclose(np.cov(z.T), np.eye(z.shape[1]), atol=0.1)


@pytest.mark.parametrize("dimension", [1, 2, 10])
def test_a_narrow_correlated_gaussian(dimension):
    centre, covariance = np.linspace(0.3, 0.7, dimension), 0.002**2 * (0.05 * np.eye(dimension) + 0.95)
    truth = stats.multivariate_normal(centre, covariance)
    posterior = sample_posterior(lambda x: np.atleast_1d(truth.logpdf(x)), dimension)
    assert posterior.draws.shape == (4000, dimension)
    assert 4000 <= posterior.effective <= posterior.proposed < 12_000
    assert posterior.log_evidence == pytest.approx(0, abs=0.05)
    assert_standard_normal(np.linalg.solve(np.linalg.cholesky(covariance), (posterior.draws - centre).T).T)


def test_a_curved_ridge(on_ridge):
    along, across = on_ridge.draws.T
    assert on_ridge.log_evidence == pytest.approx(0, abs=0.05)
    assert_standard_normal(np.column_stack([(along - 0.5) / 0.08, (across - 0.2 - 3 * (along - 0.5) ** 2) / 0.001]))


@pytest.mark.parametrize("seed", range(3))
def test_two_modes_of_unequal_width_keep_their_shares(seed):
    def modes(x):
        wide, narrow = normal(x, 0.3, 0.04).sum(axis=1), normal(x, 0.75, 0.002).sum(axis=1)
        return np.logaddexp(np.log(0.7) + wide, np.log(0.3) + narrow)

    posterior = sample_posterior(modes, 2, seed=seed)
    narrow = posterior.draws[:, 0] > 0.6
    assert posterior.log_evidence == pytest.approx(0, abs=0.05)
    assert narrow.mean() == pytest.approx(0.3, abs=0.03)
    np.testing.assert_allclose(posterior.draws[narrow].std(axis=0), 0.002, rtol=0.1)
    np.testing.assert_allclose(posterior.draws[~narrow].std(axis=0), 0.04, rtol=0.1)


def test_a_posterior_pressed_on_a_face_is_sampled_from_inside_the_cube():
    truth = stats.expon(scale=0.001)

    def pressed(x):
        assert np.all((x > 0) & (x < 1))
        return truth.logpdf(1 - x[:, 0]) + normal(x[:, 1], 0.5, 0.05)

    posterior = sample_posterior(pressed, 2)
    assert posterior.log_evidence == pytest.approx(0, abs=0.05)
    assert stats.kstest(1 - posterior.draws[:, 0], truth.cdf).statistic < 0.035


def test_the_evidence_of_a_small_possible_region_is_its_area():
    posterior = sample_posterior(lambda x: np.where(np.hypot(*(x - 0.6).T) < 0.02, 0, -np.inf), 2)
    assert posterior.log_evidence == pytest.approx(np.log(np.pi * 0.02**2), abs=0.05)
    assert stats.kstest(np.sum((posterior.draws - 0.6) ** 2, axis=1) / 0.02**2, "uniform").statistic < 0.035


def test_a_flat_likelihood_returns_the_prior():
    posterior = sample_posterior(lambda x: np.full(len(x), -1e4), 2)
    assert posterior.log_evidence == pytest.approx(-1e4, abs=0.05)
    assert_standard_normal(stats.norm.ppf(posterior.draws))


def test_a_ridge_takes_few_likelihood_calls():
    sizes = []
    sample_posterior(lambda x: sizes.append(len(x)) or ridge(x), 2)
    assert sum(sizes) < 75_000


def test_a_likelihood_too_rough_to_learn_gives_a_warning(caplog):
    posterior = sample_posterior(lambda x: 100 * np.sin(1e5 * x).sum(axis=1), 2)
    assert posterior.effective < 4000
    assert "hard to sample" in caplog.text


def test_the_seed_decides_the_draws(on_ridge):
    np.testing.assert_array_equal(sample_posterior(ridge, 2, seed=1).draws, on_ridge.draws)
    assert not np.array_equal(sample_posterior(ridge, 2, seed=2).draws, on_ridge.draws)


@pytest.mark.parametrize(
    ("log_likelihood", "message"),
    [
        (lambda x: np.where(x[:, 0] > 0.9, np.nan, 0), r"is nan at \[0\.9"),
        (lambda x: np.full(len(x), np.inf), "is inf at"),
        (lambda x: np.full(len(x), -np.inf), "zero at all 100,000 points"),
        (lambda x: x, "one number a point"),
    ],
)
def test_an_unusable_likelihood_is_explained(log_likelihood, message):
    with pytest.raises(KrigflowError, match=message):
        sample_posterior(log_likelihood, 2)


@pytest.mark.parametrize(("dimension", "draws"), [(0, 10), (2, 0)])
def test_asking_for_nothing_is_an_error(dimension, draws):
    with pytest.raises(KrigflowError, match="at least one of each"):
        sample_posterior(ridge, dimension, draws=draws)


def test_a_posterior_survives_being_stored(on_ridge, tmp_path):
    def contents(posterior):
        pulled = FlowProposal(posterior.flow).pull(posterior.draws)
        whitened = posterior.whitening.forward(posterior.draws)
        return posterior.draws, posterior.effective, posterior.proposed, posterior.log_evidence, pulled, whitened

    save(tmp_path / "posterior.h5", on_ridge)
    np.testing.assert_equal(contents(load(tmp_path / "posterior.h5", Posterior)), contents(on_ridge))
