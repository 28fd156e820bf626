"""A kernel: a sum of terms, each a variance times a correlation in x times a factor in the uncertain input g.

The factors are expectations over g, in closed form, so its uncertainty costs nothing to carry:

    trend       x . x'
    product     E[g g']
    closeness   E[exp(-(g - g')^2 / 2 l^2)] = (1 + v / l^2)^-1/2 exp(-E[g - g']^2 / 2 (l^2 + v)),  v = Var[g - g']

Hyperparameters are logarithms, in one vector of length p: the noise variance; then, a term at a time, its variance,
its length scales and l; then the two shapes of each input's warp. Methods take a batch of vectors, (s, p).
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from krigflow.gp.pairs import Pairs, Points
from krigflow.gp.profiles import FAR, PROFILES, squared_distances
from krigflow.records import Array, record

MARGIN = 0.04  # the warp's cube is this much wider on each side, which keeps its slope finite on the data


@record
class Term:
    profile: str | None = None
    factor: str | None = None


class Slots(NamedTuple):
    """Where a term's hyperparameters lie in the vector."""

    variance: int
    lengths: slice
    reach: slice


class Part(NamedTuple):
    """A term's matrix, with what its derivatives reuse."""

    matrix: Array
    weight: Array  # the matrix without its correlation in x
    z: Array | None
    r2: Array | None
    correlation: Array | None


@record
class Kernel:
    """The process is slope * g + a constant of variance `constant` + the terms."""

    terms: tuple[Term, ...]
    dimension: int
    slope: float = 0.0
    constant: float = 0.0
    warped: bool = False

    @cached_property
    def slots(self) -> list[Slots]:
        slots, start = [], 1
        for term in self.terms:
            middle = start + 1 + self.dimension * bool(term.profile)
            end = middle + (term.factor == "closeness")
            slots.append(Slots(start, slice(start + 1, middle), slice(middle, end)))
            start = end
        return slots

    @cached_property
    def shapes(self) -> slice:
        start = self.slots[-1].reach.stop
        return slice(start, start + 2 * self.dimension * self.warped)

    @property
    def size(self) -> int:
        return self.shapes.stop

    def matrix(self, theta: Array, pairs: Pairs, parts: list[Part] | None = None) -> Array:
        """Covariances without noise, (s, n, m)."""
        total = self.constant + (self.slope**2 * pairs.covariance if self.slope else 0.0)  # type: ignore[operator]
        for part in parts or self.parts(theta, pairs):
            total = part.matrix + total
        return np.asarray(total)

    def diagonal(self, theta: Array, points: Points) -> Array:
        """Variances without noise, (s, n)."""
        total = self.constant + self.slope**2 * points.variance
        for term, slots in zip(self.terms, self.slots, strict=True):
            factor: Array | float = 1.0
            if term.factor == "product":
                factor = points.mean**2 + points.variance
            elif term.factor == "trend":
                factor = ((points.x - 0.5) ** 2).sum(axis=1)
            total = total + np.exp(theta[:, slots.variance, None]) * factor
        return total

    def parts(self, theta: Array, pairs: Pairs) -> Iterator[Part]:
        scales = np.exp(theta)[:, None, :]
        a = self._features(scales, pairs.a.x)
        b = a if pairs.b is pairs.a else self._features(scales, pairs.b.x)
        for term, slots in zip(self.terms, self.slots, strict=True):
            weight = scales[..., slots.variance, None]
            if term.factor == "product":
                weight = weight * pairs.product
            elif term.factor == "trend":
                weight = weight * pairs.trend
            elif term.factor == "closeness":
                reach = scales[..., slots.reach]
                precision = 1 / (reach**2 + pairs.blur)
                weight = (weight * reach) * np.sqrt(precision) * np.exp(-0.5 * np.minimum(pairs.gap * precision, FAR))
            if term.profile:
                z = a / scales[..., slots.lengths]
                r2 = squared_distances(z, z if b is a else b / scales[..., slots.lengths])
                correlation = PROFILES[term.profile].value(r2)
                yield Part(weight * correlation, weight, z, r2, correlation)
            else:
                yield Part(weight, weight, None, None, None)

    def derivatives(self, theta: Array, pairs: Pairs, parts: list[Part], w: Array, a: Array) -> tuple[Array, Array]:
        """For one vector theta (p,) and each dK = dK/dtheta_i: sum(w * dK), (p,), and dK a, (p, n).

        The row of the noise is left at zero. No (n, n, p) array is formed.
        """
        traces, vectors = np.zeros(self.size), np.zeros((self.size, len(a)))
        for term, slots, part in zip(self.terms, self.slots, parts, strict=True):
            matrix = part.matrix[0]
            traces[slots.variance], vectors[slots.variance] = np.vdot(w, matrix), matrix @ a
            if term.factor == "closeness":
                reach2 = np.exp(2 * theta[slots.reach])
                precision = 1 / (reach2 + pairs.blur)
                change = matrix * precision * (pairs.blur + pairs.gap * reach2 * precision)
                traces[slots.reach], vectors[slots.reach] = np.vdot(w, change), change @ a
            if term.profile:
                assert part.z is not None and part.r2 is not None and part.correlation is not None
                profile = PROFILES[term.profile]
                slope = profile.slope(part.r2, part.correlation)
                slope = matrix if slope is part.correlation else (part.weight * slope)[0]
                z = part.z[0]
                if not self.warped:
                    traces[slots.lengths], vectors[slots.lengths] = _moved(z, -z, slope, w, a)
                    continue
                tangents = _warp_tangents(np.exp(theta[self.shapes]), pairs.a.x) / np.exp(theta[slots.lengths])
                trace, vector = _moved(np.tile(z, 3), np.hstack([-z, *tangents]), slope, w, a)
                traces[slots.lengths], vectors[slots.lengths] = trace[: self.dimension], vector[: self.dimension]
                traces[self.shapes] += trace[self.dimension :]
                vectors[self.shapes] += vector[self.dimension :]
        return traces, vectors

    def _features(self, scales: Array, x: Array) -> Array:
        """Centred inputs, through Kumaraswamy's closed form of the beta CDF if warped, and straight beyond its ends."""
        if not self.warped:
            return x - 0.5
        first, second = np.split(scales[..., self.shapes], 2, axis=-1)
        inside, beyond = _padded(x)
        return 0.5 - (1 - inside**first) ** second + beyond


def _padded(x: Array) -> tuple[Array, Array]:
    u = (x + MARGIN) / (1 + 2 * MARGIN)
    inside = u.clip(MARGIN / 4, 1 - MARGIN / 4)
    return inside, u - inside


def _warp_tangents(shapes: Array, x: Array) -> Array:
    """The derivatives of 1 - (1 - u^a)^b in log a and log b, (2, n, d)."""
    a, b = np.split(shapes, 2)
    u, _ = _padded(x)
    rest = 1 - u**a
    return np.array([a * b * rest ** (b - 1) * u**a * np.log(u), -b * rest**b * np.log(rest)])


def _moved(z: Array, t: Array, slope: Array, w: Array, a: Array) -> tuple[Array, Array]:
    """sum(w * dK) and dK a as each column of z (n, q) moves along t: dK_ij = -slope_ij (z_i - z_j) (t_i - t_j)."""
    both, weighted = z * t, w * slope
    traces = 2 * (np.einsum("ij,ij->j", t, weighted @ z) - weighted.sum(axis=1) @ both)
    scaled = slope * a
    vectors = z * (scaled @ t) + t * (scaled @ z) - scaled @ both - both * scaled.sum(axis=1)[:, None]
    return traces, vectors.T
