"""A kernel: a sum of terms, each a variance times a correlation in x times a factor in the uncertain input g.

The factors are expectations over g, in closed form, so its uncertainty costs nothing to carry:

    product     E[g g']
    square      E[(g^2 - 1) (g'^2 - 1)]
    closeness   E[exp(-(g - g')^2 / 2 l^2)] = (1 + v / l^2)^-1/2 exp(-E[g - g']^2 / 2 (l^2 + v)),  v = Var[g - g']

Two more are certain: `trend`, x . x', and `step`, e e', for a known regressor e.

A correlation is a profile R of the distance or, if `factored`, the product over inputs of 1 - a_i + a_i R_i. A small
share a_i lets an input act quickly and yet weakly, and makes the function nearly a sum of parts.

Hyperparameters are logarithms, in one vector of length p: the noise variance; then, a term at a time, its variance,
its length scales, the odds of its shares and l; then the two shapes of each input's warp. Methods take a batch of
vectors, (s, p).
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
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
    factored: bool = False


class Slots(NamedTuple):
    """Where a term's hyperparameters lie in the vector."""

    variance: int
    lengths: slice
    odds: slice
    reach: slice


class Part(NamedTuple):
    """A term's matrix, with what its derivatives reuse."""

    matrix: Array
    weight: Array  # the matrix without its correlation in x
    z: Array | None = None  # (s, n, d)
    r2: Array | None = None  # (s, groups, n, m): one group of all the inputs or, if factored, a group each
    correlation: Array | None = None  # as r2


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
            widths = [
                1,
                self.dimension * bool(term.profile),
                self.dimension * term.factored,
                term.factor == "closeness",
            ]
            ends = list(accumulate(widths, initial=start))
            slots.append(Slots(start, *map(slice, ends[1:], ends[2:])))
            start = ends[-1]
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
            factor = points.diagonal(term.factor)
            total = total + np.exp(theta[:, slots.variance, None]) * factor
        return total

    def parts(self, theta: Array, pairs: Pairs) -> Iterator[Part]:
        scales = np.exp(theta)[:, None, :]
        a = self._features(scales, pairs.a.x)
        b = a if pairs.b is pairs.a else self._features(scales, pairs.b.x)
        for term, slots in zip(self.terms, self.slots, strict=True):
            weight = scales[..., slots.variance, None]
            if term.factor == "closeness":
                reach = scales[..., slots.reach]
                precision = 1 / (reach**2 + pairs.blur)
                weight = (weight * reach) * np.sqrt(precision) * np.exp(-0.5 * np.minimum(pairs.gap * precision, FAR))
            elif term.factor:
                weight = weight * getattr(pairs, term.factor)
            if not term.profile:
                yield Part(weight, weight)
                continue
            z = a / scales[..., slots.lengths]
            grouped = _grouped(z, term)
            r2 = squared_distances(grouped, grouped if b is a else _grouped(b / scales[..., slots.lengths], term))
            correlation = PROFILES[term.profile].value(r2)
            whole = _factors(theta[:, slots.odds], correlation).prod(axis=1) if term.factored else correlation[:, 0]
            yield Part(weight * whole, weight, z, r2, correlation)

    def derivatives(self, theta: Array, pairs: Pairs, parts: list[Part], w: Array, a: Array) -> tuple[Array, ...]:
        """For one vector theta (p,) and each dK = dK/dtheta_i: sum(w * dK), (p,), and dK a, (p, n).

        Then half the derivative of sum(w * K) in the warped inputs, (n, d). The row of the noise is left at zero. No
        (n, n, p) array is formed.
        """
        traces, vectors = np.zeros(self.size), np.zeros((self.size, len(a)))
        pulls = np.zeros_like(pairs.a.x)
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
                slope = PROFILES[term.profile].slope(part.r2, part.correlation)
                if term.factored:
                    shares = 1 / (1 + np.exp(-theta[slots.odds, None, None]))
                    rest = matrix * shares / _factors(theta[slots.odds], part.correlation[0])
                    change = rest * (1 - shares) * (part.correlation[0] - 1)
                    traces[slots.odds], vectors[slots.odds] = change.reshape(len(change), -1) @ w.ravel(), change @ a
                    slope = rest * slope[0]
                else:
                    slope = part.matrix if slope is part.correlation else part.weight * slope[0]
                moves = -part.z
                if self.warped:
                    tangents = _warp_tangents(np.exp(theta[self.shapes]), pairs.a.x) / np.exp(theta[slots.lengths])
                    moves = np.vstack([moves, tangents])
                trace, vector, pull = _moved(_grouped(part.z, term), _grouped(moves, term), slope, w, a)
                traces[slots.lengths], vectors[slots.lengths] = trace[: self.dimension], vector[: self.dimension]
                traces[self.shapes] += trace[self.dimension :]
                vectors[self.shapes] += vector[self.dimension :]
                pulls += pull / np.exp(theta[slots.lengths])
        return traces, vectors, pulls

    def lower_pulls(self, theta: Array, pairs: Pairs, parts: list[Part], w: Array) -> Array:
        """Half the derivative of sum(w * K) in g at each run (n,), where g is certain."""
        g, pulls = pairs.a.mean, np.zeros(len(w))
        for term, slots, part in zip(self.terms, self.slots, parts, strict=True):
            if term.factor == "closeness":
                pulls += (w * part.matrix[0] * (g - g[:, None])).sum(axis=1) / np.exp(2 * theta[slots.reach])
            elif term.factor in ("product", "square"):
                plain = w * np.exp(theta[slots.variance]) * (1 if part.correlation is None else part.correlation[0, 0])
                pulls += plain @ g if term.factor == "product" else 2 * g * (plain @ pairs.a.bend)
        return pulls

    def _features(self, scales: Array, x: Array) -> Array:
        """Centred inputs, through Kumaraswamy's closed form of the beta CDF if warped, and straight beyond its ends."""
        if not self.warped:
            return x - 0.5
        shapes = scales[..., self.shapes]
        first, second = shapes[..., : self.dimension], shapes[..., self.dimension :]
        inside, beyond = _padded(x)
        return 0.5 - (1 - inside**first) ** second + beyond


