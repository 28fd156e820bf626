"""What a search may still spend."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

SLACK = 1e-9  # of the top level's cost, for the round-off in a sum of costs


@dataclass(frozen=True)
class Budget:
    """Each level's cost, the total and what is left, and the cheap runs chosen since the last top-level one."""

    costs: Sequence[float]
    total: float
    left: float
    streak: int = 0

    @property
    def top(self) -> int:
        return len(self.costs) - 1

    def affords(self, rank: int, owed: int = 1) -> bool:
        """Only a top-level run can be the answer, so a cheap one must leave enough for those still `owed`."""
        needed = self.costs[rank] + (owed * self.costs[-1] if rank < self.top else 0)
        return needed <= self.left + SLACK * self.costs[-1]

    def after(self, rank: int) -> "Budget":
        return replace(self, left=self.left - self.costs[rank], streak=0 if rank == self.top else self.streak + 1)

    def following(self, ranks: Sequence[int]) -> "Budget":
        """With the streak that runs chosen at these levels, in this order, end on."""
        return replace(self, streak=[*reversed(ranks), self.top].index(self.top))
