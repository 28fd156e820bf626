"""kf.Optimizer: a search that hands out runs, and is told how they came out."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from krigflow.api.arguments import Bounds, as_settings, threads_for
from krigflow.api.problem import Problem
from krigflow.errors import KrigflowError
from krigflow.fidelity.model import Model, as_points
from krigflow.records import Array, record
from krigflow.rounds.budget import Budget
from krigflow.rounds.campaign import NEAR
from krigflow.rounds.design import design_points, design_sizes
from krigflow.search.goals import Explore
from krigflow.search.pareto import undominated
from krigflow.search.proposing import propose
from krigflow.search.state import Proposal
from krigflow.storage.runs import Runs
from krigflow.study.stages import Effort


class Request(NamedTuple):
    """A run to make: its level's index, and its inputs (d,)."""

    level: int
    x: Array


class Step(NamedTuple):
    """A run: its level's index, inputs (d,), output (NaN if it failed), its cost, and the total cost up to it."""

    level: int
    x: Array
    y: float | Array
    cost: float
    spent: float


@dataclass(frozen=True)
class Search:
    """The total cost, why the search stopped, every run in order, and the final surrogate."""

    cost: float
    reason: str
    history: list[Step] = field(repr=False)
    model: Model = field(repr=False)


@dataclass(frozen=True)
class Best(Search):
    """A search, and its best top-level run; for several objectives, the runs of the Pareto front, a row each."""

    x: Array
    y: float | Array


@record
class Diary:
    """Every run, as it was asked for or brought. `order` counts those told from 1, and is 0 for a pending one."""

    problem: Problem
    ranks: Array
    x: Array
    y: Array
    costs: Array
    order: Array

    def plus(self, rank: int, x: Array, cost: float) -> "Diary":
        x, y = np.vstack([self.x, x]), np.vstack([self.y, np.full(self.problem.width, np.nan)])
        return Diary(
            self.problem, np.append(self.ranks, rank), x, y, np.append(self.costs, cost), np.append(self.order, 0)
        )

    def told(self, rank: int) -> Runs:
        rows = (self.ranks == rank) & (self.order > 0)
        return self.problem.runs(rank, self.x[rows], self.y[rows])


