"""A VEGAS grid on the whole line: on each axis, a monotone map from a standard normal z."""

from functools import cache, cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from krigflow.records import Array, record

STEP = 1 / 8
Z = np.arange(-8, 8 + STEP, STEP)
FLARE = 1.4  # how fast cells widen, past the last quantile that the points support
THINNEST = 1e-14


@record
class Grid:
    """On axis i, t is linear in z between the `knots[i]`, which stand at Z. Points are rows (axes, n).

    Log densities leave out the factor sqrt(2 pi) of each axis.
    """

    knots: Array

    @classmethod
    def normal(cls, centres: Array, widths: Array) -> "Grid":
        """A normal law on each axis, with heavier tails."""
        return cls(_flared(centres[:, None] + widths[:, None] * Z, 1.5))

    @classmethod
    def fit(cls, t: Array, weights: Array) -> "Grid":
        """From quantiles under weights (n,) that sum to 1, more of them as the effective number of points grows."""
        levels, smoother = _quantiles(int(np.clip(0.7 / np.cbrt(weights @ weights), 3, 48)))
        order = np.argsort(t, axis=1)
        ordered = weights[order]
        totals, shares = ordered.cumsum(axis=1) - ordered / 2, ndtr(levels)
        quantiles = [np.interp(shares, total, row[rank]) for total, row, rank in zip(totals, t, order, strict=True)]
        return cls(_flared(np.reshape(quantiles, (len(t), len(levels))) @ smoother, levels[-1]))

    @property
    def widths(self) -> Array:
        """Half the distance from z = -1 to z = 1, on each axis."""
        return np.ptp(self.knots[:, np.abs(Z) == 1], axis=1) / 2

    def push(self, uniform: Array) -> tuple[Array, Array]:
        """The rows to which uniform rows are carried, and the log density (n,) there."""
        z = ndtri(uniform.clip(1e-12, 1 - 1e-12))
        place = z / STEP + len(Z) // 2
        cells = place.astype(np.intp)
        place -= cells
        cells += self._offsets + 1
        starts, widths, log_slopes = self._tables
        return starts.take(cells) + place * widths.take(cells), -squares(z) / 2 - log_slopes.take(cells).sum(axis=0)

    def scores(self, t: Array) -> tuple[Array, Array]:
        """z at these rows, and the log density (n,), which is -inf beyond the knots."""
        z, log_slopes = self._invert(t)
        return z, -squares(z) / 2 - log_slopes.sum(axis=0)

    def log_margins(self, t: Array) -> Array:
        """The log density on each axis: (axes, n)."""
        z, log_slopes = self._invert(t)
        return -(z**2) / 2 - log_slopes

    def _invert(self, t: Array) -> tuple[Array, Array]:
        cells = np.empty(t.shape, np.intp)
        for index, knots in enumerate(self.knots):
            cells[index] = knots.searchsorted(t[index])
        places = cells + self._offsets
        starts, widths, log_slopes = self._tables
        z = (cells + (t - starts.take(places)) / widths.take(places)) * STEP + (Z[0] - STEP)
        return z, log_slopes.take(places)

    @cached_property
    def _tables(self) -> tuple[Array, Array, Array]:
        """Each cell's start, width and log slope, with an endless cell beyond each end."""
        widths = np.diff(self.knots, prepend=-np.inf, append=np.inf)
        return np.hstack([self.knots[:, :1], self.knots]).ravel(), widths.ravel(), np.log(widths / STEP).ravel()

    @cached_property
    def _offsets(self) -> Array:
        return (len(Z) + 1) * np.arange(len(self.knots))[:, None]


def squares(rows: Array) -> Array:
    return np.einsum("ij,ij->j", rows, rows)


@cache
def _quantiles(count: int) -> tuple[Array, Array]:
    """The z of `count` quantiles, spaced to balance noise and bias, and a map from their t to smooth knots."""
    levels = np.sqrt(3) * ndtri(np.arange(1, count + 1) / (count + 1))
    spans = np.interp(Z, (levels[1:] + levels[:-1]) / 2, np.diff(levels))
    z = Z[:, None] + spans[:, None] * np.linspace(-0.45, 0.45, 10)
    cells = (levels.searchsorted(z) - 1).clip(0, count - 2)
    shares = ((z - levels[cells]) / np.diff(levels)[cells])[..., None]
    return levels, np.mean((1 - shares) * np.eye(count)[cells] + shares * np.eye(count)[cells + 1], axis=1).T


def _flared(knots: Array, reach: float) -> Array:
    """Knots whose gaps widen beyond |z| = reach, to twice a standard normal's, so that the tails are heavy.

    They reach little further than the normal's, since at the cube's very faces rounding breaks many integrands.
    """
    reach = max(reach, -ndtri(0.5 / max(len(knots), 1)))  # or with many axes, every draw would be in some tail
    gaps, middle = np.diff(knots).clip(THINNEST), len(Z) // 2
    growth = np.exp(FLARE * np.maximum(np.abs(Z[1:] - STEP / 2) - reach, 0))
    flared = np.cumsum(np.minimum(gaps * growth, np.maximum(gaps, 2 * STEP)), axis=1)
    flared = np.hstack([np.zeros((len(knots), 1)), flared])
    centres = knots[:, [middle]]
    bounds = Z + np.minimum(centres, 0) - 0.5, Z + np.maximum(centres, 0) + 0.5
    plain = np.hstack([knots[:, :1], knots[:, :1] + gaps.cumsum(axis=1)])
    flared += centres - flared[:, [middle]]
    return np.where(Z < 0, flared.clip(np.minimum(plain, bounds[0])), flared.clip(max=np.maximum(plain, bounds[1])))
