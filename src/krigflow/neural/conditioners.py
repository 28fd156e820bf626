"""The networks of a flow, which is drawn from so often that they take the cheapest activation."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from krigflow.neural.arrays import NUMPY, Namespace
from krigflow.neural.network import Layer, Network
from krigflow.records import Array, record


@record
class Conditioner(Network):
    """A dense network with max(x, 0) between its layers."""

    @classmethod
    def stack(cls, count: int, inputs: int, outputs: int, width: int, depth: int, rng: np.random.Generator) -> Self:
        """So many untrained networks as one, whose arrays and outputs have a first axis that counts them."""
        widths = inputs, *cls.hidden(width, depth), outputs
        layers = zip(*(cls.start(widths, rng).layers for _ in range(count)), strict=True)
        return cls(tuple((np.stack([m for m, _ in layer]), np.stack([b for _, b in layer])) for layer in layers))

    @staticmethod
    def hidden(width: int, depth: int) -> Sequence[int]:
        """The widths of the hidden layers."""
        return [width] * depth

    def features(self, x: Array, xp: Namespace = NUMPY) -> Array:
        """What the last layer sees: (width, n)."""
        for layer in self.layers[:-1]:
            x = _rectify(layer, x, xp)
        return x


@record
class UConditioner(Conditioner):
    """A network that narrows and widens again. Each layer on the way up adds the one of its width on the way down."""

    @staticmethod
    def hidden(width: int, depth: int) -> Sequence[int]:
        """Widths that halve `depth` times, and double back."""
        down = [max(width >> level, 2) for level in range(depth + 1)]
        return down + down[-2::-1]

    def features(self, x: Array, xp: Namespace = NUMPY) -> Array:
        """What the last layer sees: (width, n)."""
        hidden, passed = self.layers[:-1], []
        for layer in hidden[: len(hidden) // 2 + 1]:
            x = _rectify(layer, x, xp)
            passed.append(x)
        for layer, skipped in zip(hidden[len(passed) :], passed[-2::-1], strict=True):
            x = _rectify(layer, x, xp) + skipped
        return x


CONDITIONERS: dict[str, type[Conditioner]] = {"dense": Conditioner, "unet": UConditioner}


def _rectify(layer: Layer, x: Array, xp: Namespace) -> Array:
    return xp.relu(layer[0] @ x + layer[1])
