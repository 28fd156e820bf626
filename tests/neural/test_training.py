import numpy as np

from krigflow.neural.device import tf
from krigflow.neural.training import train

TRUTH = np.array([[1.0, -2.0, 0.5]])


def squares(weights, x, y):
    matrix, bias = weights
    return tf.reduce_mean((matrix @ x + bias - y) ** 2)


def fit_line(spoil_every=None):
    rng = np.random.default_rng(0)

    def batches(count):
        x = rng.normal(size=(count, 3, 16))
        y = TRUTH @ x + 3
        if spoil_every:
            y[::spoil_every] = np.nan
        return x, y

    *_, weights = train(squares, (np.zeros((1, 3)), np.zeros((1, 1))), batches, steps=600, rate=0.05)
    return np.hstack(weights)


def test_it_finds_the_least_squares_line():
    np.testing.assert_allclose(fit_line(), [[1, -2, 0.5, 3]], atol=1e-3)


def test_the_same_batches_give_the_same_weights():
    np.testing.assert_array_equal(fit_line(), fit_line())


def test_spoilt_batches_are_passed_over():
    np.testing.assert_allclose(fit_line(spoil_every=7), [[1, -2, 0.5, 3]], atol=1e-3)


def test_a_step_that_leaves_the_domain_of_the_loss_is_rolled_back():
    def barrier(weights, slope):
        return tf.reduce_sum(slope * weights[0] - tf.math.log(weights[0]))

    *_, (weight,) = train(barrier, (np.ones(1),), lambda count: (np.full(count, 5.0),), steps=1000, rate=1.5)
    np.testing.assert_allclose(weight, 1 / 5, rtol=1e-2)
