"""Every run of a campaign, as arrays."""

from functools import reduce
from operator import add

import numpy as np

from krigflow.records import Array, record
from krigflow.rounds.campaign import Campaign
from krigflow.storage.runs import Runs


@record
class Ledger:
    """The user's own rows, which are free and whose stage is "table", and then the runs asked for, in order.

    Each array has an entry a run. `aside` counts the stored runs that no longer belong to any level.
    """

    runs: Runs
    levels: tuple[str, ...]
    ranks: Array
    stages: Array
    rounds: Array
    statuses: Array
    costs: Array
    seconds: Array
    aside: int

    @classmethod
    def of(cls, campaign: Campaign) -> "Ledger":
        levels = [level.name for level in campaign.study.fidelities]
        parts, entries = [], []
        for rank, level in enumerate(levels):
            own = campaign.usable(level)
            own[[campaign.answers[run.id] for run in campaign.select(level) if run.id in campaign.answers]] = False
            parts.append(campaign.table(level).take(own))
            entries += [(rank, "table", 0, "failed" if failed else "finished", 0.0, 0.0) for failed in parts[-1].failed]
        for run in campaign.runs:
            rank = levels.index(run.level)
            entries.append((rank, run.stage, run.round, run.status, campaign.cost(run), run.outcome.seconds))
        kinds = (int, str, int, str, float, float)
        arrays: list[Array] = [np.array([entry[index] for entry in entries], kind) for index, kind in enumerate(kinds)]
        runs = reduce(add, [*parts, campaign.arrays(campaign.runs)])
        return cls(runs, tuple(levels), *arrays, len(campaign.aside))  # type: ignore[call-arg, arg-type]

    @property
    def spent(self) -> float:
        """The cost of the runs that have been made."""
        return round(float(self.costs[self.statuses != "pending"].sum()), 12)

    def counts(self, rank: int) -> dict[str, int]:
        """A level's runs by status."""
        statuses = self.statuses[self.ranks == rank]
        return {status: int((statuses == status).sum()) for status in ("finished", "failed", "pending", "excluded")}