def _padded(x: Array) -> tuple[Array, Array]:
    u = (x + MARGIN) / (1 + 2 * MARGIN)
    inside = u.clip(MARGIN / 4, 1 - MARGIN / 4)
    return inside, u - inside


def _warp_tangents(shapes: Array, x: Array) -> Array:
    """The derivatives of 1 - (1 - u^a)^b in log a and log b, (2, n, d)."""
    a, b = shapes.reshape(2, -1)
    u, _ = _padded(x)
    rest = 1 - u**a
    return np.array([a * b * rest ** (b - 1) * u**a * np.log(u), -b * rest**b * np.log(rest)])


def _grouped(z: Array, term: Term) -> Array:
    """(s, n, d) as (s, groups, n, inputs in a group)."""
    return z.swapaxes(1, 2)[..., None] if term.factored else z[:, None]


def _factors(log_odds: Array, correlation: Array) -> Array:
    odds = np.exp(log_odds.clip(max=12))[..., None, None]
    factors = correlation * (odds / (1 + odds))
    factors += 1 / (1 + odds)
    return factors


def _moved(z: Array, t: Array, slope: Array, w: Array, a: Array) -> tuple[Array, Array, Array]:
    """sum(w * dK), (k d,), and dK a, (k d, n), as each input of z moves along each of the k directions in t.

    dK_ij = -slope_ij (z_i - z_j) (t_i - t_j), with z and t grouped and a slope (groups, n, n). Last comes half the
    derivative of sum(w * K) in z, (n, d).
    """
    weighted, scaled, both = w * slope, slope * a, z * t
    pull = weighted @ z - weighted.sum(axis=-1, keepdims=True) * z
    vectors = z * (scaled @ t) + t * (scaled @ z) - scaled @ both - both * scaled.sum(axis=-1, keepdims=True)
    traces, pull = 2 * (t * pull).sum(axis=-2), pull[0].swapaxes(0, 1).reshape(len(a), -1)
    return traces.ravel(), vectors.swapaxes(-1, -2).reshape(-1, len(a)), pull
