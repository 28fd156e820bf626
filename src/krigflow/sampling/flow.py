"""A spline coupling flow on the unit cube, as it is stored. Nothing here needs TensorFlow."""

import numpy as np

from krigflow.neural.network import Network
from krigflow.records import Array, record

BINS = 12
HIDDEN = (32, 32)
FEWEST_LAYERS = 4


@record
class Flow:
    """A chain of couplings that carries uniform points to the flow's own distribution.

    Coupling i moves the axes where `masks[i]` is true, each by a spline of 3 bins + 1 parameters, which `networks[i]`
    computes from the other axes.
    """

    masks: Array
    networks: tuple[Network, ...]

    @classmethod
    def start(cls, dimension: int, rng: np.random.Generator, *, bins: int = BINS) -> "Flow":
        """An untrained flow, which is uniform."""
        masks = _masks(dimension)
        widths = [(dimension - moved, *HIDDEN, moved * (3 * bins + 1)) for moved in masks.sum(axis=1)]
        return cls(masks, tuple(Network.start(layers, rng) for layers in widths))

    @property
    def dimension(self) -> int:
        """The number of axes."""
        return self.masks.shape[1]


def _masks(dimension: int) -> Array:
    """Masks (layers, d) under which every axis sees every other.

    They move one axis at a time, which follows a thin surface best, unless fewer layers result from taking each bit of
    the axis index and its complement, of which there are O(log d).
    """
    bits = [np.arange(dimension) >> bit & 1 for bit in range(int(dimension - 1).bit_length())]
    halves = np.array([bit == side for bit in bits for side in (0, 1)])
    masks = halves if 0 < len(halves) < dimension else np.eye(dimension, dtype=bool)
    return np.resize(masks, (max(len(masks), min(2 * dimension, FEWEST_LAYERS)), dimension))
