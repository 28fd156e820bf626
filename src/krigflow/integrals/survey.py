"""Finding an integrand's mass: uniform scouts, then rounds that fit a mixture and look for what it lacks."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import entr

from krigflow.integrals.integrand import Integrand
from krigflow.integrals.journal import Journal
from krigflow.integrals.lesson import Lesson
from krigflow.integrals.peaks import Patched, cost, patch, probe
from krigflow.integrals.pool import MOST_NUMBERS, Round, joined, largest, latest
from krigflow.integrals.structure import MOST, restructure
from krigflow.records import Array
from krigflow.sampling.channels import Channels

LESSON = 2**13  # points, unless one round has more
SUSPECTS = 2**13
UNUSUAL = 3
KEPT = 1 / 4


class Survey:
    """`pool` has every round on the cube, and `channels` the latest mixture."""

    def __init__(self, f: Integrand, journal: Journal) -> None:
        self.f, self.journal, self.dimension = f, journal, f.domain.dimension
        self.plain = self.channels = Channels.uniform(self.dimension, f.domain.choices)
        self.longest = min(2**18, MOST_NUMBERS // 4 // self.dimension)
        self.pool: list[Round] = []
        self._notable: list[Round] = []
        self._size = 0

    @property
    def scouts(self) -> list[Round]:
        return [one for one in self.pool if not one.log_drawn.any()]

    @property
    def adapted(self) -> list[Round]:
        return [one for one in self.pool if one.log_drawn.any()]

    @property
    def found(self) -> bool:
        return not self.channels.plain or any(one.magnitude for one in self.pool)

    @property
    def hits(self) -> int:
        """The scouts at which the integrand was not zero."""
        return sum(int(np.count_nonzero(one.values)) for one in self.scouts)

    def scout(self, until: int) -> None:
        while (left := until - self.journal.calls) > 0:
            self.journal.draw("scout", self.f, self.plain, min(left, 4 * self.longest), self.pool)

    def hint(self, hints: Array, until: int) -> None:
        count = int(np.clip((until - self.journal.calls) / max(cost(self.plain, len(hints)), 1), 2, 24))
        steps, choices = np.geomspace(1e-10, 2, count), self.plain.choices

        def add(hint: Array, _: np.random.Generator) -> Patched:
            part = probe(self.f, hint, choices, steps)
            return Patched(self.channels.adding(part, 0.5 / len(hints)), cost(self.plain, count))

        for hint in hints:
            self._take("hint", partial(add, hint))

    def adapt(self, until: int, *, price: float, enough: float = 0) -> None:
        """Rounds stay short while the mixture changes its form, and double once it does not.

        With `enough`, they end once it keeps its form and its relative variance is under that, or has stopped falling.
        """
        if not self._size:
            self._take("start", partial(self._start, (until - self.journal.calls) // 2))
        span, variance = until - self.journal.calls, np.inf
        short = max(span // 12, 100, min(span // 5, 30 * self.dimension))
        while (left := until - self.journal.calls) > 0:
            before = self.channels
            least = min(len(before.parts) * (40 * self.dimension + 160), short)
            size = self._size = min(max(self._size, least), self.longest)
            drawn = self.journal.draw(
                "survey", self.f, before.levelled(), size if left > 1.5 * size else left, self.pool
            )
            self._notable.append(drawn[largest(np.abs(drawn.weights), 64)])
            earlier, variance = variance, drawn.variance
            stalled = variance > max(earlier / 3, 0.05 + 2 * price)
            self._take("fit", partial(self._learn, price, stalled, (until - self.journal.calls) // 4))
            settled = self.channels.resembles(before) and variance < 3
            self._size = int(min(size * (2 if settled else 1.25), max(size, span / 4)))
            stuck = len(before.parts) > MOST or (settled and variance > 0.8 * earlier and size >= 2 * LESSON)
            if (settled and variance < enough) or (enough and stuck):
                break

    def gridded(self) -> Channels:
        """One grid along the axes, over all the mass. It would lose small peaks, so the channels keep a share."""

        def fit(_: np.random.Generator) -> Channels:
            lesson = self._lesson(16 * LESSON)
            claim = lesson.claim(np.ones(len(lesson.weights)))
            if not claim:
                return self.channels.frozen()
            return self.channels.levelled().adding(lesson.fit(claim, shearing=False), 1 - KEPT).frozen()

        return self.journal.step("grid", fit)

    def blurred(self) -> float:
        """About the mass that rounding hides at the bounds. A power law's is some times its value times the gap."""
        points = joined([one[largest(np.abs(one.values), 64)] for one in self.pool])
        return float(np.max(np.abs(points.values) * entr(self.f.domain.blur(points.x)))) / 6

    def _take(self, kind: str, step: Callable[[np.random.Generator], Patched]) -> None:
        patched = self.journal.step(kind, step)
        self.channels = patched.channels
        self.journal.calls += patched.calls

    def _lesson(self, size: int) -> Lesson:
        return Lesson.of(latest(self.adapted or self.pool, size * self.dimension), self.plain.choices)

    def _start(self, allowed: int, rng: np.random.Generator) -> Patched:
        """One more channel, over the best scouts, if there are enough of them."""
        scouts = joined(self.scouts)
        best = np.abs(scouts.values) * LESSON / (scouts.magnitude * scouts.calls or 1)
        top = largest(best, LESSON // 8)
        kept = np.union1d(top, np.flatnonzero(best > rng.random(len(best))))
        chances = np.where(np.isin(kept, top), 1, best[kept].clip(1e-300, 1))
        lesson = Lesson.of([replace(scouts[kept], log_drawn=np.log(chances))], self.plain.choices)
        if claim := lesson.claim(np.ones(len(lesson.weights))):
            return Patched(self.channels.adding(lesson.fit(claim), 0.9 if self.channels.plain else 0.5), 0)
        return patch(self.f, self.channels, self._scaled(scouts[kept], scouts.magnitude or 1), 0, 0, allowed)

    def _learn(self, price: float, splitting: bool, allowed: int, rng: np.random.Generator) -> Patched:
        lesson = self._lesson(LESSON)
        channels, claims, overlaps = lesson.refit(self.channels)
        if len(claims) > 1 and len(lesson.weights) <= 2 * LESSON:
            channels, claims, overlaps = lesson.refit(channels)
        if claims:
            channels = restructure(lesson, channels, claims, overlaps, price, splitting, rng)
        last, scouts = self.pool[-1], joined(self.scouts)
        magnitude = lesson.unit * sum(claim.mass for claim in claims) / (1 - channels.shares[0]) if claims else 0
        magnitude = magnitude or max(one.magnitude for one in self.pool) or 1
        usual = UNUSUAL * max(1, np.quantile(np.abs(last.weights), 0.99) / magnitude) * bool(claims)
        picked = rng.random(len(scouts.x)) < max(2 * SUSPECTS, last.calls) / len(scouts.x)
        picked[largest(np.abs(scouts.values), SUSPECTS)] = True
        suspects = self._scaled(joined([scouts[picked], *self._notable]), magnitude)
        return patch(self.f, channels, suspects, usual, last.variance / 5, allowed)

    def _scaled(self, points: Round, magnitude: float) -> Round:
        """In units of the integral, as a part of all the calls so far."""
        return replace(points, values=points.values / magnitude, calls=self.journal.calls)
