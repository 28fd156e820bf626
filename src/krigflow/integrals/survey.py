"""Finding an integrand's mass: uniform scouts, then rounds that fit a mixture and look for what it lacks."""

from dataclasses import replace
from functools import partial

import numpy as np

from krigflow.integrals.integrand import Integrand
from krigflow.integrals.journal import Journal
from krigflow.integrals.lesson import Lesson
from krigflow.integrals.peaks import WIDTHS, hinted, patch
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

    def scout(self, until: int) -> None:
        while (left := until - self.journal.calls) > 0:
            self.journal.draw("scout", self.f, self.plain, min(left, 4 * self.longest), self.pool)

    def hint(self, hints: Array, until: int) -> None:
        calls = len(WIDTHS) * int(np.clip((until - self.journal.calls) / len(WIDTHS) / max(len(hints), 1), 1, 32))
        for hint in hints:
            part = self.journal.step("hint", partial(hinted, self.f, hint, self.plain.choices, calls))
            self.channels = self.channels.adding(part, 0.5 / len(hints))
            self.journal.calls += calls

    def adapt(self, until: int, *, price: float, enough: float = 0) -> None:
        """Rounds stay short while the mixture changes its form, and double once it does not.

        With `enough`, they end once it keeps its form and its relative variance is under that, or has stopped falling.
        """
        if not self._size:
            self.channels = self.journal.step("start", self._start)
        span, variance = until - self.journal.calls, np.inf
        while (left := until - self.journal.calls) > 0:
            before = self.channels
            least = min(len(before.parts) * (40 * self.dimension + 160), max(span // 12, 100))
            size = self._size = min(max(self._size, least), self.longest)
            drawn = self.journal.draw(
                "survey", self.f, before.levelled(), size if left > 1.5 * size else left, self.pool
            )
            self._notable.append(drawn[largest(np.abs(drawn.weights), 64)])
            earlier, variance = variance, drawn.variance
            stalled = variance > max(earlier / 3, 0.05 + 2 * price)
            self.channels = self.journal.step("fit", partial(self._learn, price, stalled))
            settled = len(before.parts) == len(self.channels.parts) and variance < 3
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
        """About the mass that rounding hides at the bounds. A power law's is a few times its value times the gap."""
        points = joined([one[largest(np.abs(one.values), 64)] for one in self.pool])
        return 5 * float(np.max(np.abs(points.values) * self.f.domain.blur(points.x)))

    def _lesson(self, size: int) -> Lesson:
        return Lesson.of(latest(self.adapted or self.pool, size * self.dimension), self.plain.choices)

    def _start(self, rng: np.random.Generator) -> Channels:
        """One more channel, over the best scouts, if there are enough of them."""
        scouts = joined(self.scouts)
        best = np.abs(scouts.values) * LESSON / (scouts.magnitude * scouts.calls or 1)
        kept = np.union1d(largest(best, LESSON // 8), np.flatnonzero(best > rng.random(len(best))))
        chances = np.where(np.isin(kept, largest(best, LESSON // 8)), 1, best[kept].clip(1e-300, 1))
        lesson = Lesson.of([replace(scouts[kept], log_drawn=np.log(chances))], self.plain.choices)
        if claim := lesson.claim(np.ones(len(lesson.weights))):
            return self.channels.adding(lesson.fit(claim), 0.9 if self.channels.plain else 0.5)
        return patch(self.channels, self.pool, scouts[kept], scouts.magnitude or 1, 0, 0)

    def _learn(self, price: float, splitting: bool, rng: np.random.Generator) -> Channels:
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
        return patch(channels, self.pool, joined([scouts[picked], *self._notable]), magnitude, usual, last.variance / 2)
