"""Searching a region for points that score well, in a few large batches, since a model is fastest on those."""

from collections.abc import Callable

import numpy as np

from krigflow.records import Array
from krigflow.rounds.design import space_filling
from krigflow.study.region import Region

ELITE = 12
BROOD = 56
GENERATIONS = 12


def scouts(region: Region, starts: Array, count: int, rng: np.random.Generator) -> Array:
    """Physical points to begin with: the whole pool; or `count` all over, some on the faces, and the `starts`."""
    if region.pool is not None:
        return region.pool
    u = (space_filling(region.space, count, rng) * 1.1 - 0.05).clip(0, 1)
    return region.at(np.vstack([u, np.nan_to_num(region.space.position(starts), nan=0.5)]))[1]


def evolve(
    region: Region,
    rows: Array,
    measure: Callable[[Array], Array],
    score: Callable[[Array], Array],
    rng: np.random.Generator,
) -> Array:
    """The rows, with more where any of their scores is greatest.

    `measure` maps physical points to rows, which have them as their field `x`, and `score` maps m rows to a few
    rankings (r, m). Each generation moves the leaders of each ranking, by differences between them, which follow a
    narrow valley, and by random steps of every length.
    """
    if region.pool is not None:
        return rows
    u, scores, found = region.space.position(rows["x"]), score(rows), [rows]
    for generation in range(GENERATIONS):
        leaders = u[np.argsort(-scores)[:, :ELITE]]
        brood, x = region.at(np.vstack([_moved(elite, generation / GENERATIONS, rng) for elite in leaders]))
        if len(brood):
            found.append(measure(x))
            u, scores = np.vstack([u, brood]), np.hstack([scores, score(found[-1])])
    return np.concatenate(found)


def _moved(elite: Array, progress: float, rng: np.random.Generator) -> Array:
    parents = elite[(len(elite) * rng.random(BROOD) ** (1 + 3 * progress)).astype(int)]
    first, second = elite[rng.integers(len(elite), size=(2, BROOD))]
    along = (first - second + parents - elite.mean(axis=0)) * rng.uniform(0, 1.5, (BROOD, 1))
    blind = rng.normal(size=parents.shape) * 10 ** rng.uniform(-1.5 - 3.5 * progress, -0.7, (BROOD, 1))
    blind *= rng.random(parents.shape) < rng.uniform(0.3, 1.3, (BROOD, 1))
    return (parents + np.where(rng.random((BROOD, 1)) < 0.5, along, blind)).clip(0, 1)
