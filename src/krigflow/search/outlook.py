"""What a run at each of some points, and at each level that could be asked, might show."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from krigflow.fidelity.output import Gaussian
from krigflow.records import Array
from krigflow.search.aim import Aim
from krigflow.search.goals import TINY, Bar, Extremes, Match
from krigflow.search.pareto import undominated
from krigflow.search.state import State
from krigflow.study.region import Region
from krigflow.study.space import Choice

EVEN = np.log(0.5)
MOST_FRONT = 24  # points of an expected front; a gain's cost grows as their square
MARGIN = 0.1  # of the losses' range: how far beyond a front's ends a run is still worth something
EDGE = 2.0
DOUBT, CAUTION = 3.0, 0.5  # factors on a deviation


class Fence(NamedTuple):
    """The unit ball about a centre, in features times scales."""

    centre: Array
    scales: Array


@dataclass(frozen=True)
class Outlook:
    """`costs` has each level that may be asked. The last is the one whose runs are to be good: the others only teach.

    A `fence` shuts out all other points and runs. An outlook that is `doubting` widens every deviation.
    """

    state: State
    aim: Aim
    region: Region
    costs: Mapping[int, float]
    fence: Fence | None = None
    doubting: bool = False

    @property
    def ranks(self) -> list[int]:
        return list(self.costs)

    @property
    def prices(self) -> Array:
        return np.array(list(self.costs.values()))

    @property
    def goal(self) -> Extremes | Match:
        assert isinstance(self.aim.goal, Extremes | Match)
        return self.aim.goal

    def __call__(self, x: Array) -> Array:
        """A row a point, with the fields

        x                    the point
        mean, variance (k)   of the losses
        keeps                the log chance that it keeps the limits
        works                the log chance that a run of the last level would not fail
        settled (ranks)      the share of the outputs' variance that a run at each level would settle
        then_* (ranks, ...)  the first four for that share alone; a run that was made has no chance of working
        """
        features, model = self.region.space.features(x), self.state.model
        found = {name: output.foresee(features, self.ranks) for name, output in model.outputs.items()}
        scale = DOUBT**2 if self.doubting else self._inwards(x)
        now, *thens = (
            {
                name: belief._replace(variances=belief.variances * scale)
                for name, belief in zip(found, beliefs, strict=True)
            }
            for beliefs in zip(*found.values(), strict=True)
        )
        settled = np.column_stack([_share(now, beliefs) for beliefs in thens])
        thens[-1] = {name: self._careful(name, belief) for name, belief in thens[-1].items()}
        works, new = np.stack([self.state.prospects(rank, features) for rank in self.ranks], axis=2)
        works = np.where(self._inside(x)[:, None], works, -np.inf)
        mean, variance = self.goal.moments(now)
        then_mean, then_variance = np.stack([self.goal.moments(beliefs) for beliefs in thens], axis=2)
        fields: dict[str, Array] = {
            "x": x,
            "mean": mean,
            "variance": variance,
            "keeps": self.aim.log_chance(now),
            "works": works[:, -1],
            "settled": settled,
            "then_mean": then_mean,
            "then_variance": then_variance,
            "then_keeps": np.column_stack([self.aim.log_chance(beliefs) for beliefs in thens]),
            "then_works": np.minimum(works, works[:, -1:]) + new,
        }
        rows = np.empty(len(x), [(name, float, values.shape[1:]) for name, values in fields.items()])
        for name, values in fields.items():
            rows[name] = values
        return rows

    @cached_property
    def losses(self) -> Array:
        """Of the runs that worked at the last level and above, as a measure of their range."""
        model = self.state.model
        losses = np.vstack([self.goal.loss(runs.y) for runs in model.runs[self.ranks[-1] :]])
        worked = np.isfinite(losses).all(axis=1)
        return losses[worked] if worked.any() else np.zeros((1, losses.shape[1]))

    @cached_property
    def held(self) -> Bar:
        """The front of the last level's runs, as the model sees them, with the pending ones."""
        runs, model = self.state.model.runs[self.ranks[-1]], self.state.model
        worked = runs.take(np.all([runs.has(name) for name in self.aim.outputs], axis=0))
        pending = [one.x for one in self.state.believed if one.rank == self.ranks[-1]]
        x = np.vstack([worked.x, *pending])
        y = {name: output.gaussian(model.space.features(x)).mean for name, output in model.outputs.items()}
        for name in self.aim.limits.keys() - self.aim.noisy - {*self.goal.outputs}:
            y[name][: len(worked)] = worked.y[name]
        return self._bar(self.aim.losses(y, self.region.allows(x) & self._inside(x)))

    def expected(self, rows: Array) -> Bar:
        """The front that the model expects among these points and the runs."""
        bar = self._bar(np.vstack([self.held.front, rows["mean"][likely(rows)]]))
        return bar._replace(front=bar.front[:: len(bar.front) // MOST_FRONT + 1])

    def _careful(self, name: str, belief: Gaussian) -> Gaussian:
        """Where cheap levels can do the exploring, the top level does less of it."""
        matched = isinstance(self.goal, Match) and name in self.goal.outputs
        if self.doubting or matched or not self.state.helped:
            return belief
        return belief._replace(variances=belief.variances * CAUTION**2)

    def _inwards(self, x: Array) -> Array | float:
        """A model is least sure at the bounds, where a run tells least about the rest. So variances shrink there."""
        if self.region.pool is not None:
            return 1.0
        axes = self.region.space.axes
        ordered = np.repeat([not isinstance(axis, Choice) for axis in axes], [axis.size for axis in axes])
        u = self.region.space.position(x)
        return 1 / (1 + EDGE * ((2 * u[:, ordered] - 1) ** 8).sum(axis=1, keepdims=True) / u.shape[1] ** 0.5)

    def _inside(self, x: Array) -> Array:
        if not self.fence:
            return np.ones(len(x), bool)
        return np.linalg.norm(self.region.space.features(x) * self.fence.scales - self.fence.centre, axis=1) <= 1

    def _bar(self, losses: Array) -> Bar:
        front = losses[undominated(losses)]
        worst = (front if len(front) else self.losses).max(axis=0)
        spans = np.ptp(self.losses, axis=0)
        return Bar(front, worst + MARGIN * np.where(spans, spans, np.abs(worst) + 1e-150))


def _share(now: Mapping[str, Gaussian], then: Mapping[str, Gaussian]) -> Array:
    """Of the variance (m,), averaged over the outputs."""
    sums = [[one[name].variance.sum(axis=1) for name in now] for one in (then, now)]
    return np.mean(np.divide(sums[0], np.add(sums[1], TINY)), axis=0)


def likely(rows: Array) -> Array:
    """Which points are expected to work, and to keep the limits."""
    return np.minimum(rows["keeps"], rows["works"]) > EVEN
