"""The covariance between a level and one below it."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import solve_triangular

from krigflow.fidelity.level import Level
from krigflow.records import Array


def between(level: Level, rank: int, anchors: Array) -> Callable[[Array], Array]:
    """A function from points (m, d) to the covariance (m, k) of the level there with that of `rank` at the anchors.

    A level moves with g, the one below, by its posterior slope a = df/dg, less what its own runs X pin down:

        Cov[f(x), .] = a(x) Cov[g(x), .] - K(x, X) K^-1 a(X) Cov[g(X), .]

    That is exact for a known constant slope.
    """
    if level.rank == rank:
        own = level.against(anchors)
        return lambda x: own(x).covariance
    if not level.lower or level.lower.rank < rank:
        return lambda x: np.zeros((len(x), len(anchors)))
    lower, beneath = between(level.lower, rank, anchors), level.beneath(anchors[:0])
    at_runs, pinned = lower(level.x), []
    for process, slopes in zip(level.processes, level.slopes_at_runs, strict=True):
        pinned.append(solve_triangular(np.array(process.factors), slopes[..., None] * at_runs, lower=True))

    def covariance(x: Array) -> Array:
        below, inherited, total = beneath(x), lower(x), np.zeros((len(x), len(anchors)))
        for index, draws in enumerate(level.draws(x, below)):
            slopes = level.slopes(index, draws.seen, below)
            weights = level.members[index].weights[:, None] * draws.slope
            total += (weights * slopes).sum(axis=0)[:, None] * inherited
            total -= np.tensordot(weights[..., None] * draws.v, pinned[index], ([0, 2], [0, 1]))
        return total

    return covariance
