"""kf.optimize and kf.explore."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from krigflow.api.arguments import as_seed, as_settings, as_space, threads_for
from krigflow.errors import KrigflowError
from krigflow.fidelity.model import Model
from krigflow.latent.space import LatentSpace
from krigflow.records import Array
from krigflow.rounds.budget import Budget
from krigflow.rounds.design import FEWEST, MOST_FAILURES, design_points, design_sizes
from krigflow.search.acquisition import propose
from krigflow.search.goals import Explore, Extreme, Goal, Match
from krigflow.search.state import Proposal
from krigflow.storage.runs import Runs
from krigflow.study.space import Column, Space
from krigflow.study.stages import Effort, Method

log = logging.getLogger(__name__)

Function = Callable[[Array], ArrayLike]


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
    """A search, and its best top-level run."""

    x: Array
    y: float | Array


def optimize(
    functions: Sequence[Function] | Function,
    bounds: ArrayLike | LatentSpace,
    *,
    budget: float,
    costs: Sequence[float] | None = None,
    match: ArrayLike | None = None,
    maximize: bool = False,
    batch: int = 1,
    tolerance: float = 1e-7,
    link: str = "auto",
    kernel: str = "auto",
    seed: int = 0,
) -> Best:
    """Minimise the last of the functions, or its distance from `match`, with the help of the cheaper ones before it.

    Each function maps (n, d) to (n,), or with `match` to (n, k). It is called a run at a time, and a run that raises or
    is not finite has failed. `budget` is the total cost, the initial design included.
    """
    goal: Goal = Extreme("y", -1 if maximize else 1) if match is None else Match({"y": _target(match, maximize)})
    column = Column("y", np.size(match) if np.ndim(match) else 0)  # type: ignore[arg-type]
    effort = as_settings(Effort, budget=budget, batch=batch, tolerance=tolerance)
    found = _searched(
        functions, bounds, costs, goal, column, effort, as_settings(Method, link=link, kernel=kernel), seed
    )
    top = [step for step in found.history if step.level == len(found.model.levels) - 1]
    best = top[int(np.nanargmin(goal.loss(found.model.runs[-1].y)))]
    return Best(**vars(found), x=best.x, y=best.y)


def explore(
    functions: Sequence[Function] | Function,
    bounds: ArrayLike | LatentSpace,
    *,
    budget: float,
    costs: Sequence[float] | None = None,
    size: int | None = None,
    batch: int = 1,
    tolerance: float = 1e-7,
    link: str = "auto",
    kernel: str = "auto",
    seed: int = 0,
) -> Search:
    """Spend a budget on the runs that best improve the surrogate. Each function gives `size` values a point, or one."""
    effort = as_settings(Effort, budget=budget, batch=batch, tolerance=tolerance)
    method = as_settings(Method, link=link, kernel=kernel)
    return _searched(functions, bounds, costs, Explore("y"), Column("y", size or 0), effort, method, seed)


def _searched(
    functions: Sequence[Function] | Function,
    bounds: ArrayLike | LatentSpace,
    costs: Sequence[float] | None,
    goal: Goal,
    column: Column,
    effort: Effort,
    method: Method,
    seed: int,
) -> Search:
    functions, space = [functions] if callable(functions) else list(functions), as_space(bounds)
    history = _History(functions, _costs(costs, len(functions), effort.budget), column, space)
    history.start(effort.budget, as_seed(seed))
    model = Model.start(space, [column], method, seed, str(len(functions) - 1))
    with threads_for(0):
        for rank in range(len(functions)):
            model = model.with_level(str(rank), history.runs(rank))
    left, rng = Budget(history.costs, effort.budget - history.spent), np.random.default_rng(seed)
    while True:
        with threads_for(0):
            proposals = propose(model, goal, left, effort.batch, rng, effort.tolerance)
        if not proposals:
            return Search(history.spent, "converged" if left.affords(left.top) else "budget", history.steps, model)
        known, left = len(history.steps), left.after_all(proposal.rank for proposal in proposals)
        for proposal in proposals:
            history.run(proposal)
        with threads_for(0):
            model = model.with_runs([history.runs(rank, known) for rank in range(len(functions))])
        log.info("Spent %.4g of %.4g", history.spent, effort.budget)


@dataclass
class _History:
    functions: list[Function]
    costs: list[float]
    column: Column
    space: Space
    steps: list[Step] = field(default_factory=list)
    error: Exception | None = None

    @property
    def spent(self) -> float:
        return self.steps[-1].spent if self.steps else 0.0

    def start(self, budget: float, seed: int) -> None:
        """Run the initial design, and go on along it while the top level has too few runs that worked."""
        sizes, top = design_sizes(self.space.size, self.costs, budget), len(self.costs) - 1
        points = design_points(self.space, max(sizes) + 100, seed)
        for rank, size in enumerate(sizes):
            worked = 0
            for index, x in enumerate(points):
                enough = index >= size and (rank < top or worked >= FEWEST)
                hopeless = index >= MOST_FAILURES and not worked
                if enough or hopeless or (rank == top and not Budget(self.costs, budget - self.spent).affords(top)):
                    break
                worked += self.run(Proposal(rank, x))
            if size and worked < (FEWEST if rank == top else 1):
                cause = f" The last raised {self.error!r}." if self.error else ""
                message = f"Only {worked} of level {rank}'s {len(self.runs(rank))} runs gave finite outputs.{cause}"
                raise KrigflowError(f"{message} Mend the function, or narrow the bounds.") from self.error

    def run(self, proposal: Proposal) -> bool:
        rank, x, _ = proposal
        try:
            y = np.asarray(self.functions[rank](x[None].copy()), float).ravel()
        except Exception as error:
            log.warning("A run of level %d failed: %r", rank, error)
            y, self.error = np.full(self.column.width, np.nan), error
        if not (worked := bool(np.isfinite(y).all())):
            y = np.full(self.column.width, np.nan)
        if y.size != self.column.width:
            mend = "Return one number a point, or give `match` a target of that size (or `explore` that `size`)."
            raise KrigflowError(f"Level {rank} returned {y.size} values for one point, not {self.column.width}. {mend}")
        cost = self.costs[rank]
        self.steps.append(Step(rank, x, y.copy() if self.column.size else float(y[0]), cost, self.spent + cost))
        return worked

    def runs(self, rank: int, start: int = 0) -> Runs:
        steps = [step for step in self.steps[start:] if step.level == rank]
        x = np.reshape([step.x for step in steps], (-1, sum(column.width for column in self.space.columns)))
        return Runs(x, {"y": np.reshape([step.y for step in steps], (-1, self.column.width))}, np.full(len(steps), ""))


def _target(match: ArrayLike, maximize: bool) -> Array:
    target = np.asarray(match, float).ravel()
    if maximize or not target.size or not np.isfinite(target).all():
        raise KrigflowError("Give `match` finite numbers, and do not give `maximize` with it.")
    return target


def _costs(costs: Sequence[float] | None, levels: int, budget: float) -> list[float]:
    found = [1.0] if costs is None else [float(cost) for cost in costs]
    if not levels or len(found) != levels or min(found) <= 0 or sorted(found) != found:
        raise KrigflowError(f"costs={costs}: give a positive cost for each of the {levels} functions, cheapest first.")
    if budget < FEWEST * found[-1]:
        raise KrigflowError(f"budget={budget}: a search needs {FEWEST} top-level runs to start. Raise it.")
    return found
