"""Searches on the unit cube, cheapest level first, and a meter that ends one when it is within 1% of the optimum.

REFERENCE holds the searches on which the peers are compared. FURTHER holds others, from the literature or made up here,
as a guard against defaults that suit only the first set.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numpy import cos, exp, pi, sin
from problems import blurred_currin, branin, currin, forrester, hartmann3, himmelblau, piston, rosenbrock
from scipy.optimize import minimize


class Search(NamedTuple):
    dimension: int
    budget: float
    levels: tuple[Callable, ...]
    costs: tuple[float, ...] = (0.1, 1.0)


def hartmann6(x, heights=(1, 1.2, 3, 3.2)):
    rates = [[10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14], [3, 3.5, 1.7, 10, 17, 8], [17, 8, 0.05, 10, 0.1, 14]]
    centres = [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
    return -sum(h * exp(-((x - np.divide(c, 1e4)) ** 2) @ r) for h, c, r in zip(heights, centres, rates, strict=True))


def camel(x):
    u, v = 4 * x[:, 0] - 2, 2 * x[:, 1] - 1
    return (4 - 2.1 * u**2 + u**4 / 3) * u**2 + u * v + 4 * (v**2 - 1) * v**2


def tang(x, quartic=1.0, square=16.0, tilt=5.0):
    z = 10 * x - 5
    return (quartic * z**4 - square * z**2 + tilt * z).sum(axis=1) / 2


def wells(x, seed, blur=0.0):
    """Five wells of random depths and widths. `blur` moves them, and changes their depths."""
    rng = np.random.default_rng(seed)
    centres, rates = rng.uniform(0.1, 0.9, (5, x.shape[1])), rng.uniform(2, 14, (5, x.shape[1]))
    depths = rng.uniform(1, 3, 5) * (1 + 5 * blur * rng.normal(size=5))
    centres = centres + blur * rng.normal(size=centres.shape)
    return -exp(-(rates * (x[:, None] - centres) ** 2).sum(axis=2)) @ depths


def waves(x, seed, frequency=4.0):
    """Nearly a draw from a Gaussian process."""
    rng = np.random.default_rng(seed)
    return cos(x @ rng.normal(0, frequency, (x.shape[1], 60)) + rng.uniform(0, 2 * pi, 60)).sum(axis=1) / 30**0.5


REFERENCE = {
    "branin": Search(2, 30, (lambda x: branin(x) + 20 * sin(3 * x[:, 0]) - 15 * x[:, 1], branin)),
    "hartmann3": Search(3, 30, (lambda x: -hartmann3(x, 2), lambda x: -hartmann3(x))),
    "hartmann6": Search(6, 60, (partial(hartmann6, heights=(0.5, 0.5, 2, 4)), hartmann6)),
    "misleading": Search(3, 30, (lambda x: sin(9 * x).sum(axis=1), lambda x: -hartmann3(x))),
}

FURTHER = {
    "forrester": Search(1, 20, (partial(forrester, scale=0.5, tilt=10, shift=-5), forrester)),
    "currin": Search(2, 30, (lambda x: -blurred_currin(x), lambda x: -currin(x))),
    "camel": Search(2, 30, (lambda x: 0.8 * camel(0.94 * x + 0.04) + 0.5 * x[:, 0] * x[:, 1] - 3, camel)),
    "himmelblau": Search(2, 30, (partial(himmelblau, squeeze=(0.5, 0.8), extra=1), himmelblau)),
    "tang": Search(3, 40, (partial(tang, quartic=0.9, square=15, tilt=6), tang)),
    "rosenbrock": Search(4, 40, (partial(rosenbrock, wall=50, centre=-2, tilt=-0.5), rosenbrock)),
    "piston": Search(7, 40, (partial(piston, spring=1.3, heat=0.8), piston)),
    "wells4": Search(4, 40, (partial(wells, seed=1, blur=0.02), partial(wells, seed=1))),
    "wells5": Search(5, 50, tuple(partial(wells, seed=2, blur=b) for b in (0.05, 0.015, 0)), (0.02, 0.2, 1.0)),
    "swapped": Search(4, 40, (lambda x: wells(x, 11) + 0.9 * wells(x, 12) * (1 - x[:, 0]), partial(wells, seed=11))),
    "waves3": Search(3, 40, (lambda x: waves(x, 3) + 0.3 * waves(x, 4, 2), partial(waves, seed=3))),
    "waves4": Search(4, 50, (lambda x: 2 * waves(x, 5, 3) + 0.4 * waves(x, 6, 3), lambda x: waves(x, 5, 3))),
    "opposed": Search(2, 30, (lambda x: 0.2 * x[:, 0] - waves(x, 7, 5), lambda x: waves(x, 7, 5))),
    "useless": Search(3, 40, (partial(waves, seed=8), partial(wells, seed=9))),
}

SEARCHES = REFERENCE | FURTHER


@cache
def goal(name: str) -> float:
    """The least value, plus 1% of the way from there to the median."""
    dimension, _, (*_, top), _ = SEARCHES[name]
    x = np.random.default_rng(0).random((10_000, dimension))
    starts = x[np.argsort(y := top(x))[:40]]
    least = min(minimize(lambda z: top(z[None])[0], start, bounds=[(0, 1)] * dimension).fun for start in starts)
    return least + 0.01 * (np.median(y) - least)


class Over(BaseException):
    """Not an Exception, so that no search takes it for a failed run."""


class Meter:
    """A search's levels, which add up their cost. A miss counts as twice the budget."""

    def __init__(self, name: str):
        self.dimension, self.budget, self._levels, self.costs = SEARCHES[name]
        self.goal, self.spent, self.result, self.ranks = goal(name), 0.0, 2.0 * self.budget, []
        self.levels = [partial(self._run, rank) for rank in range(len(self.costs))]

    def _run(self, rank, x):
        y = self._levels[rank](np.atleast_2d(x))
        for value in y:
            self.spent += self.costs[rank]
            self.ranks.append(rank)
            if self.spent > self.budget + 1e-9:
                raise Over
            if rank == len(self.costs) - 1 and value <= self.goal:
                self.result = round(self.spent, 9)
                raise Over
        return y
