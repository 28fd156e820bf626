"""One level of the recursion: an average of Gaussian processes over the inputs and the level below."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Optional

import numpy as np

from krigflow.fidelity.warps import Warp
from krigflow.gp.exact import Process
from krigflow.gp.kernel import Kernel
from krigflow.gp.likelihood import Likelihood
from krigflow.gp.pairs import Pairs, Points
from krigflow.records import Array, record

BLOCK = 2**17  # kernel entries worked on at once, to stay in the cache


class Moments(NamedTuple):
    """A level at m points: mean, variance without noise and the noise's variance (m,); covariance with k anchors."""

    mean: Array
    variance: Array
    noise: Array
    covariance: Array

    @classmethod
    def nothing(cls, points: int, anchors: int) -> "Moments":
        """What lies below the lowest level."""
        return cls(np.zeros(points), np.zeros(points), np.zeros(points), np.broadcast_to(0.0, (points, anchors)))


Predictor = Callable[[Array], Moments]


class Below(NamedTuple):
    """The level below, at some inputs and on a member's own scale. `slope` brings its covariances to that scale."""

    points: Points
    slope: Array | None

    def paired(self, other: "Below", covariance: Array) -> Pairs:
        if self.slope is None:
            return Pairs(self.points, other.points)
        return Pairs(self.points, other.points, self.slope[:, None] * covariance * other.slope)


@record
class Member:
    """One way to model a level, and s weighted hyperparameter vectors for it. A level's weights sum to one."""

    link: str
    kernel: Kernel
    warp: Warp
    lower_warp: Warp | None
    theta: Array
    weights: Array


