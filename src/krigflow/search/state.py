"""What a search knows as it chooses a run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import log_expit

from krigflow.fidelity.model import Model
from krigflow.records import Array
from krigflow.rounds.budget import Budget
from krigflow.rounds.design import FEWEST

SAME = 1e-7  # features this near are one point
WARY = 0.2  # how much nearer to a run that worked a cheap one keeps: no answer lies on its edge
CHEAPEST = 0.01  # of the top level's cost: a round takes time too, so no run counts as cheaper
PATIENCE = 8  # cheap runs in a row, an input, that make the next count e times as dear: this bounds their number


class Proposal(NamedTuple):
    """A run at the level of that rank, at physical inputs x (columns,)."""

    rank: int
    x: Array
    status: str = "pending"


@dataclass(frozen=True)
class State:
    """`good` and `bad` hold, for each level, the features of the runs that gave the model's outputs, and of the rest.

    `same` is each level's distance within which two runs count as one. The model takes the `believed` runs as made.
    """

    model: Model
    good: tuple[Array, ...]
    bad: tuple[Array, ...]
    same: Sequence[float]
    believed: tuple[Proposal, ...] = ()

    @classmethod
    def of(cls, model: Model, earlier: Sequence[Proposal], same: Sequence[float]) -> "State":
        good, bad = [], []
        for rank, runs in enumerate(model.runs):
            gave = [runs.has(name) for name in (column.name for column in model.columns) if runs.has(name).any()]
            worked = np.all(gave, axis=0) if gave else np.zeros(len(runs), bool)
            own = [proposal for proposal in earlier if proposal.rank == rank and proposal.status != "pending"]
            good.append(np.vstack([runs.x[worked], *(one.x for one in own if one.status == "finished")]))
            bad.append(np.vstack([runs.x[~worked], *(one.x for one in own if one.status != "finished")]))
        return cls(model, tuple(map(model.space.features, good)), tuple(map(model.space.features, bad)), same)

    @property
    def frontier(self) -> int:
        """The rank of the highest level up to which every output is modelled, or -1."""
        outputs = self.model.outputs
        return min(outputs[column.name].rank if column.name in outputs else -1 for column in self.model.columns)

    @cached_property
    def helped(self) -> bool:
        """Whether the model takes the top level to follow from a cheaper one."""
        outputs = self.model.outputs.values()
        return self.frontier == len(self.good) - 1 and any(one.links.get("none", 0) < 0.5 for one in outputs)

    @property
    def made(self) -> list[Array]:
        """For each level, the physical inputs of its runs, with those that are believed."""
        runs = enumerate(self.model.runs)
        return [np.vstack([one.x, *(x for at, x, _ in self.believed if at == rank)]) for rank, one in runs]

    def after(self, proposal: Proposal) -> "State":
        rank, x = proposal.rank, proposal.x[None]
        features = self.model.space.features(x)
        good = tuple(np.vstack([old, features]) if level == rank else old for level, old in enumerate(self.good))
        return replace(self, model=self.model.believing(rank, x), good=good, believed=(*self.believed, proposal))

    def cheap_costs(self, budget: Budget) -> dict[int, float]:
        """The cheap levels that are worth asking, and what a run of each counts for beside a top-level one.

        They leave half the budget for the top level.
        """
        made, patience = len(self.good[-1]) + len(self.bad[-1]), PATIENCE * (self.model.space.size + 2)
        owed = max(FEWEST - len(self.good[-1]), int(budget.total / budget.costs[-1] / 2) - made, 1)
        ranks = [rank for rank in range(budget.top) if budget.affords(rank, owed) and self._varies(rank)]
        shares = {rank: max(budget.costs[rank] / budget.costs[-1], CHEAPEST) for rank in ranks}
        return {rank: cost for rank, share in shares.items() if (cost := share * np.exp(budget.streak / patience)) < 1}

    def prospects(self, rank: int, features: Array) -> tuple[Array, Array]:
        """The log chance that a run would work, by its nearest neighbours; and -inf where it was already made."""
        good, bad = (_nearest(features, known[rank]) for known in (self.good, self.bad))
        wary = WARY * (rank < len(self.good) - 1)
        chance = (
            log_expit(20 * ((bad - good) / (bad + good + SAME) - wary)) if len(self.bad[rank]) else np.zeros(len(good))
        )
        return chance, np.where(np.minimum(good, bad) < self.same[rank], -np.inf, 0)

    def _varies(self, rank: int) -> bool:
        runs = self.model.runs[rank]
        return any(len(np.unique(runs.y[name][runs.has(name)], axis=0)) >= FEWEST for name in self.model.outputs)


def _nearest(features: Array, known: Array) -> Array:
    """Distances (m,), in the inputs that the known runs have."""
    if not len(known):
        return np.full(len(features), np.sqrt(features.shape[1]))
    used = ~np.isnan(known).any(axis=0)
    return cdist(features[:, used], known[:, used]).min(axis=1)
