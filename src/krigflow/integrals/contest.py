"""Choosing among the samplers that have been tried."""

from dataclasses import dataclass, field
from math import log10

from krigflow.integrals.candidate import Candidate
from krigflow.integrals.journal import Journal
from krigflow.integrals.pool import Round
from krigflow.study.integrals import Integration

FREE = 3e-6  # seconds a call
KEENER = 1.5  # how much more efficient another sampler must be, to make the events


@dataclass
class Contest:
    """The latest candidate of each method."""

    settings: Integration
    journal: Journal
    candidates: dict[str, Candidate] = field(default_factory=dict)

    @property
    def cost(self) -> float:
        """Seconds a call. A measured time is rounded to a power of ten, so that it seldom sways a choice by chance."""
        if self.settings.cost is not None:
            return self.settings.cost
        return 0 if self.journal.seconds < FREE else 10 ** round(log10(self.journal.seconds))

    @property
    def method(self) -> str:
        """The one that was asked for; or else the quickest to the tolerance, or the most precise at the calls."""
        if self.settings.method in self.candidates:
            return self.settings.method
        if self.settings.goal:
            return min(self.candidates, key=lambda name: self._seconds(self.candidates[name]))
        return min(self.candidates, key=lambda name: self.candidates[name].error(self.settings.limit))

    @property
    def best(self) -> Candidate:
        return self.candidates[self.method]

    @property
    def generator(self) -> Candidate:
        best = self.best
        keenest = max(self.candidates.values(), key=lambda one: one.efficiency)
        return keenest if self.settings.method == "auto" and keenest.efficiency > KEENER * best.efficiency else best

    @property
    def needed(self) -> int:
        """The calls that the best would make in its estimate."""
        return self._calls(self.best)

    @property
    def seconds(self) -> float:
        """The time that those would take."""
        return self._seconds(self.best)

    @property
    def foretold(self) -> dict[str, float]:
        """Each one's error at those calls, over the integral of |f|."""
        calls, magnitude = self.needed, self._surest.magnitude or 1
        return {name: one.error(calls) / magnitude for name, one in self.candidates.items()}

    def _calls(self, candidate: Candidate) -> int:
        if not self.settings.goal:
            return self.settings.limit
        return candidate.calls(self.settings.goal * max(abs(self._surest.weights.mean()), self._surest.magnitude / 100))

    def _seconds(self, candidate: Candidate) -> float:
        return self._calls(candidate) * (self.cost + candidate.overhead)

    @property
    def _surest(self) -> Round:
        return min((one.trial for one in self.candidates.values()), key=lambda trial: trial.variance)
