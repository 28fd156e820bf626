"""How a campaign's search stands against its goal."""

from functools import cached_property

import numpy as np

from krigflow.records import Array, record
from krigflow.rounds.ledger import Ledger
from krigflow.search.pareto import undominated


@record
class Progress:
    """For each run, its objectives or relative misfit (n, k), and the same as losses; NaN if it cannot be an answer.

    `goal` is "minimize", "maximize", "pareto", "match" or "explore", and `reason` says why the search is not going on.
    """

    ledger: Ledger
    goal: str
    outputs: tuple[str, ...]
    values: Array
    losses: Array
    budget: float
    reason: str

    @property
    def measure(self) -> str:
        return "relative misfit" if self.goal == "match" else self.outputs[0]

    @cached_property
    def front(self) -> Array:
        """The indices of the top-level runs that no other beats: for one objective, the best."""
        return undominated(self._top)

    @property
    def best(self) -> int | None:
        return int(self.front[0]) if len(self.front) and self.goal != "pareto" else None

    @cached_property
    def leaders(self) -> Array:
        """After each run, the index of the best top-level run so far, or -1."""
        losses = np.nan_to_num(self._top[:, 0], nan=np.inf)
        improves = losses < np.minimum.accumulate(np.append(np.inf, losses))[:-1]
        return np.maximum.accumulate(np.where(improves, np.arange(len(losses)), -1))

    @property
    def _top(self) -> Array:
        """A cheap run is never an answer."""
        return np.where((self.ledger.ranks == len(self.ledger.levels) - 1)[:, None], self.losses, np.nan)
