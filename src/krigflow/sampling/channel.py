"""A channel: a grid that is laid along the cube's axes, or sheared to lie along a ridge."""

from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from krigflow.records import Array, record
from krigflow.sampling.grid import THINNEST, Grid, Z, squares
from krigflow.sampling.points import Points, within

WORTH = 0.01  # nats a point, that a shear must promise beyond its noise
JUDGES = 2048


@record
class Channel:
    """The grid is that of the points' y, or with a `shear`, that of t = shear x, which can lead outside the cube.

    Discrete axis j takes its values with the probabilities `chances[j]`. Densities are those on the cube.
    """

    grid: Grid
    shear: Array | None
    chances: tuple[Array, ...]

    @classmethod
    def uniform(cls, dimension: int, choices: tuple[int, ...]) -> "Channel":
        return cls(Grid(np.tile(Z, (dimension - len(choices), 1))), None, tuple(np.full(n, 1 / n) for n in choices))

    @classmethod
    def about(cls, point: Array, width: float, choices: tuple[int, ...]) -> "Channel":
        """A round channel about a point (d,) of the cube, that leans to its discrete values."""
        centre = Points.of(point[None], choices)
        y = centre.y[:, 0]
        widths = np.minimum(ndtri(within(ndtr(-np.abs(y)) + width)) + np.abs(y), 1).clip(THINNEST)
        chances = tuple(0.2 / n + 0.8 * (np.arange(n) == pick) for n, pick in zip(choices, centre.picks, strict=True))
        return cls(Grid.normal(y, widths), None, chances)

    @classmethod
    def fit(cls, points: Points, weights: Array, choices: tuple[int, ...], *, shearing: bool = True) -> "Channel":
        """To weighted points, with a shear if that makes them likelier."""
        weights = weights / weights.sum()
        counts = [np.bincount(p, weights, n) + weights @ weights for p, n in zip(points.picks, choices, strict=True)]
        chances = tuple(count / count.sum() for count in counts)
        straight = cls(Grid.fit(points.y, weights), None, chances)
        if not shearing or (shear := _shear(points.x, weights)) is None:
            return straight
        judges = np.searchsorted(weights.cumsum(), (np.arange(count := min(JUDGES, len(weights))) + 0.5) / count)
        both = straight, cls(Grid.fit(shear @ points.x, weights), shear, chances)
        return max(both, key=lambda channel: channel.log_density(points[judges]).clip(-100).sum())

    @cached_property
    def choices(self) -> tuple[int, ...]:
        return tuple(map(len, self.chances))

    @property
    def dimension(self) -> int:
        return len(self.chances) + len(self.grid.knots)

    def push(self, uniform: Array) -> tuple[Points, Array]:
        """Carry uniform rows (d, n) to draws, with their log density (n,). That is +inf where one left the cube."""
        picks = np.empty((len(self.chances), uniform.shape[1]), np.intp)
        for index, chance in enumerate(self.chances):
            picks[index] = chance.cumsum()[:-1].searchsorted(uniform[index], "right")
        t, log_density = self.grid.push(uniform[len(picks) :])
        if self.shear is None:
            points = Points(picks, within(ndtr(t)), t)
        else:
            x = self._unshear @ t
            outside = ((x <= 0) | (x >= 1)).any(axis=0)
            x[:, outside], log_density[outside] = 0.5 + np.modf(x[:, outside])[0] / 2, np.inf
            points = Points(picks, within(x), ndtri(within(x)))
        return points, self._on_cube(points, log_density)

    def pull(self, points: Points) -> Array:
        """The uniform rows that `push` carries to the points' continuous axes."""
        return ndtr(self._scores(points)[0])

    def log_density(self, points: Points) -> Array:
        return self._on_cube(points, self._scores(points)[1])

    def log_chance(self, picks: Array) -> Array | float:
        """The part of the log density that the discrete axes make."""
        return sum((np.log(chance * len(chance))[pick] for chance, pick in zip(self.chances, picks, strict=True)), 0.0)

    def _scores(self, points: Points) -> tuple[Array, Array]:
        return self.grid.scores(points.y if self.shear is None else self.shear @ points.x)

    def _on_cube(self, points: Points, log_density: Array) -> Array:
        rest = squares(points.y) / 2 if self.shear is None else -len(points.x) * np.log(2 * np.pi) / 2
        return log_density + rest + self.log_chance(points.picks)

    @cached_property
    def _unshear(self) -> Array:
        return np.linalg.inv(np.asarray(self.shear))


def correlation_of(x: Array, weights: Array) -> tuple[Array, Array]:
    """The correlation (d, d) and standard deviations (d,) of rows (d, n), under weights that sum to 1."""
    centred = x - (x @ weights)[:, None]
    covariance = (centred * weights) @ centred.T + THINNEST**2 * np.eye(len(x))
    deviations = np.sqrt(covariance.diagonal())
    return covariance / np.outer(deviations, deviations), deviations


def _shear(x: Array, weights: Array) -> Array | None:
    """The map from x to what the axes before each one leave unexplained, if they explain much.

    The correlation is first shrunk toward none, by the share of it that is noise.
    """
    correlation, deviations = correlation_of(x, weights)
    found = correlation[np.tril_indices(len(x), -1)] ** 2
    noise = (weights @ weights) * np.sum((1 - found) ** 2)
    if found.sum() <= 2 * (noise + WORTH):
        return None
    kept = 1 - max(noise / found.sum(), 1e-12)
    factor = deviations[:, None] * np.linalg.cholesky(kept * correlation + (1 - kept) * np.eye(len(x)))
    return np.linalg.inv(factor / factor.diagonal())
