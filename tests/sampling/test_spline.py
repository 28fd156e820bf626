import numpy as np
import pytest

from krigflow.neural.device import tf  # isort: split

import tensorflow_probability as tfp

from krigflow.neural.arrays import NUMPY
from krigflow.neural.tensors import TENSORS
from krigflow.sampling.spline import SPLINES, basis, linear, quadratic, rational

BINS, COUNT = 6, 300

every_kind = pytest.mark.parametrize("kind", SPLINES)
both_ways = pytest.mark.parametrize("inverse", [False, True])


def random_case(kind, spread=0.7):
    rng, matrix = np.random.default_rng(0), basis(kind, BINS)
    return rng.random(COUNT), matrix @ rng.normal(0, spread, (len(matrix), COUNT))


def edges(sizes):
    return np.append(0, np.cumsum(sizes) / sizes.sum())


@both_ways
def test_the_rational_spline_agrees_with_tensorflow_probability_whose_end_slopes_are_one(inverse):
    points, parameters = random_case("rational")
    widths, heights, slopes = np.split(np.exp(parameters), [BINS, 2 * BINS])
    scale = heights.sum(axis=0) / widths.sum(axis=0)
    parameters[[2 * BINS, -1]] = np.log(scale)
    parts = widths / widths.sum(axis=0), heights / heights.sum(axis=0), slopes[1:-1] / scale
    stock = tfp.bijectors.RationalQuadraticSpline(*(part.T for part in parts), range_min=np.float64(0))
    stock = tfp.bijectors.Invert(stock) if inverse else stock
    values, derivatives = rational(points, parameters, NUMPY, inverse=inverse)
    np.testing.assert_allclose(values, stock.forward(points), atol=1e-9)
    np.testing.assert_allclose(np.log(derivatives), stock.forward_log_det_jacobian(points, 0), atol=1e-8)


def test_the_linear_spline_interpolates_its_knots():
    points, parameters = random_case("linear")
    expected = np.interp(points, np.linspace(0, 1, BINS + 1), edges(np.exp(parameters[:, 0])))
    np.testing.assert_allclose(linear(points, parameters[:, [0] * COUNT], NUMPY)[0], expected)


def test_the_quadratic_splines_slope_interpolates_its_knots():
    points, parameters = random_case("quadratic")
    widths, slopes = np.split(np.exp(parameters[:, 0]), [BINS])
    expected = np.interp(points, edges(widths), slopes) / np.trapezoid(slopes, edges(widths))
    np.testing.assert_allclose(quadratic(points, parameters[:, [0] * COUNT], NUMPY)[1], expected)


@every_kind
@both_ways
def test_the_derivative_matches_finite_differences(kind, inverse):
    points, parameters = random_case(kind)
    below, at, above = (SPLINES[kind](points + step, parameters, NUMPY, inverse=inverse) for step in (-1e-7, 0, 1e-7))
    np.testing.assert_allclose(at[1], (above[0] - below[0]) / 2e-7, rtol=1e-5)


@every_kind
def test_the_inverse_undoes_it(kind):
    points, parameters = random_case(kind)
    values, _ = SPLINES[kind](points, parameters, NUMPY)
    np.testing.assert_allclose(SPLINES[kind](values, parameters, NUMPY, inverse=True)[0], points, atol=1e-10)


@every_kind
def test_zero_parameters_give_the_identity(kind):
    points, parameters = random_case(kind, 0)
    np.testing.assert_allclose(SPLINES[kind](points, parameters, NUMPY), [points, np.ones(COUNT)])


@every_kind
@both_ways
def test_tensorflow_gives_what_numpy_gives(kind, inverse):
    case = random_case(kind)
    found = SPLINES[kind](*map(tf.constant, case), TENSORS, inverse=inverse)
    np.testing.assert_allclose(found, SPLINES[kind](*case, NUMPY, inverse=inverse))


@every_kind
@both_ways
def test_wild_parameters_give_finite_answers_even_at_the_ends(kind, inverse):
    points, parameters = (part.astype(np.float32) for part in random_case(kind, 100))
    for where in (points, 0 * points, 0 * points + 1):
        values, derivatives = SPLINES[kind](where, parameters, NUMPY, inverse=inverse)
        assert np.isfinite([values, np.log(derivatives)]).all()
