"""Principal components: the linear latent space, and where the autoencoder starts."""

from dataclasses import dataclass

import numpy as np

from krigflow.latent.space import Coder
from krigflow.neural.network import Network
from krigflow.records import Array

ROUNDING = 1e-12
SHORTEST_NOISE = 5


@dataclass(frozen=True)
class Components:
    """The mean (k,) of some rows, their principal axes (rank, k), and their standard deviation (rank,) along each."""

    centre: Array
    axes: Array
    spreads: Array

    @classmethod
    def of(cls, x: Array) -> "Components":
        """Decompose the rows of x. Rows that are all alike get a single axis of zeros."""
        centre = x[0] + (x - x[0]).mean(axis=0)
        _, values, axes = np.linalg.svd(x - centre, full_matrices=False)
        rank = int(np.sum(values > ROUNDING * values[0] + np.finfo(float).eps * np.linalg.norm(x)))
        if rank == 0:
            return cls(centre, np.zeros((1, len(centre))), np.ones(1))
        axes = axes[:rank] * np.any(x != centre, axis=0)
        signs = np.sign(axes[np.arange(rank), np.abs(axes).argmax(axis=1)])
        return cls(centre, axes * signs[:, None], values[:rank] / np.sqrt(len(x)))

    @property
    def rank(self) -> int:
        """The number of axes."""
        return len(self.axes)

    def scores(self, x: Array) -> Array:
        """The coordinates (n, rank) of the rows of x along the axes."""
        return (x - self.centre) @ self.axes.T

    def coder(self, size: int) -> Coder:
        """The projection on the first `size` axes. Its codes are the scores."""
        axes = self.axes[:size]
        encoder = Network(((axes, np.zeros((len(axes), 1))),))
        decoder = Network(((axes.T, np.zeros((len(self.centre), 1))),))
        return Coder(self.centre, (encoder,), (decoder,))

    def errors(self, x: Array) -> Array:
        """The error of `coder(size)` on the rows of x, for each size from 0 to the rank."""
        scores = self.scores(x)
        beyond = np.sum((x - self.centre - scores @ self.axes) ** 2) / len(x)
        return np.sqrt(np.cumsum([beyond, *np.mean(scores**2, axis=0)[::-1]])[::-1])

    def signal(self, rows: int) -> int:
        """How many axes stand above a floor of white noise, or the rank if there is no such floor.

        Noise of variance v in an n x k matrix has singular values up to sqrt(v) (sqrt(n) + sqrt(k)). The floor starts
        at the first axis that is about that small, if it takes at least half the axes and under a quarter of the
        variance.
        """
        variances = self.spreads**2
        columns = np.count_nonzero(self.axes.any(axis=0))
        for size in range(1, min(self.rank // 2, self.rank - SHORTEST_NOISE) + 1):
            rest = variances[size:].sum()
            edge = rest * ((rows - 1 - size) ** -0.5 + (columns - size) ** -0.5) ** 2
            if variances[size] < 1.2 * edge and rest < variances.sum() / 4:
                return size
        return self.rank
