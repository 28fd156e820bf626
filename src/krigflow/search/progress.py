"""How a campaign's search stands against its goal."""

from functools import cached_property

import numpy as np

from krigflow.records import Array, record
from krigflow.rounds.ledger import Ledger
from krigflow.search.goals import Goal


@record
class Progress:
    """For each run, its objective or relative misfit, and the same as a loss; NaN if it cannot be the answer.

    `goal` is "minimize", "maximize", "match" or "explore", and `reason` says why the search is not going on.
    """

    ledger: Ledger
    goal: str
    outputs: tuple[str, ...]
    values: Array
    losses: Array
    budget: float
    reason: str

    @classmethod
    def of(cls, ledger: Ledger, goal: Goal, allowed: Array, budget: float, reason: str) -> "Progress":
        """`allowed` says which runs lie within the bounds."""
        losses = goal.loss(ledger.runs.y)
        losses = np.where(np.isfinite(losses) & allowed, losses, np.nan)
        return cls(ledger, goal.name, tuple(goal.outputs), goal.shown(losses), losses, budget, reason)

    @property
    def measure(self) -> str:
        return "relative misfit" if self.goal == "match" else self.outputs[0]

    @cached_property
    def leaders(self) -> Array:
        """After each run, the index of the best top-level run so far, or -1. A cheap run never leads."""
        top = self.ledger.ranks == len(self.ledger.levels) - 1
        losses = np.where(top & ~np.isnan(self.losses), self.losses, np.inf)
        improves = losses < np.minimum.accumulate(np.append(np.inf, losses))[:-1]
        return np.maximum.accumulate(np.where(improves, np.arange(len(losses)), -1))

    @property
    def best(self) -> int | None:
        return int(self.leaders[-1]) if len(self.leaders) and self.leaders[-1] >= 0 else None
