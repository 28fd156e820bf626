"""The initial design: how many runs each level gets, and where."""

from collections.abc import Sequence

import numpy as np

from krigflow.errors import KrigflowError
from krigflow.records import Array
from krigflow.study.region import Region, distinct
from krigflow.study.space import Space

FEWEST = 2  # runs that the top level needs before anything can be fitted
MOST_FAILURES = 5  # of a simulator that has never worked
OPENING = 0.3  # top-level runs' worth, an input, of a cheap level with which a search starts


def design_sizes(
    dimension: int, costs: Sequence[float], budget: float | None, guided: bool, rows: Sequence[int]
) -> list[int]:
    """The runs that each level needs beyond the `rows` that it has.

    A search that is `guided` by cheap levels starts small on them, and chooses every top-level run itself.
    """
    sizes = _usual_sizes(dimension, costs, budget, guided)
    if guided and max([*sizes[:-1], *rows[:-1], 0]) >= FEWEST:
        sizes[-1] = 0
    return [max(size - have, 0) for size, have in zip(sizes, rows, strict=True)]


def _usual_sizes(dimension: int, costs: Sequence[float], budget: float | None, guided: bool) -> list[int]:
    """With a budget, the top level takes at most a third of it, and the others share a fifth."""
    *cheap, top = costs
    if budget is None:
        return [max(10 * (dimension + 1) // 2**rank, 2 * dimension + 4) for rank in range(len(cheap))] + [
            2 * dimension + 4 if cheap else 10 * dimension
        ]
    dear = max(FEWEST, min(dimension + 1 if cheap else 2 * dimension + 2, int(budget / (3 * top))))
    spare = min(budget / 5, max(budget - dear * top, 0)) / max(len(cheap), 1)
    each = [np.clip(OPENING * top / cost, 1, 10) if guided else 10 / 2**rank for rank, cost in enumerate(cheap)]
    sizes = [int(min(runs * (dimension + 1), spare / cost) + 1e-9) for runs, cost in zip(each, cheap, strict=True)]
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


def design_points(region: Region, count: int, seed: int | np.random.Generator) -> Array:
    """Distinct physical points, fewer than asked only if the region has no more. Short designs nest in long ones."""
    if region.pool is not None:
        x = _spread(region, region.pool, count, np.random.default_rng(seed))
    else:
        x = region.space.at(u := space_filling(region.space, 4 * count + (4096 if region.sums else 64), seed))
        x = distinct(np.vstack([x[region.sums.hold(x)], region.at(u)[1]]) if region.sums else x)[:count]
    if count and not len(x):
        raise KrigflowError(
            "No point was found that keeps to the bounds and all the constraints on inputs. Relax them."
        )
    return x


def _spread(region: Region, pool: Array, count: int, rng: np.random.Generator) -> Array:
    """Each is drawn with a chance in proportion to its distance from those before it."""
    features, distances, chosen = region.space.features(pool), np.ones(len(pool)), list[int]()
    while len(chosen) < count and distances.any():
        chosen.append(rng.choice(len(pool), p=distances / distances.sum()))
        nearest = np.linalg.norm(features - features[chosen[-1]], axis=1)
        distances = np.minimum(distances, nearest) if len(chosen) > 1 else nearest
    return pool[chosen]
