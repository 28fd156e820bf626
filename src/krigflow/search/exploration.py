"""The run that most lowers the top level's variance, averaged over the inputs, for its cost.

A run of g at x lowers the variance of the top level f at r by Cov[f(r), g(x)]^2 / (Var[g(x)] + noise).
"""

import numpy as np

from krigflow.fidelity.between import between
from krigflow.fidelity.level import Level
from krigflow.records import Array
from krigflow.rounds.budget import Budget
from krigflow.rounds.design import design_points
from krigflow.search.state import Proposal, State
from krigflow.study.region import Region

REFERENCES, CANDIDATES = 256, 192
LEADING = 4  # coordinates of a field that are looked at: those with the most variance


def exploring(
    state: State, region: Region, budget: Budget, tolerance: float, rng: np.random.Generator
) -> list[Proposal]:
    space, (output,) = state.model.space, state.model.outputs.values()
    references = space.features(design_points(region, REFERENCES, rng))
    belief = output.gaussian(references, noisy=False)
    leverage = (belief.jacobian**2).sum(axis=1).mean(axis=0)
    shares = belief.variances.mean(axis=0) * leverage
    if shares.sum() <= tolerance**2 * belief.mean.var(axis=0).sum():
        return []
    x, options = design_points(region, CANDIDATES, rng), []
    features, leading = space.features(x), np.argsort(-shares)[:LEADING]
    for rank, cost in (state.cheap_costs(budget) | {budget.top: 1.0}).items():
        drop = sum(
            leverage[index] * _drop(output.chains[index], rank, references, belief.variances[:, index], features)
            for index in leading
        )
        scores = np.log(drop / cost + 1e-300) + sum(state.prospects(rank, features))
        options.append((scores.max(), rank, scores.argmax()))
    score, rank, index = max(options)
    return [Proposal(rank, x[index])] if np.isfinite(score) else []


def _drop(top: Level, rank: int, references: Array, variances: Array, features: Array) -> Array:
    """The mean fall in the top level's variances at the references, for a run at each of some points (m,)."""
    level = top.at_rank(rank)
    if not level or level.rank != rank:
        return np.zeros(len(features))
    moments = level.predict(features)
    total = moments.variance + moments.noise + np.median(level.noise) + 1e-12 * level.y.var() + 1e-300
    falls = between(top, rank, features)(references) ** 2 / total
    return np.minimum(falls, variances[:, None]).mean(axis=0)
