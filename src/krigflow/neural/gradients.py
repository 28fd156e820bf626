"""A network's gradient for a loss that is computed outside TensorFlow, as a Gaussian process's likelihood is."""

from functools import cache
from typing import Any

import numpy as np

from krigflow.neural.device import tf
from krigflow.neural.network import Network
from krigflow.neural.training import unflatten
from krigflow.records import Array


class Differentiable:
    """Networks of one shape at fixed points x (inputs, n), by their weights as a single vector."""

    def __init__(self, network: Network, x: Array) -> None:
        arrays = tf.nest.flatten(network.layers)
        self.weights = np.concatenate([array.ravel() for array in arrays])
        self._form = tuple(array.shape for array in arrays), network.bounded
        self._x = tf.constant(x)

    def of(self, weights: Array) -> Network:
        return _network(weights, *self._form, np.reshape)

    def pull_back(self, weights: Array, pull: Array) -> Array:
        """The gradient in the weights, from that in the network's outputs (outputs, n)."""
        return _compiled(*self._form)(weights, self._x, pull).numpy()


def _network(weights: Any, shapes: tuple[tuple[int, ...], ...], bounded: bool, reshape: Any) -> Network:
    return Network(unflatten(weights, shapes, ((None, None),) * (len(shapes) // 2), reshape), bounded)


@cache
def _compiled(shapes: tuple[tuple[int, ...], ...], bounded: bool) -> Any:
    def pull_back(weights: Any, x: Any, pull: Any) -> Any:
        with tf.GradientTape() as tape:
            tape.watch(weights)
            outputs = _network(weights, shapes, bounded, tf.reshape)(x, tf)
        return tape.gradient(outputs, weights, output_gradients=pull)

    return tf.function(pull_back, autograph=False, reduce_retracing=True)
