"""Le Gratiet's theorem: at the same hyperparameters, the recursion equals the joint Kennedy-O'Hagan model."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from krigflow.fidelity.between import between
from krigflow.fidelity.level import Level
from krigflow.fidelity.member import Member, View
from krigflow.fidelity.warps import Warp
from krigflow.gp.kernel import Kernel, Term

SLOPES, VARIANCES, LENGTHS = [0.0, 1.4, -0.6], [1.0, 0.2, 0.05], [0.2, 0.3, 0.25]
POINTS = np.random.default_rng(5).random((7, 2))


def recursion(designs, values):
    level = None
    for rank, (x, y) in enumerate(zip(designs, values, strict=True)):
        theta = np.log([[1e-30, VARIANCES[rank], LENGTHS[rank], LENGTHS[rank]]])
        view, kernel = (
            View(np.ones(2, bool), (), Warp() if rank else None),
            Kernel((Term("squared-exponential"),), 2, SLOPES[rank]),
        )
        level = Level(
            rank, x, y, 0 * y, level, (Member("linear", view, kernel, Warp(), theta, np.ones(1), np.ones(1)),)
        )
    return level


def prior(a, s, b, t):
    """Cov[f_s(a), f_t(b)], where f_t = slope_t f_(t-1) + delta_t."""
    return sum(
        np.prod(SLOPES[r + 1 : s + 1])
        * np.prod(SLOPES[r + 1 : t + 1])
        * VARIANCES[r]
        * np.exp(-cdist(a, b, "sqeuclidean") / (2 * LENGTHS[r] ** 2))
        for r in range(min(s, t) + 1)
    )


def joint(designs, values, s, t):
    """The posterior mean of f_s, and its covariance with f_t, from all the levels' runs in one matrix."""
    matrix = np.block([[prior(a, i, b, j) for j, b in enumerate(designs)] for i, a in enumerate(designs)])
    left, right = (np.hstack([prior(POINTS, rank, x, j) for j, x in enumerate(designs)]) for rank in (s, t))
    solved = np.linalg.solve(matrix, left.T).T
    return solved @ np.concatenate(values), prior(POINTS, s, POINTS, t) - solved @ right.T


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("sizes", "nested"), [((14, 8, 4), True), ((14, 8, 4), False), ((12, 5), False)])
def test_the_recursion_equals_the_joint_model(sizes, nested, seed):
    rng = np.random.default_rng(seed)
    pool, top = rng.random((sizes[0], 2)), len(sizes) - 1
    designs = [pool[:size] if nested else rng.random((size, 2)) for size in sizes]
    values = [np.sin(5 * x[:, 0] + rank) + x[:, 1] for rank, x in enumerate(designs)]
    level = recursion(designs, values)
    moments, (mean, covariance) = level.against(POINTS)(POINTS), joint(designs, values, top, top)
    assert moments.mean == pytest.approx(mean, abs=1e-8)
    assert moments.covariance == pytest.approx(covariance, abs=1e-8)
    assert moments.variance == pytest.approx(covariance.diagonal(), abs=1e-8)
    for rank in range(top):
        assert between(level, rank, POINTS)(POINTS) == pytest.approx(joint(designs, values, top, rank)[1], abs=1e-8)


@pytest.mark.parametrize("seed", range(3))
def test_what_a_cheap_run_would_settle_is_the_squared_correlation_in_the_joint_model(seed):
    designs = [np.random.default_rng([seed, size]).random((size, 2)) for size in (12, 5)]
    values = [np.sin(5 * x[:, 0] + rank) + x[:, 1] for rank, x in enumerate(designs)]
    low, across, high = (joint(designs, values, *pair)[1].diagonal() for pair in [(0, 0), (1, 0), (1, 1)])
    level = recursion(designs, values)
    alone = level.lower.predict(POINTS).variance  # the recursion's lowest level has not seen the runs above it
    assert (low <= alone + 1e-12).all()
    assert level.foresee(POINTS).told == pytest.approx(np.column_stack([across**2 / (alone * high), [1] * 7]), abs=1e-7)
