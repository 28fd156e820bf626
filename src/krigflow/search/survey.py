"""Points at which a run may be worth most, and the choice among them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from krigflow.records import Array
from krigflow.search.acquisitions import ACQUISITIONS, gain
from krigflow.search.candidates import evolve, scouts
from krigflow.search.goals import Match
from krigflow.search.outlook import Outlook, likely
from krigflow.search.state import Proposal

SCOUTS = 768
STARTS = 8  # of each level's best runs, from which the search for a point starts
BLURRED = 100  # tolerances
LOOK_FIRST = 2.0  # how much more a cheap run's share of the variance counts, at the point of a top-level run


@dataclass(frozen=True)
class Survey:
    """An outlook's rows for m points, and the log worth (ranks, m) of a run at each."""

    outlook: Outlook
    rows: Array
    worths: Array

    @classmethod
    def of(cls, outlook: Outlook, acquisition: str, rng: np.random.Generator) -> "Survey":
        count, most = (0, None) if outlook.fence else (SCOUTS, STARTS)
        starts = [runs.x[np.argsort(outlook.aim.losses(runs.y)[:, 0])[:most]] for runs in outlook.state.model.runs]
        rows = outlook(scouts(outlook.region, np.vstack(starts), count, rng))
        rough = ACQUISITIONS[acquisition](outlook, rows)
        rows = evolve(outlook.region, rows, outlook, lambda rows: np.vstack([rough(rows), _promise(rows)]), rng)
        return cls(outlook, rows, ACQUISITIONS[acquisition](outlook, rows)(rows))

    @property
    def values(self) -> Array:
        """The log of the most that a run of each level is worth for its cost."""
        return self.worths.max(axis=1) - np.log(self.outlook.prices)

    @cached_property
    def hope(self) -> float:
        """The greatest expected improvement of a run at the last level."""
        return float(np.exp(gain(self.outlook, self.rows, -1, self.outlook.held).max()))

    @cached_property
    def usual(self) -> float:
        """The median loss over the region."""
        return float(np.median(self._scouted))

    def stalled(self, share: float) -> bool:
        """Whether the hope is under that share of the best run's depth below the usual loss, with room to do better."""
        if (front := self.outlook.held.front).shape != (1, 1):
            return False
        room = front.item() if isinstance(self.outlook.goal, Match) else np.inf
        return bool(self.hope < share * (self.usual - front.item()) < room)

    def negligible(self, tolerance: float) -> float:
        """The gain that is not worth a run. Its scale is the way from the best tenth of the region to the best run.

        A model cannot resolve less than its deviation at the best run, so up to a point that is negligible too.
        """
        if not len(front := self.outlook.held.front):
            return 0.0
        good = np.maximum(np.quantile(self._scouted, 0.1, axis=0), front.min(axis=0))
        least = self.outlook.goal.negligible(np.vstack([front, good]), tolerance)
        if front.shape != (1, 1) or isinstance(self.outlook.goal, Match):
            return least
        runs = self.outlook(self.outlook.state.made[-1])
        blur = float(runs["variance"][np.abs(runs["mean"] - front).argmin(), 0]) ** 0.5
        return max(least, min(blur, BLURRED * tolerance * (self.usual - front.item())))

    def favourite(self, rank: int) -> Array:
        """The row with the least expected loss, of those that the level of that rank has not run."""
        new = self.outlook.state.prospects(rank, self.outlook.region.space.features(self.rows["x"]))[1]
        return self.rows[np.argmax(_promise(self.rows) + new)]

    def choice(self, among: slice = slice(None)) -> list[Proposal]:
        """The best run for its cost, if any is left. A cheap run goes first if it would settle enough at that point."""
        index = int(self.values[among].argmax())
        row = self.rows[self.worths[index].argmax()]
        if index == len(self.worths) - 1:
            shares = row["settled"] * np.isfinite(row["then_works"])
            index = int(np.argmax(np.append(LOOK_FIRST * shares[:-1], 1) / self.outlook.prices))
        return [Proposal(self.outlook.ranks[index], row["x"])] if np.isfinite(row["then_works"][index]) else []

    @property
    def _scouted(self) -> Array:
        return self.rows["mean"][: None if self.outlook.region.pool is not None else SCOUTS]


def _promise(rows: Array) -> Array:
    """An order of the points by their first expected loss, with those that may not be answers last."""
    return np.where(likely(rows), -np.arcsinh(rows["mean"][:, 0]), rows["keeps"] + rows["works"] - 1e3)
