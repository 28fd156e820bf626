import numpy as np
import pytest

from krigflow.neural.device import tf  # isort: split

import tensorflow_probability as tfp

from krigflow.sampling.spline import knots, spline

BINS, AXES, COUNT = 6, 2, 300


def random_case(spread):
    rng = np.random.default_rng(0)
    parameters = tf.constant(spread * rng.normal(size=(3 * BINS + 1, AXES, COUNT)), tf.float32)
    return tf.constant(rng.random((AXES, COUNT)), tf.float32), knots(parameters)


@pytest.mark.parametrize("inverse", [False, True])
def test_it_agrees_with_tensorflow_probability_whose_end_slopes_are_one(inverse):
    points, (widths, heights, slopes) = random_case(0.7)
    inner, end = slopes[1:-1], tf.ones_like(slopes[:1])
    stock = tfp.bijectors.RationalQuadraticSpline(
        *(tf.transpose(part, [1, 2, 0]) for part in (widths, heights, inner)), range_min=0.0
    )
    stock = tfp.bijectors.Invert(stock) if inverse else stock
    values, log_slopes = spline(points, widths, heights, tf.concat([end, inner, end], 0), inverse=inverse)
    np.testing.assert_allclose(values, stock.forward(points), atol=1e-5)
    np.testing.assert_allclose(log_slopes, stock.forward_log_det_jacobian(points, 0), atol=1e-3)


def test_the_inverse_undoes_it():
    points, shape = random_case(0.7)
    values, log_slopes = spline(points, *shape)
    back, log_slopes_back = spline(values, *shape, inverse=True)
    np.testing.assert_allclose(back, points, atol=1e-4)
    np.testing.assert_allclose(log_slopes_back, -log_slopes, atol=1e-3)


def test_zero_parameters_give_the_identity():
    points, shape = random_case(0)
    values, log_slopes = spline(points, *shape)
    np.testing.assert_allclose(values, points, atol=1e-6)
    np.testing.assert_allclose(log_slopes, 0, atol=1e-5)


@pytest.mark.parametrize("inverse", [False, True])
def test_wild_parameters_give_finite_answers_even_at_the_ends(inverse):
    points, shape = random_case(100)
    for where in (points, 0 * points, 0 * points + 1):
        assert np.isfinite(spline(where, *shape, inverse=inverse)).all()
