"""Integrands on the unit cube whose integrals are known."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import gamma, ndtr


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


def ball_volume(dimension, radius):
    return np.pi ** (dimension / 2) / gamma(dimension / 2 + 1) * radius**dimension


def random_peaks(rng, calls):
    """Two to six narrow peaks, of heights up to 1,000 times apart, on a plateau one time in four.

    Each one's two-sigma ball would hold 20 to 400 of `calls` uniform points.
    """
    dimension, count = rng.integers(2, 9), rng.integers(2, 7)
    sigmas = (20 * 20 ** rng.random(count) / calls / ball_volume(dimension, 2)) ** (1 / dimension)
    centres = 0.5 + (0.5 - np.minimum(2 * sigmas, 0.4))[:, None] * rng.uniform(-1, 1, (count, dimension))
    masses = 10 ** rng.uniform(-3, 0, count) * sigmas**dimension
    narrow = peaks(centres, sigmas, masses / masses.sum())
    plateau = (rng.random() < 0.25) * 10 ** rng.uniform(-2, 0)
    return Problem(dimension, lambda x: narrow.f(x) + plateau, narrow.exact + plateau)


def lorentzians(centres, width):
    exact = np.prod(np.arctan((1 - centres) / width) + np.arctan(centres / width))
    return Problem(len(centres), lambda x: np.prod(width / (width**2 + (x - centres) ** 2), axis=1), exact)


def tilted(dimension):
    """A normal density with axes from 0.003 to 0.06 long, turned at random."""
    turn = np.linalg.qr(np.random.default_rng(dimension).normal(size=(dimension, dimension)))[0]
    sigmas = np.geomspace(0.003, 0.06, dimension)
    exact = np.prod(sigmas * np.sqrt(2 * np.pi))
    return Problem(dimension, lambda x: np.exp(-np.sum(((x - 0.5) @ turn / sigmas) ** 2, axis=1) / 2), exact)


def bananas(x):
    along, across = (x[:, ::2] - 0.5) / 0.08, x[:, 1::2] - 0.1
    return np.exp(-np.sum(along**2 + ((across - 0.025 * along**2) / 0.01) ** 2, axis=1) / 2)


def shell(x):
    return np.exp(-(((np.linalg.norm(x - 0.5, axis=1) - 0.3) / 0.02) ** 2) / 2)


def resonance(x):
    return 1 / (1 + ((x[:, 0] + x[:, 1] - 1) / 0.01) ** 2) * x[:, 2] * (1 + x[:, 3])


FURTHER = {
    "step-1": Problem(1, lambda x: (x[:, 0] < 0.3137) * np.exp(x[:, 0]), np.expm1(0.3137)),
    "ball-3": Problem(3, lambda x: np.linalg.norm(x - 0.45, axis=1) < 0.3, ball_volume(3, 0.3)),
    "simplex-5": Problem(5, lambda x: x.sum(axis=1) < 1, 1 / 120),
    "roots-4": Problem(4, lambda x: np.prod(x, axis=1) ** -0.5, 16),
    "waves-6": Problem(6, lambda x: np.cos(2 * x.sum(axis=1)), np.cos(6) * np.sin(1) ** 6),
    "lorentz-5": lorentzians(np.array([0.2, 0.35, 0.5, 0.7, 0.9]), 0.02),
    "tilted-8": tilted(8),
    "bananas-4": Problem(4, bananas, (2 * np.pi * 0.08 * 0.01) ** 2),
    "shell-4": Problem(4, shell, 2 * np.pi**2 * (0.3**3 + 3 * 0.3 * 0.02**2) * 0.02 * np.sqrt(2 * np.pi)),
    "resonance-4": Problem(4, resonance, 0.75 * (0.02 * np.arctan(100) - 1e-4 * np.log(1 + 1e4))),
    "peaks-6": peaks([[0.2] * 6, [0.7, 0.3] * 3, [0.6] * 6], [0.05, 0.07, 0.09], [1, 0.1, 0.01]),
}
