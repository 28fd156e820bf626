"""A chain of coupling layers on the unit cube, in NumPy or TensorFlow. Points lie along the last axis."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from krigflow.neural.arrays import Namespace
from krigflow.neural.conditioners import CONDITIONERS, Conditioner
from krigflow.neural.encodings import encode
from krigflow.records import Array, record
from krigflow.sampling.mixing import mix, rotations
from krigflow.sampling.spline import SPLINES, basis
from krigflow.study.flows import FlowSettings

FEWEST_LAYERS = 4
MOST_SINGLY = 32


@record
class Couplings:
    """Layers of one shape, stacked along the first axis of every array.

    Layer i moves the axes where `masks[i]` is true, each by a spline whose parameters network i computes from the
    other axes and from what is `given`. With `angles` (layers, d, d), each also mixes the axes, on its uniform side.
    """

    masks: Array
    network: Conditioner
    angles: Array | None
    spline: str
    bins: int
    encoding: str

    @classmethod
    def start(cls, dimension: int, given: int, rng: np.random.Generator, settings: FlowSettings) -> "Couplings":
        """Layers that leave every point where it is."""
        chosen = masks(dimension, settings)
        inputs = len(encode(np.zeros((dimension, 1)), settings.encoding, settings.bins)) + given
        outputs = chosen[0].sum() * len(basis(settings.coupling, settings.bins))
        network = CONDITIONERS[settings.network].stack(len(chosen), inputs, outputs, rng, settings)
        angles = np.zeros((len(chosen), dimension, dimension)) if settings.mixing else None
        return cls(chosen, network, angles, settings.coupling, settings.bins, settings.encoding)

    def layers(self, xp: Namespace) -> tuple[Any, ...]:
        """The stacked arrays that `carry` takes, with all that does not depend on the points worked into them."""
        (first, first_bias), *middle, last = self.network.layers
        count, dimension = self.masks.shape
        choosers = np.stack([np.eye(dimension)[mask] for mask in self.masks])
        seen = np.tile(~self.masks, len(encode(np.zeros((1, 1)), self.encoding, self.bins)))
        seen = np.pad(seen, [(0, 0), (0, first.shape[2] - seen.shape[1])], constant_values=True)
        matrix = xp.like(basis(self.spline, self.bins), first)
        ends = [xp.reshape(matrix @ xp.reshape(part, (count, matrix.shape[0], -1)), part.shape) for part in last]
        turns = [] if self.angles is None else [rotations(self.angles, xp)]
        weights = first * xp.like(seen[:, None], first), first_bias, *(part for pair in middle for part in pair), *ends
        return xp.like(choosers, first), *weights, *turns

    def carry(self, points: Any, given: Any, layers: tuple[Any, ...], xp: Namespace, *, push: bool) -> tuple[Any, Any]:
        """Push uniform points (d, n) to draws, or pull draws back. The log-Jacobian (n,) comes with them."""
        layers = tuple(part[::-1] for part in layers) if push else layers
        state = xp.concatenate([points, 0 * points[:1]])
        state = xp.fold(partial(self._step, xp=xp, push=push), state, layers, given)
        return state[:-1], state[-1]

    def _step(self, state: Any, layer: tuple[Any, ...], given: Any, *, xp: Namespace, push: bool) -> Any:
        """One layer, on points with their log-Jacobian as a last row. Pulling, which training does, needs no root."""
        points, (chooser, *weights) = state[:-1], layer
        turn = None if self.angles is None else weights.pop()
        if turn is not None and push:
            points = mix(points, xp.transpose(turn), xp)
        network = replace(self.network, layers=tuple(zip(weights[::2], weights[1::2], strict=True)))
        parameters = network(xp.concatenate([encode(points, self.encoding, self.bins, xp), given]), xp)
        moved = chooser.shape[0]
        parameters = xp.reshape(parameters, (parameters.shape[0] // moved, -1))
        images = SPLINES[self.spline](xp.reshape(chooser @ points, (-1,)), parameters, xp, inverse=push)
        values, slopes = (xp.reshape(part, (moved, -1)) for part in images)
        points = points * (1 - xp.sum(chooser, axis=0))[:, None] + xp.transpose(chooser) @ values
        if turn is not None and not push:
            points = mix(points, turn, xp)
        return xp.concatenate([points, state[-1:] + xp.sum(xp.log(slopes), axis=0, keepdims=True)])


def masks(dimension: int, settings: FlowSettings) -> Array:
    """Masks (layers, d) that each move as many axes, and under which one of any two axes sees the other.

    They move one axis at a time, which is cheapest and fits closest given many points, if there are layers enough.
    Otherwise they move each half of the axes in turn and riffle them, which parts every pair in log2(d) rounds.
    """
    half, order, halves = -(-dimension // 2), np.arange(dimension), []
    for _ in range(int(dimension - 1).bit_length()):
        halves += [np.isin(np.arange(dimension), part) for part in (order[:half], order[-half:])]
        order = np.append(order[::2], order[1::2])
    most = settings.layers or (MOST_SINGLY if settings.masks == "auto" else max(len(halves), 1))
    cycle = np.eye(dimension, dtype=bool) if dimension <= most else np.array(halves)
    return np.resize(cycle, (settings.layers or max(len(cycle), min(2 * dimension, FEWEST_LAYERS)), dimension))