@record
class Level:
    """Runs y (n,) at x (n, d) with known noise variances (n,), the level below, and the members that model them.

    `rank` is the level's place in the study, from 0. A column of x that is NaN is an input that the level lacks.
    """

    rank: int
    x: Array
    y: Array
    noise: Array
    lower: Optional["Level"]
    members: tuple[Member, ...] = ()

    @cached_property
    def used(self) -> Array:
        return np.logical_not(np.isnan(self.x).all(axis=0))

    @cached_property
    def lengths(self) -> Array:
        """Each input's mean log length scale at the lowest level; 0 for one that it lacks."""
        if self.lower:
            return self.lower.lengths
        lengths = np.zeros(len(self.used))
        lengths[self.used] = sum(m.weights @ m.theta[:, m.kernel.slots[0].lengths] for m in self.members)
        return lengths

    @cached_property
    def below(self) -> Moments:
        """The level below at this level's runs, with its covariance among them."""
        return lower_moments(self.lower, self.x)

    @cached_property
    def processes(self) -> list[Process]:
        return [Process(self.likelihood(m.kernel, m.warp, m.lower_warp), m.theta) for m in self.members]

    @cached_property
    def weights(self) -> Array:
        return np.concatenate([member.weights for member in self.members])

    @cached_property
    def predict(self) -> Predictor:
        """Moments at any points (m, d)."""
        return self.against(self.x[:0])

    def with_members(self, members: tuple[Member, ...]) -> "Level":
        level = replace(self, members=members)
        vars(level)["below"] = self.below  # the members do not change it, and it is dear
        return level

    def at_rank(self, rank: int) -> Optional["Level"]:
        """The highest level of the chain that is not above the given one."""
        return self if self.rank <= rank else self.lower.at_rank(rank) if self.lower else None

    def believing(self, rank: int, x: Array) -> "Level":
        """The chain as it would be if runs at x (m, d), at the level of that rank, came out as it expects."""
        if rank != self.rank:
            return replace(self, lower=self.lower.believing(rank, x)) if self.lower and rank < self.rank else self
        x = np.where(self.used, x, np.nan)
        y, noise = self.predict(x).mean, np.full(len(x), np.median(self.noise))
        return replace(self, x=np.vstack([self.x, x]), y=np.append(self.y, y), noise=np.append(self.noise, noise))

    def likelihood(self, kernel: Kernel, warp: Warp, lower_warp: Warp | None) -> Likelihood:
        below = self._seen(self.x, self.below, lower_warp)
        z, slope = warp.forward(self.y)
        return Likelihood(kernel, below.paired(below, self.below.covariance), z, self.noise * slope**2)

    def against(self, anchors: Array) -> Predictor:
        """A function from points to their moments, with their covariance with the anchors (k, d).

        The level below is asked once, about the anchors and this level's runs together, so cost adds with depth.
        """
        n, k = len(self.x), len(anchors)
        linked = self.lower is not None and any(member.lower_warp for member in self.members)
        lower = self.lower.against(np.vstack([self.x, anchors])) if self.lower and linked else None

        def each_member(x: Array) -> tuple[Moments, list[_Draws]]:
            moments = lower(x) if lower else Moments.nothing(len(x), n + k)
            return moments, [self._draws(index, x, moments) for index in range(len(self.members))]

        fixed = each_member(anchors)[1] if k else []
        anchor_offsets = _offsets(self.weights, fixed)[1] if k else np.empty((len(self.weights), 0))

        def block(x: Array) -> Moments:
            moments, draws = each_member(x)
            mean, offsets = _offsets(self.weights, draws)
            variance = self.weights @ (np.vstack([d.variance for d in draws]) + offsets**2)
            covariance = (offsets.T * self.weights) @ anchor_offsets
            for member, a, b in zip(self.members, draws, fixed, strict=False):
                within = member.kernel.matrix(member.theta, a.below.paired(b.below, moments.covariance[:, n:]))
                within -= a.v @ b.v.swapaxes(1, 2)
                covariance += np.einsum("sm,smk,sk->mk", member.weights[:, None] * a.slope, within, b.slope)
            noise = self.weights @ np.vstack([d.noise for d in draws])
            return Moments(mean, variance, noise, covariance)

        rows = max(256, BLOCK // ((n + k) * max(len(member.theta) for member in self.members)))

        def predictor(x: Array) -> Moments:
            blocks = [block(x[start : start + rows]) for start in range(0, max(len(x), 1), rows)]
            return Moments(*map(np.concatenate, zip(*blocks, strict=True)))

        return predictor

    def leave_one_out(self) -> tuple[Array, Array]:
        """The mean and variance of each run given the level's other runs, at the fitted hyperparameters."""
        means, variances = [], []
        for member, process in zip(self.members, self.processes, strict=True):
            z, variance = process.leave_one_out()
            mean, slope = member.warp.inverse(z)
            means.append(mean)
            variances.append(variance * slope**2)
        mean = self.weights @ np.vstack(means)
        return mean, self.weights @ (np.vstack(variances) + (np.vstack(means) - mean) ** 2)

    @cached_property
    def _runs(self) -> list[Below]:
        return [self._seen(self.x, self.below, member.lower_warp) for member in self.members]

    def _seen(self, x: Array, moments: Moments, warp: Warp | None) -> Below:
        if warp is None:
            return Below(Points.certain(x[:, self.used]), None)
        mean, slope = warp.forward(moments.mean)
        return Below(Points(x[:, self.used], mean, moments.variance * slope**2), slope)

    def _draws(self, index: int, x: Array, moments: Moments) -> "_Draws":
        member, process = self.members[index], self.processes[index]
        below, runs = self._seen(x, moments, member.lower_warp), self._runs[index]
        z, variance, v = process.predict(below.paired(runs, moments.covariance[:, : len(self.x)]))
        mean, slope = member.warp.inverse(z)
        return _Draws(mean, variance * slope**2, np.exp(member.theta[:, :1]) * slope**2, slope, v, below)


class _Draws(NamedTuple):
    """A member at m points, under each of its s hyperparameter vectors, in the output's units."""

    mean: Array
    variance: Array
    noise: Array
    slope: Array
    v: Array
    below: Below


def _offsets(weights: Array, draws: list[_Draws]) -> tuple[Array, Array]:
    means = np.vstack([d.mean for d in draws])
    mean = weights @ means
    return mean, means - mean


def lower_moments(lower: Level | None, x: Array) -> Moments:
    """A level's moments at x, with round-off taken out of their covariance so that it is positive semi-definite."""
    if lower is None:
        return Moments.nothing(len(x), len(x))
    moments = lower.against(x)(x)
    values, vectors = np.linalg.eigh(moments.covariance)
    covariance = (vectors * values.clip(0)) @ vectors.T
    return moments._replace(variance=covariance.diagonal(), covariance=covariance)
