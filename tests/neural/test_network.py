import numpy as np
import pytest

from krigflow.neural.device import tf
from krigflow.neural.network import Network


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def network(rng):
    return Network(tuple((rng.normal(size=shape), rng.normal(size=(shape[0], 1))) for shape in [(5, 3), (2, 5)]))


def test_numpy_and_tensorflow_give_the_documented_formula(network, rng):
    x = rng.normal(size=(3, 7))
    (first, first_bias), (last, last_bias) = network.layers
    hidden = first @ x + first_bias
    expected = last @ (hidden / (1 + np.exp(-hidden))) + last_bias
    tensors = Network(tf.nest.map_structure(tf.constant, network.layers))
    np.testing.assert_allclose(network(x), expected)
    np.testing.assert_allclose(tensors(tf.constant(x), tf), expected)


def test_an_untrained_network_gives_zero(rng):
    np.testing.assert_array_equal(Network.start((3, 8, 2), rng)(rng.normal(size=(3, 7))), np.zeros((2, 7)))


def test_affine_maps_fold_into_either_end(network, rng):
    x, a, b, c, d = (rng.normal(size=shape) for shape in [(4, 7), (3, 4), (3, 1), (6, 2), (6, 1)])
    np.testing.assert_allclose(network.after(a, b).then(c, d)(x), c @ network(a @ x + b) + d)
