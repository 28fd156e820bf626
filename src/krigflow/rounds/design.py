"""The initial design: how many runs each level gets, and where."""

from collections.abc import Sequence

import numpy as np

from krigflow.records import Array
from krigflow.study.space import Space

FEWEST = 2  # runs that the top level needs before anything can be fitted
MOST_FAILURES = 5  # of a simulator that has never worked


def design_sizes(dimension: int, costs: Sequence[float], budget: float | None) -> list[int]:
    """Runs a level. With a budget, the top level takes at most a third of it, and the others share a fifth."""
    *cheap, top = costs
    if budget is None:
        return [max(10 * (dimension + 1) // 2**rank, 2 * dimension + 4) for rank in range(len(cheap))] + [
            2 * dimension + 4 if cheap else 10 * dimension
        ]
    dear = max(FEWEST, min(dimension + 1 if cheap else 2 * dimension + 2, int(budget / (3 * top))))
    spare = min(budget / 5, max(budget - dear * top, 0)) / max(len(cheap), 1)
    sizes = [min(10 * (dimension + 1) // 2**rank, int(spare / cost + 1e-9)) for rank, cost in enumerate(cheap)]
    return [size if size >= FEWEST else 0 for size in sizes] + [dear]


def space_filling(space: Space, count: int, seed: int | np.random.Generator) -> Array:
    """The first plausible points of a scrambled Sobol sequence, in the cube. Shorter designs nest in longer ones."""
    from scipy.stats import qmc

    sobol = qmc.Sobol(space.size, seed=seed)
    points = np.empty((0, space.size))
    while len(points) < count and sobol.num_generated < 2**20 + count:
        more = sobol.random(max(sobol.num_generated, 64))
        points = np.vstack([points, more[space.plausible(more)]])
    return points[:count]


def design_points(space: Space, count: int, seed: int) -> Array:
    """Distinct physical points: fewer than asked only if the inputs are discrete and have fewer combinations."""
    x = space.at(space_filling(space, 4 * count + 64, seed))
    return x[np.sort(np.unique(x, axis=0, return_index=True)[1])[:count]]
