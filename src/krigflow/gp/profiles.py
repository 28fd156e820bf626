"""Stationary correlations R(r), as functions of the squared distance r^2 in length scales.

Each profile has a value and a slope, -2 dR/d(r^2), which is what every derivative of the likelihood needs.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from krigflow.records import Array

FAR = 400.0  # exp(-FAR / 2) is nothing, and stopping there keeps slow subnormal numbers out of the factorisation


class Profile(NamedTuple):
    value: Callable[[Array], Array]
    slope: Callable[[Array, Array], Array]  # of r^2 and the value there


def _squared_exponential(r2: Array) -> Array:
    exponent = np.minimum(r2, FAR)
    exponent *= -0.5
    return np.exp(exponent, out=exponent)


def _matern(order: int, *polynomial: float) -> Callable[[Array], Array]:
    """p(s) exp(-s) with s^2 = order r^2."""

    def value(r2: Array) -> Array:
        s = np.sqrt(order * r2.clip(0, FAR**2 / (4 * order)))
        return _horner(polynomial, s) * np.exp(-s)

    return value


def _horner(coefficients: tuple[float, ...], s: Array) -> Array | float:
    return coefficients[0] + s * _horner(coefficients[1:], s) if len(coefficients) > 1 else coefficients[0]


def _matern12_slope(r2: Array, value: Array) -> Array:
    return np.where(r2 > 1e-12, value / np.sqrt(r2.clip(1e-12)), 0)


def _matern32_slope(r2: Array, value: Array) -> Array:
    return 3 * value / (1 + np.sqrt(3 * r2.clip(0)))


def _matern52_slope(r2: Array, value: Array) -> Array:
    linear = 1 + np.sqrt(5 * r2.clip(0))
    return 5 * value * linear / (3 * linear + 5 * r2)


PROFILES = {
    "squared-exponential": Profile(_squared_exponential, lambda r2, value: value),
    "matern52": Profile(_matern(5, 1, 1, 1 / 3), _matern52_slope),
    "matern32": Profile(_matern(3, 1, 1), _matern32_slope),
    "matern12": Profile(_matern(1, 1), _matern12_slope),
}


def squared_distances(a: Array, b: Array) -> Array:
    """(..., n, d) and (..., m, d) give (..., n, m), in one matrix product."""
    left, right = np.empty((*a.shape[:-1], a.shape[-1] + 2)), np.empty((*b.shape[:-1], b.shape[-1] + 2))
    left[..., :-2], left[..., -2], left[..., -1] = a, np.vecdot(a, a), 1
    right[..., :-2], right[..., -2], right[..., -1] = -2 * b, 1, left[..., -2] if b is a else np.vecdot(b, b)
    return left @ right.swapaxes(-1, -2)


def neighbours(x: Array, count: int) -> Array:
    """The indices (n, count) of the points nearest to each of x (n, d), itself aside, in no order."""
    return np.argpartition(squared_distances(x, x) + np.diag(np.full(len(x), np.inf)), count)[:, :count]
