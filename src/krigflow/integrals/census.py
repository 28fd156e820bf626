"""What a set of unweighted events adds up to."""

from dataclasses import astuple
from math import hypot, sqrt

import numpy as np

from krigflow.integrals.events import Events
from krigflow.records import record

SIGMAS = 4


@record
class Census:
    """`count` events from `calls` draws, with the sums of their weights over the ceiling: signed, absolute, squared."""

    count: int = 0
    calls: int = 0
    overweight: int = 0
    signed_sum: float = 0.0
    absolute_sum: float = 0.0
    squared_sum: float = 0.0

    @classmethod
    def of(cls, events: Events) -> "Census":
        sizes = np.abs(events.weights)
        sums = events.weights.sum(), sizes.sum(), sizes @ sizes
        return cls(len(events), events.calls, int(np.sum(sizes > 1)), *map(float, sums))

    def __add__(self, other: "Census") -> "Census":
        return Census(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    def estimate(self, ceiling: float) -> tuple[float, float]:
        """The integral as these events alone give it, and its error, which is at least that of one event."""
        spread = max(self.squared_sum - self.signed_sum**2 / self.calls, 1)
        return ceiling * self.signed_sum / self.calls, ceiling * sqrt(spread) / self.calls

    def agrees(self, ceiling: float, value: float, error: float) -> bool:
        """With an independent estimate. The error of a few events is taken at the larger of the two values."""
        own, own_error = self.estimate(ceiling)
        expected = sqrt(ceiling * max(abs(value) - abs(own), 0) / self.calls)
        return abs(own - value) <= SIGMAS * hypot(own_error, expected, error)
