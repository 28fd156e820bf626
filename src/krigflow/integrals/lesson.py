"""Recent rounds, as weighted points from which channels are fitted by expectation and maximisation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from krigflow.integrals.pool import Round, joined
from krigflow.records import Array
from krigflow.sampling.channel import Channel
from krigflow.sampling.channels import DEFENCE, Channels, total
from krigflow.sampling.points import Points

FEWEST = 8  # points, to fit a channel
SUBMERGED = 0.15


@dataclass(frozen=True)
class Claim:
    """A channel's part of a lesson: weights (n,) that sum to 1, its `mass`, and whether it still `climbs` its peak."""

    weights: Array
    mass: float
    climbs: bool


@dataclass(frozen=True)
class Lesson:
    """Points at which the integrand is not zero, their weights |f| / (q unit), and the round that each is from."""

    points: Points
    weights: Array
    rounds: Array
    calls: Array
    unit: float
    choices: tuple[int, ...]

    @classmethod
    def of(cls, rounds: Sequence[Round], choices: tuple[int, ...]) -> "Lesson":
        pool = joined(rounds)
        unit, live = float(np.abs(pool.weights).max()) or 1.0, pool.weights != 0
        indices = np.repeat(np.arange(len(rounds)), [len(one.x) for one in rounds])
        weights = np.maximum(np.abs(pool.weights[live]) / unit, 1e-100)
        calls = np.array([one.calls for one in rounds])
        return cls(Points.of(pool.x[live], choices), weights, indices[live], calls, unit, choices)

    @property
    def wanted(self) -> int:
        """The effective number of points below which a fit would be too noisy."""
        return 10 * (len(self.points.x) + len(self.choices)) + 40

    def claim(self, responsibility: Array) -> Claim | None:
        """Each round counts by the effective number of points that it gives the channel.

        If that is too few, the largest weights are cut level, so the channel climbs toward its peak by steps.
        """
        weights = responsibility * self.weights
        counts, sums, squares = (
            np.bincount(self.rounds, p, len(self.calls)) for p in (responsibility, weights, weights**2)
        )
        if counts.sum() < FEWEST:
            return None
        sizes = np.minimum(sums**2 / squares.clip(1e-300), counts)
        if climbs := sizes.sum() < (wanted := int(np.clip(counts.sum() / 3, FEWEST, self.wanted))):
            weights = np.minimum(weights, np.partition(weights, -wanted)[-wanted])
        else:
            weights *= (sizes / sums.clip(1e-300))[self.rounds]
        return Claim(weights / weights.sum(), sizes @ (sums / self.calls) / sizes.sum(), bool(climbs))

    def fit(self, claim: Claim, *, shearing: bool = True) -> Channel:
        kept = np.flatnonzero(claim.weights > 1e-3 / len(claim.weights) ** 1.25)
        return Channel.fit(self.points[kept], claim.weights[kept], self.choices, shearing=shearing)

    def responsibilities(self, channels: Channels) -> Array:
        terms = channels.log_terms(self.points)
        return np.exp(np.maximum(terms - total(terms), -100))

    def refit(self, channels: Channels) -> tuple[Channels, list[Claim], Array]:
        """One step. It drops channels that have no points, or that add little to the others wherever they draw.

        With the new channels come their claims, and the share of each claim that falls to each of them: (parts, parts).
        """
        shares = self.responsibilities(channels)
        claims = {index: claim for index in range(1, len(shares)) if (claim := self.claim(shares[index]))}
        small = 0.05 * sum(claim.mass for claim in claims.values())
        claims = {i: c for i, c in claims.items() if c.mass > small or c.weights @ shares[i] > SUBMERGED}
        if not claims:
            return Channels(channels.parts[:1], np.ones(1)), [], np.empty((0, 0))
        level = self.claim(np.ones(len(self.weights)))
        plain = float(np.clip(level.weights @ shares[0] if level and not level.climbs else 0, DEFENCE, 1 - DEFENCE))
        masses = np.array([claim.mass for claim in claims.values()]) + 1e-200
        parts = (channels.parts[0], *map(self.fit, claims.values()))
        overlaps = np.array([shares[list(claims)] @ claim.weights for claim in claims.values()])
        new = replace(channels, parts=parts, shares=np.append(plain, (1 - plain) * masses / masses.sum()))
        return new, list(claims.values()), overlaps
