"""The ways in which a level can follow from g, the level below, and what is believed of each before seeing any run.

    none          f = delta(x)
    offset        f = g + delta(x), with a slope on g that may stray a little from one
    linear        f = rho g + delta(x)
    tilted        f = rho g + a plane + a slight delta(x)
    extrapolated  f = rho g + beta (the step from the level under g to g) + a plane + delta(x), as Richardson would
    varying       f = rho(x) g + delta(x)
    quadratic     f = rho g + beta g^2 + a slight delta(x)
    bending       f = rho(x) g + beta(x) g^2 + a slight delta(x)
    nonlinear     f = rho g + F(x, g) + delta(x)

rho, beta, delta and F are Gaussian and integrated out, so each link is a kernel. Levels are on a standard scale here.
"""

from typing import NamedTuple

import numpy as np

from krigflow.fidelity.level import Level
from krigflow.gp.hyperparameters import Prior
from krigflow.gp.kernel import Kernel, Term
from krigflow.records import Array


class Belief(NamedTuple):
    """A term of a link's kernel, with the mean and standard deviation of the log of its variance."""

    factor: str | None
    varies: bool
    mean: float
    deviation: float


RHO = Belief("product", False, 0, 1.5)
DELTA = Belief(None, True, -2, 3)
LINKS = {
    "none": [Belief(None, True, 0, 1.5)],
    "offset": [DELTA, Belief("product", False, -3, 3)],
    "linear": [DELTA, RHO],
    "tilted": [Belief(None, True, -12, 3), RHO, Belief("trend", False, 2, 2)],
    "varying": [DELTA, RHO, Belief("product", True, -3, 3)],
    "quadratic": [Belief(None, True, -10, 4), Belief("product", False, -1, 2), Belief("square", False, -1, 2)],
    "bending": [Belief(None, True, -8, 4), Belief("product", True, -3, 3), Belief("square", True, -1, 2)],
    "extrapolated": [Belief(None, True, -4, 3), RHO, Belief("step", False, 0, 2), Belief("trend", False, 0, 3)],
    "nonlinear": [Belief(None, True, -4, 3), Belief("product", False, -1, 2), Belief("closeness", True, -1, 2)],
}
TRUSTED = [Belief(None, True, -5, 2), Belief("product", False, -4, 2)]  # the offset link, as a search takes it
FAMILIES = {
    "none": ["none"],
    "linear": ["offset", "linear", "tilted", "extrapolated"],
    "varying": ["varying"],
    "nonlinear": ["quadratic", "bending", "nonlinear"],
}

FAMILY_OF = {link: family for family, links in FAMILIES.items() for link in links}

NOISES = {"auto": (-18.0, 6.0), "none": (-36.0, 0.1), "learned": (-5.0, 3.0)}  # of the log variance
CONSTANT = 4.0
OWN, SHARED = 1.0, 0.8  # deviations of a log length scale: by itself, and together with the rest of its term
STEEPER = 3.0  # log variance gained for each unit of shared log length: a polynomial is long and large at once
SHAPE = 0.5  # the deviation of the log of an input warp's shapes
ODDS, ODDS_DEVIATION = -1.5, 1.5  # of a factored term's log odds, each by itself and all together
INHERITED = 0.5  # how far the length scales lean towards those of the lowest level


def links_of(family: str, lower: Level | None) -> list[str]:
    """The links that a setting stands for, on top of that level."""
    links = ["none"] if not lower else list(LINKS) if family == "auto" else FAMILIES[family]
    return [link for link in links if link != "extrapolated" or (lower and lower.lower)]


def kernel_for(link: str, profile: str, dimension: int, slope: float, warped: bool, factored: bool) -> Kernel:
    terms = [Term(profile if belief.varies else None, belief.factor) for belief in LINKS[link]]
    terms[0] = Term(profile, None, factored)
    return Kernel(tuple(terms), dimension, slope if link == "offset" else 0.0, CONSTANT, warped)


def prior_for(link: str, kernel: Kernel, noise: str, lengths: Array | None, trusting: bool = False) -> Prior:
    """`lengths` are the log length scales that the lowest level found, which say which inputs matter."""
    mean, deviation, shared = np.zeros(kernel.size), np.zeros(kernel.size), np.zeros((len(kernel.terms), kernel.size))
    beliefs = TRUSTED if trusting and link == "offset" else LINKS[link]
    usual = np.log(kernel.dimension) / 2 - 0.4
    centre = np.full(kernel.dimension, usual)
    if lengths is not None:
        centre[: len(lengths)] += INHERITED * (lengths - usual).clip(-2, 2)
    mean[0], deviation[0] = NOISES[noise]
    deviation[kernel.shapes] = SHAPE
    for belief, slots, together in zip(beliefs, kernel.slots, shared, strict=True):
        mean[slots.variance] = belief.mean - (belief.factor == "trend") * np.log(kernel.dimension)
        deviation[slots.variance] = belief.deviation
        mean[slots.reach], deviation[slots.reach] = 0.5, 0.8
        if belief.varies:
            mean[slots.lengths], deviation[slots.lengths] = centre + (belief.factor == "closeness"), OWN
            together[slots.lengths], together[slots.variance] = SHARED, STEEPER * SHARED
    if kernel.terms[0].factored:
        slots, additive = kernel.slots[0], np.zeros((1, kernel.size))
        mean[slots.odds], deviation[slots.odds], additive[0, slots.odds] = ODDS, ODDS_DEVIATION, ODDS_DEVIATION
        additive[0, slots.variance] = -ODDS_DEVIATION
        mean[slots.lengths] += ODDS / 3
        shared = np.vstack([shared, additive])
    return Prior(mean, np.diag(deviation**2) + shared.T @ shared)
