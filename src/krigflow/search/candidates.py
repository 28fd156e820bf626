"""Searching the cube for points that score well, in a few large batches, since a model is fastest on those."""

from collections.abc import Callable

import numpy as np

from krigflow.records import Array
from krigflow.study.space import Space

SCOUTS = 1024
ELITE = 12
BROOD = 96
GENERATIONS = 14


def evolve(
    space: Space,
    measure: Callable[[Array], Array],
    scores: Callable[[Array], list[Array]],
    starts: Array,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """Plausible points (m, size) of the cube, crowded where any of the scores is greatest, and their measures.

    `measure` is the dear part, and maps points to rows. `scores` maps all the rows so far to a few rankings of them.
    Each generation moves the leaders of each ranking, by differences between them, which follow a narrow valley, and
    by random steps of every length.
    """
    u = np.empty((0, space.size))
    for _ in range(100):
        scouts = rng.uniform(-0.05, 1.05, (SCOUTS, space.size)).clip(0, 1)
        u = np.vstack([u, scouts[space.plausible(scouts)]])[:SCOUTS]
        if len(u) == SCOUTS:
            break
    u = np.vstack([u, starts[space.plausible(starts)]])
    rows = measure(u)
    for generation in range(GENERATIONS):
        leaders = [u[np.argsort(-score)[:ELITE]] for score in scores(rows)]
        brood = np.vstack([_moved(elite, generation / GENERATIONS, rng) for elite in leaders])
        if len(brood := brood[space.plausible(brood)]):
            u, rows = np.vstack([u, brood]), np.vstack([rows, measure(brood)])
    return u, rows


def _moved(elite: Array, progress: float, rng: np.random.Generator) -> Array:
    parents = elite[(len(elite) * rng.random(BROOD) ** (1 + 3 * progress)).astype(int)]
    first, second = elite[rng.integers(len(elite), size=(2, BROOD))]
    along = (first - second + parents - elite.mean(axis=0)) * rng.uniform(0, 1.5, (BROOD, 1))
    blind = rng.normal(size=parents.shape) * 10 ** rng.uniform(-1.5 - 3.5 * progress, -0.7, (BROOD, 1))
    blind *= rng.random(parents.shape) < rng.uniform(0.3, 1.3, (BROOD, 1))
    return (parents + np.where(rng.random((BROOD, 1)) < 0.5, along, blind)).clip(0, 1)
