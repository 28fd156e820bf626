"""Integrands on the unit cube whose integrals are known."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr


class Problem(NamedTuple):
    dimension: int
    f: Callable
    exact: float


def peaks(centres, sigmas, masses):
    """A sum of round normal densities."""
    centres, sigmas, masses = map(np.asarray, (centres, sigmas, masses))
    dimension = centres.shape[1]
    heights = masses / (2 * np.pi * sigmas**2) ** (dimension / 2)
    within = ndtr((1 - centres) / sigmas[:, None]) - ndtr(-centres / sigmas[:, None])

    def f(x):
        parts = zip(centres, sigmas, heights, strict=True)
        return sum(height * np.exp(np.sum((x - centre) ** 2, axis=1) / (-2 * s**2)) for centre, s, height in parts)

    return Problem(dimension, f, masses @ within.prod(axis=1))


def camel(dimension, width, places=(1 / 3, 2 / 3)):
    count = len(places)
    return peaks(np.outer(places, np.ones(dimension)), [width / np.sqrt(2)] * count, [1 / count] * count)


def ring(x):
    return 1.0 * (np.abs(np.linalg.norm(x - 0.5, axis=1) - 0.325) < 0.125)


def circles(x):
    def circle(a, b):
        return b**3 * np.exp(-250 * np.abs((a - 0.4) ** 2 + (b - 0.6) ** 2 - 0.25**2))

    return circle(*x.T) + circle(*(1 - x).T)


def ridge(x):
    return np.exp(-100 * np.sum((x[:, 1:] - x[:, :-1]) ** 2, axis=1))


REFERENCE = {
    "camel-4": camel(4, 0.1),
    "camel-8": camel(8, 0.2),
    "gauss-16": camel(16, 0.2, [0.5]),
    "ring": Problem(2, ring, np.pi * (0.45**2 - 0.2**2)),
    "circles": Problem(2, circles, 0.01368478),
    "ridge-6": Problem(6, ridge, 1.43038872448e-4),
}
