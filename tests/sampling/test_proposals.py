import numpy as np
import pytest
from scipy import stats

from krigflow.sampling.clusters import Student, fit_clusters
from krigflow.sampling.proposal import Mixture, Uniform
from krigflow.sampling.whitening import Unbounded, Whitened, Whitening

STUDENT = Student(np.array([0.4, 0.6]), np.array([[0.03, 0], [0.02, 0.04]]))
HALF_OPEN = Whitening(np.array([True, False]), np.array([-0.5, 0.5]), np.array([[0.4, 0], [0.02, 0.03]]))


def test_the_student_density_matches_scipy():
    x = np.random.default_rng(0).random((50, 2))
    truth = stats.multivariate_t(STUDENT.centre, STUDENT.factor @ STUDENT.factor.T, df=6)
    np.testing.assert_allclose(STUDENT.log_density(x), truth.logpdf(x))


@pytest.mark.parametrize(
    "proposal",
    [STUDENT, Mixture((STUDENT, Uniform(2)), (0.7, 0.3)), Whitened(HALF_OPEN, Unbounded(Uniform(2)))],
    ids=["student", "mixture", "whitened"],
)
def test_a_proposals_density_is_normalised_and_describes_its_draws(proposal):
    ticks = (np.arange(400) + 0.5) / 400
    x = np.stack(np.meshgrid(ticks, ticks), axis=-1).reshape(-1, 2)
    masses = np.exp(proposal.log_density(x)) / len(x)
    draws = proposal.draw(100_000, np.random.default_rng(0))
    assert masses.sum() == pytest.approx(1, abs=1e-3)
    np.testing.assert_allclose(draws.mean(axis=0), masses @ x, atol=2e-3)
    np.testing.assert_allclose(np.cov(draws.T), np.cov(x.T, aweights=masses), rtol=0.05)


def test_whitening_rounds_a_cloud_and_opens_only_the_axis_pressed_on_a_face():
    rng = np.random.default_rng(0)
    along = rng.uniform(0.1, 0.7, 2000)
    x = np.column_stack([rng.exponential(0.01, 2000), along, along + rng.normal(0.2, 1e-4, 2000)])
    whitening = Whitening.of(x)
    y, _ = whitening.forward(x)
    assert whitening.opened.tolist() == [True, False, False]
    np.testing.assert_allclose(np.cov(y.T, bias=True), np.eye(3), atol=1e-4)
    np.testing.assert_allclose(whitening.backward(y), x, atol=1e-10)


def test_clusters_share_their_draws_between_modes_as_the_points_do():
    rng = np.random.default_rng(0)
    x = np.vstack([rng.normal(0.3, 0.03, (1400, 2)), rng.normal(0.8, 0.001, (600, 2))])
    draws = fit_clusters(x, rng).draw(10_000, rng)
    assert np.mean(np.abs(draws - 0.8).max(axis=1) < 0.01) == pytest.approx(0.3, abs=0.02)


def test_clusters_fit_points_that_coincide():
    rng = np.random.default_rng(0)
    np.testing.assert_allclose(fit_clusters(np.full((100, 3), 0.25), rng).draw(10, rng), 0.25, atol=1e-6)
