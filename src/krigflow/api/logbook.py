"""Every run of a Python caller's search, as an artifact can hold them."""

from dataclasses import replace

import numpy as np

from krigflow.api.problem import Problem
from krigflow.records import Array, record
from krigflow.rounds.budget import Budget
from krigflow.rounds.design import design_points, design_sizes
from krigflow.search.goals import Explore
from krigflow.search.state import Proposal
from krigflow.storage.runs import Runs

ARRAYS = ("ranks", "x", "y", "stages", "order")
NEAR = 0.02  # of an input's range: how far a run may be from the request that it answers


@record
class Logbook:
    """A row a run. Its stage is "table", "design" or "optimize".

    `order` counts those told from 1. It is 0 for a pending run, and -1 for a cancelled one.
    """

    problem: Problem
    ranks: Array
    x: Array
    y: Array
    stages: Array
    order: Array

    @classmethod
    def empty(cls, problem: Problem) -> "Logbook":
        x, y = np.empty((0, problem.region.space.width)), np.empty((0, problem.width))
        return cls(problem, np.empty(0, int), x, y, np.empty(0, str), np.empty(0, int))

    @property
    def costs(self) -> Array:
        return np.where((self.stages == "table") | (self.order < 0), 0, self.problem.costs[self.ranks])

    @property
    def budget(self) -> Budget:
        total = self.problem.effort.budget
        budget = Budget(self.problem.costs.tolist(), total, total - self.costs.sum())
        return budget.following(self.ranks[self.stages == "optimize"].tolist())

    def told(self, rank: int) -> Runs:
        rows = self.rows(rank)
        return self.problem.runs(rank, self.x[rows], self.y[rows])

    def rows(self, rank: int) -> Array:
        """The indices of a level's runs that have been told."""
        return np.flatnonzero((self.ranks == rank) & (self.order > 0))

    def design(self) -> list[Proposal]:
        """What is left of the initial design."""
        problem, levels = self.problem, range(len(self.problem.costs))
        if "optimize" in self.stages:
            return []
        guided, have = not isinstance(problem.aim.goal, Explore), [int(np.sum(self.ranks == rank)) for rank in levels]
        sizes = design_sizes(problem.region.space.size, problem.costs.tolist(), problem.effort.budget, guided, have)
        points, proposals = design_points(problem.region, max(sizes) + max(have), problem.blank.seed), []
        for rank, size in enumerate(sizes):
            made = set(map(tuple, self.x[self.ranks == rank]))
            proposals += [Proposal(rank, x) for x in points if tuple(x) not in made][:size]
        return proposals

    def awaiting(self, rank: int, x: Array) -> int | None:
        """The pending run at a point: the nearest, if it differs by no more than rounding would make it."""
        rows, space = np.flatnonzero((self.order == 0) & (self.ranks == rank)), self.problem.region.space
        gaps = np.abs(space.features(self.x[rows]) - space.features(x[None])).max(axis=1)
        return int(rows[gaps.argmin()]) if (gaps <= NEAR).any() else None

    def asking(self, rank: int, x: Array, stage: str) -> "Logbook":
        return self._with_row(len(self.x), rank, x, np.full(self.problem.width, np.nan), stage, 0)

    def telling(self, rank: int, x: Array, y: Array) -> "Logbook":
        place = self.order.max(initial=0) + 1
        if (row := self.awaiting(rank, x)) is None:
            return self._with_row(len(self.x), rank, x, y, "table", place)
        return self._with_row(row, rank, x, y, self.stages[row], place)

    def cancelling(self, row: int) -> "Logbook":
        return replace(self, order=np.where(np.arange(len(self.order)) == row, -1, self.order))

    def _with_row(self, row: int, *values: object) -> "Logbook":
        parts = zip((getattr(self, name) for name in ARRAYS), values, strict=True)
        return Logbook(
            self.problem, *(np.concatenate([old[:row], np.array([new]), old[row + 1 :]]) for old, new in parts)
        )
