"""A dense network, kept as plain arrays and applied with NumPy or TensorFlow."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from krigflow.neural.arrays import Namespace
from krigflow.records import Array, record

Layer = tuple[Array, Array]


def silu(x: Array, xp: Namespace) -> Array:
    """x sigmoid(x)."""
    half = x / 2
    return half + half * xp.tanh(half)


@record
class Network:
    """Affine layers, each a matrix (outputs, inputs) and a bias (outputs, 1), with x sigmoid(x) between them.

    Points lie along the last axis, where compiled code vectorises best. `xp` is numpy or tensorflow. The outputs of
    a `bounded` network pass through tanh, which lets them level off on each side of a jump.
    """

    layers: tuple[Layer, ...]
    bounded: bool = False

    @classmethod
    def start(cls, widths: Sequence[int], rng: np.random.Generator) -> "Network":
        """An untrained network. Its last layer is zero, so whatever it is added to starts unchanged."""
        matrices = [rng.normal(size=(outputs, inputs)) / np.sqrt(inputs) for inputs, outputs in pairwise(widths)]
        matrices[-1] *= 0
        return cls(tuple((matrix, np.zeros((len(matrix), 1))) for matrix in matrices))

    def __call__(self, x: Array, xp: Namespace = np) -> Array:
        """Map (inputs, n) to (outputs, n)."""
        matrix, bias = self.layers[-1]
        outputs = matrix @ self.features(x, xp) + bias
        return xp.tanh(outputs) if self.bounded else outputs

    def features(self, x: Array, xp: Namespace = np) -> Array:
        """What the last layer sees: (width, n)."""
        for matrix, bias in self.layers[:-1]:
            x = silu(matrix @ x + bias, xp)
        return x

    def after(self, matrix: Array, shift: Array | float = 0.0) -> "Network":
        """The network x -> self(matrix x + shift)."""
        (first, bias), *rest = self.layers
        return Network(((first @ matrix, bias + first @ np.broadcast_to(shift, (len(matrix), 1))), *rest))

    def then(self, matrix: Array, shift: Array | float = 0.0) -> "Network":
        """The network x -> matrix self(x) + shift."""
        *rest, (last, bias) = self.layers
        return Network((*rest, (matrix @ last, matrix @ bias + shift)))
