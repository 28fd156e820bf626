"""The networks that shape a flow's layers."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from krigflow.neural.arrays import NUMPY, Namespace
from krigflow.neural.network import Layer, Network, silu
from krigflow.records import Array, record
from krigflow.study.flows import FlowSettings


@record
class Conditioner(Network):
    """A dense network. `relu` between its layers is the quicker, and `silu` the smoother."""

    activation: str = "relu"

    @classmethod
    def stack(cls, count: int, inputs: int, outputs: int, rng: np.random.Generator, settings: FlowSettings) -> Self:
        """So many untrained networks as one, whose arrays and outputs have a first axis that counts them."""
        widths = inputs, *cls.hidden(settings.width, settings.depth), outputs
        layers = zip(*(cls.start(widths, rng).layers for _ in range(count)), strict=True)
        stacked = tuple((np.stack([m for m, _ in layer]), np.stack([b for _, b in layer])) for layer in layers)
        return cls(stacked, activation=settings.activation)

    @staticmethod
    def hidden(width: int, depth: int) -> Sequence[int]:
        """The widths of the hidden layers."""
        return [width] * depth

    def features(self, x: Array, xp: Namespace = NUMPY) -> Array:
        """What the last layer sees: (width, n)."""
        for layer in self.layers[:-1]:
            x = self._activate(layer, x, xp)
        return x

    def _activate(self, layer: Layer, x: Array, xp: Namespace) -> Array:
        x = layer[0] @ x + layer[1]
        return xp.relu(x) if self.activation == "relu" else silu(x, xp)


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
            x = self._activate(layer, x, xp)
            passed.append(x)
        for layer, skipped in zip(hidden[len(passed) :], passed[-2::-1], strict=True):
            x = self._activate(layer, x, xp) + skipped
        return x


CONDITIONERS: dict[str, type[Conditioner]] = {"dense": Conditioner, "unet": UConditioner}
