"""Whether a campaign's search has another round to make, and if not, why."""

from dataclasses import dataclass
from functools import cached_property
from math import inf

from krigflow.rounds.budget import Budget
from krigflow.rounds.campaign import Campaign
from krigflow.storage.files import digest
from krigflow.storage.store import Run
from krigflow.study.stages import Optimize

STAGE = "optimize"


@dataclass(frozen=True)
class Standing:
    """`context` is a digest of the settings and tables that a verdict of convergence rests on."""

    campaign: Campaign
    search: Optimize
    context: str

    @cached_property
    def budget(self) -> Budget:
        """A level run by hand below one with a simulator is a fixed table: an unattended search cannot wait for it."""
        levels = self.campaign.study.fidelities
        fixed = [
            not level.simulator and any(one.simulator for one in levels[rank:]) for rank, level in enumerate(levels)
        ]
        costs = [inf if table else level.cost for table, level in zip(fixed, levels, strict=True)]
        names = [level.name for level in levels]
        ranks = [names.index(run.level) for run in self.campaign.select(stage=STAGE)]
        return Budget(costs, self.search.budget, self.search.budget - self.campaign.spent).following(ranks)

    @property
    def slots(self) -> int:
        """How many runs the next round may propose. Runs under way, or waiting to be made by hand, each hold one."""
        return max(self.search.batch - len(self.campaign.waiting) - len(self.campaign.due(STAGE)), 0)

    @property
    def reason(self) -> str:
        """Why no round is to be proposed: "waiting", "budget", "target" or "converged". Empty if one is."""
        verdicts = [one for one in self.campaign.store.rounds(STAGE) if one.get("converged") == self._state]
        if self.slots and self.budget.affords(self.budget.top) and not verdicts:
            return ""
        return "waiting" if self.campaign.waiting else verdicts[-1].get("reason", "converged") if verdicts else "budget"

    def record(self, runs: list[Run], reason: str = "converged") -> None:
        """Store a round. One with no runs is the verdict that the search, as it now stands, is over."""
        verdict = {} if runs else {"converged": self._state, "reason": reason, "tolerance": self.search.tolerance}
        self.campaign.store.add_round(STAGE, runs, **verdict)

    @cached_property
    def _state(self) -> str:
        return digest([self.context, [[run.id, run.status] for run in self.campaign.runs]])
