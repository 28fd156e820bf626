"""The discrete axes of a flow: each is cut into fixed intervals, whose probabilities are learned."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from krigflow.errors import KrigflowError
from krigflow.neural.arrays import NUMPY, Namespace
from krigflow.neural.conditioners import CONDITIONERS, Conditioner
from krigflow.records import Array, record
from krigflow.study.flows import FlowSettings

LARGEST_LOG = 20.0
FLOOR = 1e-4  # the least density of an interval, given the axes before it


@record
class Choices:
    """Piecewise linear maps of the `axes`, over the intervals between their `edges`.

    Network i of the stack gives the densities of axis i's intervals, from the context and the choices on the axes
    before it, so any joint law can be learned. `given` (context + intervals, n) is the context, then each axis's
    choice as one-hot rows.
    """

    axes: Array
    edges: tuple[Array, ...]
    network: Conditioner

    @classmethod
    def start(
        cls, discrete: Mapping[int, Array], context: int, rng: np.random.Generator, settings: FlowSettings
    ) -> "Choices":
        """Choices that are as likely as their intervals are wide."""
        axes = sorted(discrete)
        edges = tuple(np.array(discrete[axis], float) for axis in axes)
        for axis, cuts in zip(axes, edges, strict=True):
            if len(cuts) < 2 or abs(cuts[0]) + abs(cuts[-1] - 1) > 1e-9 or not (np.diff(cuts) > 0).all():
                raise KrigflowError(f"Discrete axis {axis} has the edges {cuts}. Give ones that rise from 0 to 1.")
            cuts[[0, -1]] = 0, 1
        sizes = [len(cuts) - 1 for cuts in edges]
        shape = len(axes), context + sum(sizes), max(sizes)
        return cls(np.array(axes), edges, CONDITIONERS[settings.network].stack(*shape, rng, settings))

    def marks(self, x: Array) -> Array:
        """The one-hot rows (intervals, n) of points (axes, n)."""
        found = (np.searchsorted(cuts[1:-1], row, "right") for cuts, row in zip(self.edges, x, strict=True))
        return np.vstack(
            [row == np.arange(len(cuts) - 1)[:, None] for cuts, row in zip(self.edges, found, strict=True)]
        )

    def log_density(self, given: Any, xp: Namespace) -> Any:
        """The log density (n,) of the choices in `given`, on all the axes at once."""
        (first, bias), *rest = self.network.layers
        rows, widths = np.arange(given.shape[0]), np.zeros((len(self.axes), rest[-1][0].shape[1], 1))
        starts = self._starts(len(rows))
        for width, cuts in zip(widths, self.edges, strict=True):
            width[: len(cuts) - 1, 0] = np.diff(cuts)
        own = (rows == starts[:-1, None, None] + np.arange(widths.shape[1])[:, None]) & (widths > 0)
        network = replace(self.network, layers=((first * xp.like(rows < starts[:-1, None, None], given), bias), *rest))
        densities = _densities(network(given, xp), xp.like(widths, given), xp)
        return xp.sum(xp.log(xp.sum(densities * (xp.like(own, given) @ given), axis=1)), axis=0)

    def carry(self, points: Array, context: Array, *, push: bool) -> tuple[Array, Array, Array]:
        """Push uniform points (axes, n) to draws, or pull draws back. Also the draws' log density (n,), and `given`."""
        given, images, log_density = context, [], np.zeros(points.shape[1])
        columns = np.arange(points.shape[1])
        for index, (cuts, row) in enumerate(zip(self.edges, points, strict=True)):
            (first, bias), *rest = ((matrix[index], bias[index]) for matrix, bias in self.network.layers)
            network = replace(self.network, layers=((first[:, : len(given)], bias), *rest))
            cases, case = _cases(given, len(context))
            widths = np.diff(cuts)[:, None]
            densities = _densities(network(cases, NUMPY)[: len(widths)], widths, NUMPY)
            below = np.cumsum(densities * widths, axis=0) - densities * widths
            choice = np.sum(row >= (below[1:, case] if push else cuts[1:-1, None]), axis=0)
            density, start, left = densities[choice, case], below[choice, case], cuts[choice]
            if push:
                images.append(np.clip(left + (row - start) / density, left + 1e-15, cuts[choice + 1] - 1e-15))
            else:
                images.append(start + (row - left) * density)
            log_density += np.log(density)
            given = np.vstack([given, np.zeros((len(widths), len(row)))])
            given[choice - len(widths), columns] = 1
        return np.array(images), log_density, given

    def _starts(self, rows: int) -> Array:
        """Where each axis's one-hot rows start in `given`, and where the last end."""
        starts = np.cumsum([0, *(len(cuts) - 1 for cuts in self.edges)])
        return starts + rows - starts[-1]


def _cases(given: Array, context: int) -> tuple[Array, Array]:
    """The distinct columns of `given`, and which of them each column is. Without a context there are few."""
    if context or len(given) > 52:
        return given, np.arange(given.shape[1])
    _, firsts, case = np.unique(2.0 ** np.arange(len(given)) @ given, return_index=True, return_inverse=True)
    return given[:, firsts], case


def _densities(logs: Any, widths: Any, xp: Namespace) -> Any:
    """The density in each interval (..., intervals, n), from its free logarithm."""
    heights = xp.exp(xp.clip(logs, -LARGEST_LOG, LARGEST_LOG))
    return FLOOR + (1 - FLOOR) * heights / xp.sum(heights * widths, axis=-2, keepdims=True)
