"""Points at which a run may be worth most, and the choice among them."""

from dataclasses import dataclass

import numpy as np

from krigflow.records import Array
from krigflow.search.acquisitions import ACQUISITIONS, gain
from krigflow.search.candidates import evolve, scouts
from krigflow.search.outlook import Outlook, likely
from krigflow.search.state import Proposal

SCOUTS = 768
STARTS = 8  # of each level's best runs, from which the search for a point starts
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

    @property
    def hope(self) -> float:
        """The greatest expected improvement of a run at the last level."""
        return float(np.exp(gain(self.outlook, self.rows, -1, self.outlook.held).max()))

    @property
    def usual(self) -> float:
        """The median loss over the region."""
        return float(np.median(self.rows["mean"][: None if self.outlook.region.pool is not None else SCOUTS]))

    def favourite(self, rank: int) -> Array:
        """The row with the least expected loss, of those that the level of that rank has not run."""
        new = self.outlook.state.prospects(rank, self.outlook.region.space.features(self.rows["x"]))[1]
        return self.rows[np.argmax(_promise(self.rows) + new)]

    def choice(self, among: slice = slice(None)) -> list[Proposal]:
        """The best run for its cost, if any is left. A cheap run goes first if it would settle enough at that point."""
        index = int(self.values[among].argmax())
        row = self.rows[self.worths[index].argmax()]
        if index == len(self.worths) - 1:
            shares = (row["then_variance"] / (row["variance"] + 1e-300)).mean(axis=1) * np.isfinite(row["then_works"])
            index = int(np.argmax(np.append(LOOK_FIRST * shares[:-1], 1) / self.outlook.prices))
        return [Proposal(self.outlook.ranks[index], row["x"])] if np.isfinite(row["then_works"][index]) else []


def _promise(rows: Array) -> Array:
    """An order of the points by their first expected loss, with those that may not be answers last."""
    return np.where(likely(rows), -np.arcsinh(rows["mean"][:, 0]), rows["keeps"] + rows["works"] - 1e3)
