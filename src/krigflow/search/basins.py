"""Looking beyond the basin in which a search has stalled.

A cheap level often has the right basins in the wrong order. No run in one basin shows how far it errs in another, so
a model can be sure of an order that is wrong. As in multi-level single linkage, a run marks a basin of its own if no
better run is near it. Depths are taken from the median loss, and are shares of the best run's.
"""

from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from krigflow.rounds.design import design_points
from krigflow.search.goals import Match
from krigflow.search.outlook import EVEN, Fence, Outlook, likely
from krigflow.search.state import Proposal
from krigflow.search.survey import Survey

STALLED, STUCK = 0.01, 0.001  # expected improvements below which known basins are tried, and new ones sought
SHALLOW, DEEP = 0.1, 0.3  # the least depth that is followed with cheap runs, and that earns a top-level one
APART, FENCED = 0.2, 0.4  # what is near, as a share of the cube's diagonal; and a fence's radius, as a share of that
FOLLOWED, SOUGHT = 3, 15  # runs an input: those that find a basin's bottom, and the most that look for new basins
UNHELPED = 6  # top-level runs an input, before a search with no help can converge
MOST_BASINS, MOST_RUNS = 3, 500


def elsewhere(survey: Survey, rng: np.random.Generator) -> list[Proposal]:
    """Follow each other basin down with cheap runs while that pays, and try its bottom. Then look for more."""
    outlook = survey.outlook
    if not survey.stalled(STALLED):
        return []
    depth = survey.usual - outlook.held.front.item()
    for fence, tried in _basins(outlook, survey.usual):
        near = Survey.of(replace(outlook, fence=fence), "improvement", rng)
        if near.values[:-1].max(initial=-np.inf) > np.log(STALLED * depth):
            return near.choice(slice(-1))
        bottom = near.favourite(outlook.ranks[-1])
        if not tried and likely(bottom) and survey.usual - bottom["mean"].item() > DEEP * depth:
            return [Proposal(outlook.ranks[-1], bottom["x"])]
        if near.hope > STALLED * depth and tried and roving(survey):
            return near.choice()
    if len(outlook.ranks) == 1 or not outlook.state.helped or not survey.stalled(STUCK):
        return []
    size, earned = outlook.region.space.size, len(outlook.state.good[-1]) / outlook.prices[0]
    return _unseen(outlook, outlook.ranks[0], min(FOLLOWED * size + earned, SOUGHT * (size + 1)))


def roving(survey: Survey) -> bool:
    """Whether a search that is stuck is to explore with its top level. Every third run still polishes."""
    return survey.stalled(STUCK) and len(survey.outlook.state.good[-1]) % 3 > 0


def _basins(outlook: Outlook, usual: float) -> list[tuple[Fence, bool]]:
    """A fence around each that has more to show, the deepest first; and whether a top-level run is near its bottom."""
    space, (*cheap, top) = outlook.region.space, outlook.state.made
    x = np.vstack([top, *cheap])
    rows = outlook(np.where(np.isnan(x), space.at(np.full((1, space.size), 0.5)), x))
    depths = np.where(likely(rows) & outlook.region.allows(rows["x"]), usual - rows["mean"][:, 0], 0)
    margin = SHALLOW * depths.max()
    order = np.argsort(-depths)[: min(np.sum(depths > margin), MOST_RUNS)]
    scales = np.exp(-outlook.state.model.outputs[outlook.goal.outputs[0]].chains[0].lengths)
    scales /= APART * np.linalg.norm(scales)
    places = space.features(rows["x"]) * scales
    near = cdist(places[order], places) < 1
    tried = (near & (depths > depths[order, None] - margin))[:, : len(top)].any(axis=1)
    done = tried & (near.sum(axis=1) > FOLLOWED * space.size)
    bottoms = np.flatnonzero(~np.tril(near[:, order], -1).any(axis=1) & ~done)
    return [(Fence(places[order[i]] / FENCED, scales / FENCED), tried[i]) for i in bottoms[:MOST_BASINS] if i]


def last_look(outlook: Outlook) -> list[Proposal]:
    """Before a search is taken to have converged, some level must have looked everywhere."""
    size = outlook.region.space.size + 1
    if len(outlook.ranks) > 1 and outlook.state.helped:
        return _unseen(outlook, outlook.ranks[0], SOUGHT * size)
    enough = len(outlook.state.good[-1]) >= UNHELPED * size or outlook.state.helped or isinstance(outlook.goal, Match)
    return [] if enough else _unseen(outlook, outlook.ranks[-1], UNHELPED * size)


def _unseen(outlook: Outlook, rank: int, count: float) -> list[Proposal]:
    """A top-level run's worth of what a level has not run of the first points of its initial design."""
    x = design_points(outlook.region, int(count), outlook.state.model.seed)
    works, new = outlook.state.prospects(rank, outlook.region.space.features(x))
    return [Proposal(rank, point) for point in x[works + new > EVEN][: int(1 / outlook.costs[rank])]]
