"""kf.Optimizer: a search that hands out runs, and is told how they came out."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from krigflow.api.arguments import Bounds, as_settings, threads_for
from krigflow.api.logbook import Logbook
from krigflow.api.problem import problem_of
from krigflow.errors import KrigflowError
from krigflow.fidelity.model import Model, as_points
from krigflow.records import Array
from krigflow.search.pareto import undominated
from krigflow.search.proposing import propose
from krigflow.search.state import Proposal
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


class Optimizer:
    """The search of `kf.optimize`, with the same arguments but the functions, for runs that you make yourself."""

    def __init__(self, bounds: Bounds | Logbook | None = None, **options: Any) -> None:
        self._book = bounds if isinstance(bounds, Logbook) else Logbook.empty(problem_of(bounds, options))
        self._problem, self._converged = self._book.problem, False
        self._model = self._problem.aim.trusting(self._problem.blank)

    def ask(self, count: int | None = None) -> list[Request]:
        """Up to `count` new runs: by default `batch`, but space-filling ones come all together.

        Those asked for and not yet told are allowed for. None means that the search is over, or is waiting for them.
        """
        if count is not None and count not in range(1, 1001):
            raise KrigflowError(f"count={count!r}: ask for 1 to 1000 runs.")
        if self.reason:
            return []
        design = self._book.design()[:count]
        proposals = design or self._proposed(
            count or self._problem.effort.batch, packed=range(0 if count else len(self._problem.costs))
        )
        self._converged = not proposals and not self.pending
        for rank, x, _ in proposals:
            self._book = self._book.asking(rank, x, "design" if design else "optimize")
        return [Request(rank, x.copy()) for rank, x, _ in proposals]

    def tell(self, level: int, x: ArrayLike, y: ArrayLike | None) -> None:
        """Record a run, or rows of them. A value that is None or not finite failed. Runs not asked for are free."""
        (rank, points), width = self._checked(level, x), self._problem.width
        values = as_points(y, None, "The outputs", finite=False)
        if values.size != len(points) * width and np.isfinite(values).any():
            raise KrigflowError(
                f"Level {level} returned {values.size / len(points):g} values for one point, not {width}."
                " Return the objectives, or as many values as `match` has, and then one for each of the `limits`."
            )
        if len(points) > 1 and values.size > 1 and values.shape != (len(points), width):
            raise KrigflowError(f"The outputs have shape {values.shape}. Give ({len(points)}, {width}): a row a run.")
        values = np.resize(np.where(np.isfinite(values), values, np.nan), (len(points), width))
        for point, value in zip(points, values, strict=True):
            self._book = self._book.telling(rank, point, value)
        self._converged = False

    def cancel(self, level: int, x: ArrayLike) -> None:
        """Decline a pending run. It costs nothing, and the search avoids its neighbourhood."""
        rank, points = self._checked(level, x)
        for point in points:
            if (row := self._book.awaiting(rank, point)) is None:
                raise KrigflowError(f"No run of level {level} is pending at {point}. Give one of `pending`.")
            self._book = self._book.cancelling(row)

    @property
    def pending(self) -> list[Request]:
        """The runs asked for and not yet told."""
        book = self._book
        return [Request(int(book.ranks[row]), book.x[row].copy()) for row in np.flatnonzero(book.order == 0)]

    @property
    def reason(self) -> str:
        """Why no more runs will be asked for: "target", "budget" or "converged". Empty until then."""
        target, budget = self._problem.effort.target, self._book.budget
        if target is not None and self._problem.aim.reached(self._losses(), target):
            return "target"
        return "converged" if self._converged else "" if budget.affords(budget.top) else "budget"

    @property
    def history(self) -> list[Step]:
        """The runs told, in that order."""
        book = self._book
        rows = np.argsort(book.order)[np.sum(book.order <= 0) :]
        costs = book.costs[rows]
        columns = book.ranks[rows].tolist(), book.x[rows], map(self._shown, book.y[rows]), costs.tolist()
        return list(map(Step, *columns, costs.cumsum().round(12).tolist()))

    def search(self) -> Search:
        """The search so far."""
        history = self.history
        return Search(history[-1].spent if history else 0.0, self.reason, history, self._grown(self._problem.blank))

    def best(self) -> Best:
        """The search so far, and its best top-level run. While none keeps the limits, `x` and `y` are NaN."""
        book, losses = self._book, self._losses()
        rows = book.rows(book.budget.top)[undominated(losses)]
        x, y = book.x[rows], book.y[rows]
        if losses.shape[1] == 1:
            x, y = (part[0] if len(rows) else np.full(part.shape[1], np.nan) for part in (x, y))
        return Best(**vars(self.search()), x=x, y=self._shown(y))

    def save(self, path: Path | str) -> None:
        """Write the search, with its pending runs, to one HDF5 file."""
        from krigflow.storage.artifacts import save

        save(path, self._book, seed=self._problem.blank.seed)

    @classmethod
    def load(cls, path: Path | str, **changes: Any) -> Self:
        """Go on from a saved search, perhaps with another `budget`, `target`, `tolerance`, `batch` or `acquisition`."""
        from krigflow.storage.artifacts import load

        book = load(path, Logbook)
        settings = as_settings(Effort, **book.problem.settings | changes).model_dump()
        return cls(replace(book, problem=replace(book.problem, settings=settings)))

    def _proposed(self, count: int, packed: range) -> list[Proposal]:
        problem, pending = self._problem, [Proposal(*request) for request in self.pending]
        if not self._fitted().outputs and pending:
            return []
        book = self._book
        pending += [Proposal(book.ranks[row], book.x[row], "excluded") for row in np.flatnonzero(book.order < 0)]
        rng = np.random.default_rng([problem.blank.seed, len(self._book.x)])
        with threads_for(0):
            return propose(
                self._model,
                problem.aim,
                problem.region,
                self._book.budget,
                count,
                problem.effort,
                rng,
                pending,
                None,
                packed,
            )

    def _checked(self, level: int, x: ArrayLike) -> tuple[int, Array]:
        levels, space = len(self._problem.costs), self._problem.region.space
        if np.ndim(level) or level not in range(-levels, levels):
            raise KrigflowError(f"There is no level {level!r}. Count the {levels} levels from 0, cheapest first.")
        return int(level) % levels, space.checked(as_points(x, space.width, "The inputs"), "Run")

    def _fitted(self) -> Model:
        self._model = self._grown(self._model)
        return self._model

    def _grown(self, model: Model) -> Model:
        with threads_for(0):
            return model.with_runs({str(rank): self._book.told(rank) for rank in range(len(self._problem.costs))})

    def _losses(self) -> Array:
        problem, runs = self._problem, self._book.told(self._book.budget.top)
        y = problem.aim.judged(runs, self._fitted() if problem.aim.noisy else None)
        return problem.aim.losses(y, problem.region.allows(runs.x))

    def _shown(self, y: Array) -> float | Array:
        return float(y[0]) if y.shape == (1,) and not self._problem.blank.columns[0].size else y.copy()
