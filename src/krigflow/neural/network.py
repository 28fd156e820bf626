"""A dense network, kept as plain arrays and applied with NumPy or TensorFlow."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Self

import numpy as np

from krigflow.neural.arrays import Namespace
from krigflow.records import Array, record

Layer = tuple[Array, Array]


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

    @classmethod
    def stack(cls, count: int, widths: Sequence[int], rng: np.random.Generator) -> Self:
        """So many untrained networks as one, whose arrays and outputs have a first axis that counts them."""
        layers = zip(*(cls.start(widths, rng).layers for _ in range(count)), strict=True)
        return cls(tuple((np.stack([m for m, _ in layer]), np.stack([b for _, b in layer])) for layer in layers))

    def __call__(self, x: Array, xp: Namespace = np) -> Array:
        """Map (inputs, n) to (outputs, n)."""
        matrix, bias = self.layers[-1]
        outputs = matrix @ self.features(x, xp) + bias
        return xp.tanh(outputs) if self.bounded else outputs

    def features(self, x: Array, xp: Namespace = np) -> Array:
        """What the last layer sees: (width, n)."""
        for layer in self.layers[:-1]:
            x = _activate(layer, x, xp)
        return x

    def after(self, matrix: Array, shift: Array | float = 0.0) -> "Network":
        """The network x -> self(matrix x + shift)."""
        (first, bias), *rest = self.layers
        return Network(((first @ matrix, bias + first @ np.broadcast_to(shift, (len(matrix), 1))), *rest))

    def then(self, matrix: Array, shift: Array | float = 0.0) -> "Network":
        """The network x -> matrix self(x) + shift."""
        *rest, (last, bias) = self.layers
        return Network((*rest, (matrix @ last, matrix @ bias + shift)))


@record
class UNetwork(Network):
    """A network that narrows and widens again. Each layer on the way up adds the one of its width on the way down."""

    def features(self, x: Array, xp: Namespace = np) -> Array:
        hidden, passed = self.layers[:-1], []
        for layer in hidden[: len(hidden) // 2 + 1]:
            x = _activate(layer, x, xp)
            passed.append(x)
        for layer, skipped in zip(hidden[len(passed) :], passed[-2::-1], strict=True):
            x = _activate(layer, x, xp) + skipped
        return x


def _activate(layer: Layer, x: Array, xp: Namespace) -> Array:
    half = (layer[0] / 2) @ x + layer[1] / 2
    return half + half * xp.tanh(half)
