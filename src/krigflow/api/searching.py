"""kf.optimize and kf.explore: an Optimizer, answered by the caller's functions."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from krigflow.api.arguments import Bounds
from krigflow.api.logbook import Logbook
from krigflow.api.optimizer import Best, Optimizer, Search
from krigflow.api.problem import Problem, problem_of
from krigflow.errors import KrigflowError
from krigflow.records import Array
from krigflow.rounds.design import MOST_FAILURES

log = logging.getLogger(__name__)

Function = Callable[[Array], ArrayLike]


def optimize(functions: Sequence[Function] | Function, bounds: Bounds | None = None, **options: Any) -> Best:
    """Minimise the last of the functions, or its distance from `match`, with the help of the cheaper ones before it.

    Each function maps (n, d) to (n,) or (n, k). It is called a run at a time, and a run that raises or is not finite
    has failed. `budget` is the total cost, the initial design included. The other options are `costs`, `maximize`,
    `objectives`, `match`, `limits`, `constraints`, `candidates`, `noise`, `batch`, `tolerance`, `target`,
    `acquisition`, `link`, `kernel` and `seed`.
    """
    best = _answered(problem_of(bounds, options), functions).best()
    if not np.isfinite(best.x).any():
        log.warning("No top-level run kept the limits. Raise the budget, or widen them.")
    return best


def explore(
    functions: Sequence[Function] | Function, bounds: Bounds | None = None, *, size: int | None = None, **options: Any
) -> Search:
    """Spend a budget on the runs that best improve the surrogate. Each function gives `size` values a point, or one."""
    for name in options.keys() & {"maximize", "objectives", "match", "limits", "target", "acquisition"}:
        raise KrigflowError(f"{name}= is for a search for the best run. Remove it, or use `optimize`.")
    return _answered(problem_of(bounds, options).explored(size or 0), functions).search()


def _answered(problem: Problem, functions: Sequence[Function] | Function) -> Optimizer:
    functions, optimizer = [functions] if callable(functions) else list(functions), Optimizer(Logbook.empty(problem))
    if len(functions) != len(problem.costs):
        raise KrigflowError(f"costs: give a positive cost for each of the {len(functions)} functions, cheapest first.")
    (made, worked), cause = np.zeros((2, len(functions)), int), None
    while requests := optimizer.ask():
        for level, x in requests:
            try:
                y = np.asarray(functions[level](x[None].copy()), float)
            except Exception as error:
                log.warning("A run of level %d failed: %r", level, error)
                y, cause = np.array(np.nan), error
            optimizer.tell(level, x[None], y.ravel())
            made[level] += 1
            worked[level] += np.isfinite(y).any()
            if made[level] >= MOST_FAILURES and not worked[level]:
                raise _never_worked(level, made[level], cause) from cause
        log.info("Spent %.4g of %.4g", made @ problem.costs, problem.effort.budget)
    if not worked[-1]:
        raise _never_worked(len(functions) - 1, made[-1], cause) from cause
    return optimizer


def _never_worked(level: int, runs: int, cause: Exception | None) -> KrigflowError:
    last = f" The last raised {cause!r}." if cause else ""
    message = f"None of level {level}'s {runs} runs gave finite outputs.{last}"
    return KrigflowError(f"{message} Mend the function, or narrow the bounds.")
