"""A sampler on trial, and what stored points say of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import hypot

import numpy as np

from krigflow.integrals.pool import Round, joined, largest
from krigflow.records import Array, record
from krigflow.sampling.channels import DEFENCE, Channels
from krigflow.sampling.foam import Foam
from krigflow.sampling.refined import Refined

WITNESSES = 256


@record
class Witnesses:
    """The largest `weights` that training points would have under a sampler, and the chance of drawing their like.

    A peak that the sampler has dropped is seldom drawn, so it is missing from the scatter of an estimate. It is here.
    """

    weights: Array
    chances: Array

    @classmethod
    def of(cls, log_density: Callable[[Array], Array], rounds: Sequence[Round]) -> "Witnesses":
        worst = suspects(log_density, rounds, WITNESSES)
        densities = np.exp(log_density(worst.x))
        return cls(np.abs(worst.values) / densities, densities * np.exp(-worst.log_drawn) / worst.calls)

    @classmethod
    def none(cls) -> "Witnesses":
        return cls(np.empty(0), np.empty(0))

    def __add__(self, other: "Witnesses") -> "Witnesses":
        return Witnesses(np.append(self.weights, other.weights), np.append(self.chances, other.chances))

    def unseen(self, seen: float, calls: int) -> float:
        """The error that weights above the largest `seen` add to an estimate from so many calls."""
        return float(np.hypot.reduce((self.weights * np.sqrt(self.chances / calls))[self.weights > seen], initial=0))


def suspects(log_density: Callable[[Array], Array], rounds: Sequence[Round], count: int) -> Round:
    """The stored points that would weigh most under a sampler: of all scouts, and other rounds' notable points."""
    pool = joined([one.thinned() if one.log_drawn.any() else one for one in rounds])
    pool = pool[(np.abs(pool.values) > DEFENCE * rounds[-1].magnitude) & (pool.weights != 0)]
    return pool[largest(np.abs(pool.values) * np.exp(-log_density(pool.x)), count)]


@dataclass(frozen=True)
class Candidate:
    """`trial` is a round from the frozen sampler, and `overhead` the seconds that a draw takes, roughly.

    `foretold` gives the error that so many calls would have, from the scatter alone.
    """

    sampler: Channels | Foam | Refined
    trial: Round
    witnesses: Witnesses
    overhead: float
    foretold: Callable[[int], float]
    fewest: int = 0
    unresolved: float = 0.0

    def error(self, calls: int) -> float:
        """The error that so many calls would have."""
        return hypot(self.foretold(calls), self.witnesses.unseen(self.largest, calls), self.unresolved)

    def calls(self, error: float) -> int:
        """The calls that it needs to reach an error, to within a factor of two."""
        return next((n for n in (2**k for k in range(10, 50)) if n >= self.fewest and self.error(n) <= error), 2**50)

    @cached_property
    def largest(self) -> float:
        return float(np.abs(self.trial.weights).max())

    @property
    def efficiency(self) -> float:
        return self.trial.magnitude / (self.largest or 1)

    @property
    def variance(self) -> float:
        """That of the weights over their mean squared, with those that the trial did not meet."""
        return self.trial.variance + (self.witnesses.unseen(self.largest, 1) / (self.trial.magnitude or 1)) ** 2
