"""A mixture of channels, as a map from uniform numbers to the unit cube."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from krigflow.records import Array, record
from krigflow.sampling.channel import Channel
from krigflow.sampling.points import Points

GRAINS = 1024
DEFENCE = 1 / 64
LEAST = 1 / 256


@record
class Channels:
    """q = sum_c shares_c q_c. Part 0 is uniform, which bounds every weight by |f| / shares_0."""

    parts: tuple[Channel, ...]
    shares: Array

    @classmethod
    def uniform(cls, dimension: int, choices: tuple[int, ...]) -> "Channels":
        return cls((Channel.uniform(dimension, choices),), np.ones(1))

    @property
    def choices(self) -> tuple[int, ...]:
        return self.parts[0].choices

    @property
    def plain(self) -> bool:
        return len(self.parts) == 1

    @property
    def width(self) -> int:
        """The uniform numbers that a draw takes. Unless it is plain, the first picks the channel."""
        return self.parts[0].dimension + (not self.plain)

    @cached_property
    def edges(self) -> Array:
        return np.concatenate([[0], self.shares.cumsum()[:-1], [1]])

    def frozen(self) -> "Channels":
        """With no channel starved, and shares in whole grains, of which each gets an exact number of Sobol points."""
        if self.plain:
            return self
        floors = np.where(np.arange(len(self.parts)), LEAST, DEFENCE)
        shares = floors + (1 - floors.sum()) * _normal(np.maximum(self.shares - floors, 1e-9))
        return replace(self, shares=np.diff(np.round(GRAINS * shares.cumsum()), prepend=0) / GRAINS)

    def levelled(self) -> "Channels":
        """With enough draws from each channel to learn it from, however little it holds."""
        return replace(
            self, shares=_normal(self.shares + np.where(np.arange(len(self.parts)), 1, 0.2) / len(self.parts))
        )

    def resembles(self, other: "Channels") -> bool:
        """Whether they have as many channels, and none is much wider or narrower on any axis."""
        own, others = (np.log([part.grid.widths for part in one.parts]) for one in (self, other))
        return own.shape == others.shape and bool(np.all(np.abs(own - others) < 0.4))

    def adding(self, part: Channel, share: float) -> "Channels":
        return Channels((*self.parts, part), np.append(self.shares * (1 - share), share))

    def push(self, uniform: Array) -> tuple[Array, Array]:
        """Carry uniform points (n, width) to draws (n, d), with their log density (n,)."""
        if self.plain:
            return uniform, np.zeros(len(uniform))
        points, log_density = self.place(self.pick(uniform[:, 0]), uniform[:, 1:].T)
        return points.cube(self.choices), log_density

    def place(self, picks: Array, uniform: Array) -> tuple[Points, Array]:
        """Draws from the channels picked, for uniform rows (d, n), and the mixture's log density (n,) at them."""
        order, ends = (
            np.argsort(picks.astype(np.uint8), kind="stable"),
            np.bincount(picks, None, len(self.parts)).cumsum(),
        )
        drawn = [
            part.push(uniform.take(own, axis=1))
            for part, own in zip(self.parts, np.split(order, ends[:-1]), strict=True)
        ]
        points, ranks = Points.join([own for own, _ in drawn]), np.arange(len(picks))
        terms = np.zeros((len(self.parts), len(picks)))
        for index, (part, (own, log_density)) in enumerate(zip(self.parts[1:], drawn[1:], strict=True), 1):
            start, others = ends[index - 1], np.delete(ranks, slice(ends[index - 1], ends[index]))
            terms[index, start : start + len(own)], terms[index, others] = log_density, part.log_density(points[others])
        outside = np.isposinf(terms).any(axis=0)
        terms[:, outside] = 0
        back = np.empty_like(order)
        back[order] = ranks
        return points[back], np.where(outside, np.inf, total(terms + np.log(self.shares)[:, None]))[back]

    def log_density(self, x: Array) -> Array:
        return np.zeros(len(x)) if self.plain else total(self.log_terms(Points.of(x, self.choices)))

    def log_terms(self, points: Points) -> Array:
        """log(shares_c q_c): (parts, n)."""
        return np.log(self.shares)[:, None] + [np.zeros(len(points)), *(p.log_density(points) for p in self.parts[1:])]

    def pick(self, uniform: Array) -> Array:
        return self.edges[1:-1].searchsorted(uniform, "right")


def total(log_terms: Array) -> Array:
    """The log of the sum over the first axis."""
    largest = log_terms.max(axis=0)
    return largest + np.log(np.exp(np.maximum(log_terms - largest, -60)).sum(axis=0))


def _normal(shares: Array) -> Array:
    return shares / shares.sum()
