"""A channel: a grid that is laid along the cube's axes, or sheared to lie along a ridge."""

from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import ndtr, ndtri

from krigflow.records import Array, record
from krigflow.sampling.grid import THINNEST, Grid, Z, squares
from krigflow.sampling.points import Points, within

WORTH = 0.01  # nats a point, that a shear must promise beyond its noise
JUDGES = 2048


@record
class Channel:
    """The grid is that of t = shear x, for a unit lower triangular `shear`, so it can lead outside the cube.

    Where a row of the shear holds only its 1, the grid is that of y instead, which ends at the cube's faces.
    Discrete axis j takes its values with the probabilities `chances[j]`. Densities are those on the cube.
    """

    grid: Grid
    shear: Array
    chances: tuple[Array, ...]

    @classmethod
    def uniform(cls, dimension: int, choices: tuple[int, ...]) -> "Channel":
        count = dimension - len(choices)
        return cls(Grid(np.tile(Z, (count, 1))), np.eye(count), tuple(np.full(n, 1 / n) for n in choices))

    @classmethod
    def normal(cls, centre: Points, widths: Array, choices: tuple[int, ...]) -> "Channel":
        """With these widths in y about one point, and leaning to its discrete values."""
        chances = tuple(0.2 / n + 0.8 * (np.arange(n) == pick) for n, pick in zip(choices, centre.picks, strict=True))
        return cls(Grid.normal(centre.y[:, 0], widths), np.eye(len(widths)), chances)

    @classmethod
    def fit(cls, points: Points, weights: Array, choices: tuple[int, ...], *, shearing: bool = True) -> "Channel":
        """To weighted points, shearing each axis on which that makes them likelier."""
        weights = weights / weights.sum()
        counts = [np.bincount(p, weights, n) + weights @ weights for p, n in zip(points.picks, choices, strict=True)]
        chances = tuple(count / count.sum() for count in counts)
        knots, shear = Grid.fit(points.y, weights).knots, np.eye(len(points.x))
        axes, rows = _regressions(points.x, weights)
        if shearing and len(axes):
            count = min(JUDGES, len(weights))
            judges = points[weights.cumsum().searchsorted((np.arange(count) + 0.5) / count)]
            sheared, y = Grid.fit(rows @ points.x, weights), judges.y[axes]
            straight = Grid(knots[axes]).log_margins(y) + (y**2 + np.log(2 * np.pi)) / 2
            gains = np.mean(sheared.log_margins(rows @ judges.x).clip(-50) - straight.clip(-50), axis=1)
            knots[axes[gains > WORTH]], shear[axes[gains > WORTH]] = sheared.knots[gains > WORTH], rows[gains > WORTH]
        return cls(Grid(knots), shear, chances)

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
        if not len(self._sheared):
            points = Points.at(picks, t)
        else:
            t[self._straight] = ndtr(t[self._straight])
            x = self._unshear @ t
            outside = (np.abs(x[self._sheared] - 0.5) >= 0.5).any(axis=0)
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
        t = points.y.copy()
        t[self._sheared] = self.shear[self._sheared] @ points.x
        return self.grid.scores(t)

    def _on_cube(self, points: Points, log_density: Array) -> Array:
        rest = squares(points.y[self._straight]) - len(self._sheared) * np.log(2 * np.pi)
        return log_density + rest / 2 + self.log_chance(points.picks)

    @cached_property
    def _sheared(self) -> Array:
        return np.flatnonzero(np.tril(self.shear, -1).any(axis=1))

    @cached_property
    def _straight(self) -> Array:
        return np.delete(np.arange(len(self.shear)), self._sheared)

    @cached_property
    def _unshear(self) -> Array:
        return solve_triangular(self.shear, np.eye(len(self.shear)), lower=True)


def correlation_of(x: Array, weights: Array) -> tuple[Array, Array]:
    """The correlation (d, d) and standard deviations (d,) of rows (d, n), under weights that sum to 1."""
    centred = x - (x @ weights)[:, None]
    covariance = (centred * weights) @ centred.T + THINNEST**2 * np.eye(len(x))
    deviations = np.sqrt(covariance.diagonal())
    return covariance / np.outer(deviations, deviations), deviations


def _regressions(x: Array, weights: Array) -> tuple[Array, Array]:
    """The axes that those before them explain beyond chance, and the rows that take x to what is left unexplained."""
    correlation, deviations = correlation_of(x, weights)
    factor = np.linalg.cholesky(correlation + 1e-12 * np.eye(len(x)))
    axes = np.flatnonzero(-np.log(factor.diagonal()) > WORTH + (weights @ weights) * (np.arange(len(x)) + 3))
    factor *= deviations[:, None]
    return axes, solve_triangular(factor / factor.diagonal(), np.eye(len(x)), lower=True)[axes]
