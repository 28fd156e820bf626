import numpy as np
import pytest
from scipy import stats

import krigflow as kf
from krigflow.uncertainty.observation import Observation


def test_the_likelihood_is_the_gaussian_of_the_surrogate_and_the_noise():
    rng, grid = np.random.default_rng(0), np.linspace(0, 1, 12)
    x, u = rng.random((9, 2)), rng.random((5, 2))
    model = kf.fit([(x, np.sin(3 * x[:, :1] * grid + 2 * x[:, 1:]))], bounds=[(0, 1)] * 2)
    observed, noise = np.sin(grid + 1), rng.uniform(0.01, 0.03, 12)
    belief = model.outputs["y"].gaussian(u)
    expected = []
    for mean, variances in zip(belief.mean, belief.variances, strict=True):
        covariance = belief.jacobian[0] * variances @ belief.jacobian[0].T + np.diag(noise**2 + belief.truncation)
        expected.append(stats.multivariate_normal(mean, covariance).logpdf(observed))
    assert Observation(model, {"y": observed}, {"y": noise}).log_likelihood(u) == pytest.approx(expected, rel=1e-7)
