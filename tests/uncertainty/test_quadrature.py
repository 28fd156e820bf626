import numpy as np
from scipy.stats import qmc

import krigflow as kf
from krigflow.integrals.domain import Domain
from krigflow.uncertainty.quadrature import surrogate_error


def test_a_surrogates_error_covers_known_integrals():
    """Of sin(a x + b) + c x y over [0, 2] x [0, 1], from few runs or from noisy ones."""
    grid, scores = qmc.Sobol(2, rng=0).random(1024) * [2, 1], []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        (a, b, c), noise = rng.uniform(1, 3, 3), 0.1 * (seed % 2)
        x = qmc.LatinHypercube(2, rng=rng).random(24 if noise else 9) * [2, 1]
        y = np.sin(a * x[:, 0] + b) + c * x.prod(axis=1) + noise * rng.normal(size=len(x))
        model = kf.fit([(x, y)], bounds=[(0, 2), (0, 1)], seed=seed)
        miss = 2 * model.predict(grid).mean.mean() - (np.cos(b) - np.cos(2 * a + b)) / a - c
        scores.append(miss / surrogate_error(model, *model.outputs, Domain(model.space.axes), seed, points=128))
    assert np.mean(np.abs(scores) < 1.96) >= 0.85
    assert 0.4 < np.sqrt(np.mean(np.square(scores))) < 1.6