class Optimizer:
    """The search of `kf.optimize`, with the same arguments but the functions, for runs that you make yourself."""

    def __init__(self, bounds: Bounds | Problem | None = None, **options: Any) -> None:
        problem = bounds if isinstance(bounds, Problem) else Problem.of(bounds, **options)
        x, y = np.empty((0, problem.region.space.width)), np.empty((0, problem.width))
        self._diary = Diary(problem, np.empty(0, int), x, y, np.empty(0), np.empty(0, int))
        self._model, self._converged = problem.aim.trusting(problem.blank), False

    def ask(self, count: int | None = None) -> list[Request]:
        """Up to `count` new runs: by default the whole initial design, and after it `batch` at a time.

        Those asked for and not yet told are allowed for. None means that the search is over, or is waiting for them.
        """
        problem, diary = self._problem, self._diary
        most = as_settings(Effort, budget=0, batch=problem.effort.batch if count is None else count).batch
        if self.reason:
            return []
        if not (proposals := self._design()[:count]) and not self._starting():
            rng = np.random.default_rng([problem.blank.seed, len(diary.x)])
            pending = [Proposal(*request) for request in self.pending]
            with threads_for(0):
                found = self._fitted(), problem.aim, problem.region, self._budget, most, problem.effort
                proposals = propose(*found, rng, pending)
            self._converged = not proposals and not pending
        for rank, x, _ in proposals:
            self._diary = self._diary.plus(rank, x, problem.costs[rank])
        return [Request(rank, x.copy()) for rank, x, _ in proposals]

    def tell(self, level: int, x: ArrayLike, y: ArrayLike | None) -> None:
        """Record a run, or rows of them. A value that is None or not finite failed. Runs not asked for are free."""
        problem, levels = self._problem, len(self._problem.costs)
        if level not in range(-levels, levels):
            raise KrigflowError(f"There is no level {level!r}. Count the {levels} levels from 0, cheapest first.")
        points = problem.region.space.checked(as_points(x, problem.region.space.width, "The inputs"), "Run")
        values = as_points(y, None, "The outputs", finite=False)
        if values.size != len(points) * problem.width and np.isfinite(values).any():
            raise KrigflowError(
                f"Level {level} returned {values.size / len(points):g} values for one point, not {problem.width}."
                " Return the objectives, or as many values as `match` has, and then one for each of the `limits`."
            )
        values = np.resize(np.where(np.isfinite(values), values, np.nan), (len(points), problem.width))
        for point, value in zip(points, values, strict=True):
            if (row := self._asked(level % levels, point)) is None:
                row, self._diary = len(self._diary.x), self._diary.plus(level % levels, point, 0.0)
            diary = self._diary
            diary.x[row], diary.y[row], diary.order[row] = point, value, diary.order.max() + 1
        self._converged = False

    @property
    def pending(self) -> list[Request]:
        """The runs asked for and not yet told."""
        diary = self._diary
        return [Request(int(diary.ranks[row]), diary.x[row].copy()) for row in np.flatnonzero(diary.order == 0)]

    @property
    def reason(self) -> str:
        """Why no more runs will be asked for: "target", "budget" or "converged". Empty until then."""
        if self._problem.effort.target is not None and self._problem.aim.reached(
            self._losses(), self._problem.effort.target
        ):
            return "target"
        return "converged" if self._converged else "" if self._budget.affords(self._budget.top) else "budget"

    @property
    def history(self) -> list[Step]:
        """The runs told, in that order."""
        diary = self._diary
        rows = np.argsort(diary.order)[np.sum(diary.order == 0) :]
        steps = zip(rows, diary.costs[rows].cumsum().tolist(), strict=True)
        return [
            Step(int(diary.ranks[i]), diary.x[i].copy(), self._shown(diary.y[i]), float(diary.costs[i]), spent)
            for i, spent in steps
        ]

    def search(self) -> Search:
        """The search so far."""
        history = self.history
        return Search(history[-1].spent if history else 0.0, self.reason, history, self._grown(self._problem.blank))

    def best(self) -> Best:
        """The search so far, and its best top-level run. While none keeps the limits, `x` and `y` are NaN."""
        diary, losses = self._diary, self._losses()
        rows = np.flatnonzero((diary.ranks == self._budget.top) & (diary.order > 0))[undominated(losses)]
        x, y = diary.x[rows], diary.y[rows]
        if losses.shape[1] == 1:
            x, y = (np.vstack([part, np.full(part.shape[1], np.nan)])[0] for part in (x, y))
        return Best(**vars(self.search()), x=x, y=self._shown(y))

    def save(self, path: Path | str) -> None:
        """Write the search, with its pending runs, to one HDF5 file."""
        from krigflow.storage.artifacts import save

        save(path, self._diary, seed=self._problem.blank.seed)

    @classmethod
    def load(cls, path: Path | str, *, budget: float | None = None) -> Self:
        """Go on from a saved search, perhaps with a new budget."""
        from krigflow.storage.artifacts import load

        diary = load(path, Diary)
        settings = diary.problem.settings | (
            {} if budget is None else {"budget": as_settings(Effort, budget=budget).budget}
        )
        optimizer = cls(problem := replace(diary.problem, settings=settings))
        optimizer._diary = replace(diary, problem=problem)
        return optimizer

    @property
    def _problem(self) -> Problem:
        return self._diary.problem

    @property
    def _budget(self) -> Budget:
        diary, costs = self._diary, self._problem.costs.tolist()
        chosen = diary.ranks[diary.costs > 0][sum(self._sizes) :]
        return Budget(costs, self._problem.effort.budget - diary.costs.sum()).following(chosen.tolist())

    @property
    def _sizes(self) -> list[int]:
        problem, diary = self._problem, self._diary
        brought = np.bincount(diary.ranks[diary.costs == 0], minlength=len(problem.costs)).tolist()
        guided = not isinstance(problem.aim.goal, Explore)
        return design_sizes(problem.region.space.size, problem.costs.tolist(), problem.effort.budget, guided, brought)

    def _design(self) -> list[Proposal]:
        """What is left of the initial design."""
        diary, sizes = self._diary, self._sizes
        asked = np.bincount(diary.ranks[diary.costs > 0], minlength=len(sizes))
        if asked.sum() >= sum(sizes):
            return []
        x = design_points(self._problem.region, max(sizes), self._problem.blank.seed)
        return [Proposal(rank, point) for rank, size in enumerate(sizes) for point in x[asked[rank] : size]]

    def _starting(self) -> bool:
        """Whether nothing can be modelled until more of the initial design is told."""
        return bool(self.pending) and not self._fitted().outputs

    def _fitted(self) -> Model:
        self._model = self._grown(self._model)
        return self._model

    def _grown(self, model: Model) -> Model:
        with threads_for(0):
            return model.with_runs({str(rank): self._diary.told(rank) for rank in range(len(self._problem.costs))})

    def _losses(self) -> Array:
        problem, runs = self._problem, self._diary.told(self._budget.top)
        y = problem.aim.judged(runs, self._fitted() if problem.aim.noisy else None)
        return problem.aim.losses(y, problem.region.allows(runs.x))

    def _asked(self, rank: int, x: Array) -> int | None:
        """The pending run that a point answers: the nearest, if it differs by no more than rounding would make it."""
        diary, space = self._diary, self._problem.region.space
        rows = np.flatnonzero((diary.order == 0) & (diary.ranks == rank))
        gaps = np.abs(space.features(diary.x[rows]) - space.features(x[None])).max(axis=1)
        return int(rows[gaps.argmin()]) if (gaps <= NEAR).any() else None

    def _shown(self, y: Array) -> float | Array:
        return float(y[0]) if y.shape == (1,) and not self._problem.blank.columns[0].size else y.copy()
