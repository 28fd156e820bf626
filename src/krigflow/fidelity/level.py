"""One level of the recursion: an average of Gaussian processes over the inputs and the level below."""

from dataclasses import field, replace
from functools import cached_property
from typing import Optional

import numpy as np

from krigflow.fidelity.member import Draws, Member, Seen, View
from krigflow.fidelity.moments import Moments, Predictor
from krigflow.fidelity.warps import Warp
from krigflow.gp.exact import Process
from krigflow.gp.kernel import Kernel
from krigflow.gp.likelihood import Likelihood
from krigflow.gp.markov import Mixing
from krigflow.records import Array, record

BLOCK = 2**17  # kernel entries worked on at once, to stay in the cache
NUDGE = 1e-3  # of the level below, on its standard scale


@record
class Level:
    """Runs y (n,) at x (n, d) with known noise variances (n,), the level below, and the members that model them.

    `rank` is the level's place in the study, from 0. A column of x that is NaN is an input that the level lacks.
    `evidence` is the best log evidence of each link that was tried, and `mixing` is there if Markov chains were run.
    `outliers` are the runs that were set aside.
    """

    rank: int
    x: Array
    y: Array
    noise: Array
    lower: Optional["Level"]
    members: tuple[Member, ...] = ()
    evidence: dict[str, float] = field(default_factory=dict)
    mixing: Mixing | None = None
    outliers: tuple[int, ...] = ()

    @cached_property
    def used(self) -> Array:
        return np.logical_not(np.isnan(self.x).all(axis=0))

    @cached_property
    def lengths(self) -> Array:
        """Each input's mean log length scale at the lowest level; 0 for one that it lacks."""
        if self.lower:
            return self.lower.lengths
        lengths, count = np.zeros(len(self.used)), self.used.sum()
        lengths[self.used] = sum(m.weights @ m.theta[:, m.kernel.slots[0].lengths][:, :count] for m in self.members)
        return lengths

    @cached_property
    def below(self) -> Moments:
        """The level below at this level's runs, with round-off taken out of its covariance among them."""
        if self.lower is None:
            return Moments.nothing(len(self.x), len(self.x))
        moments = self.lower.against(self.x)(self.x)
        values, vectors = np.linalg.eigh(moments.covariance)
        covariance = (vectors * values.clip(0)) @ vectors.T
        return moments._replace(variance=covariance.diagonal(), covariance=covariance)

    @cached_property
    def processes(self) -> list[Process]:
        return [Process(self.likelihood(m.view, m.kernel, m.warp), m.theta) for m in self.members]

    @cached_property
    def seen(self) -> list[Seen]:
        """The runs, as each member sees them."""
        return [member.view(self.x, self.below) for member in self.members]

    @cached_property
    def weights(self) -> Array:
        return np.concatenate([member.weights for member in self.members])

    @cached_property
    def centring(self) -> Array:
        return np.concatenate([member.centring for member in self.members])

    @cached_property
    def predict(self) -> Predictor:
        """Moments at any points (m, d)."""
        return self.against(self.x[:0])

    @cached_property
    def foresee(self) -> Predictor:
        """The same, with what a run at each level would tell."""
        return self.against(self.x[:0], telling=True)

    @cached_property
    def slopes_at_runs(self) -> list[Array]:
        """Each member's derivative (s, n) in the level below."""
        return [self.slopes(index, seen, self.below) for index, seen in enumerate(self.seen)]

    def with_members(self, members: tuple[Member, ...], evidence: dict[str, float], mixing: Mixing | None) -> "Level":
        level = replace(self, members=members, evidence=evidence, mixing=mixing)
        vars(level)["below"] = self.below  # the members do not change it, and it is dear
        return level

    def only(self, rows: Array) -> "Level":
        return replace(self, x=self.x[rows], y=self.y[rows], noise=self.noise[rows])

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

    def likelihood(self, view: View, kernel: Kernel, warp: Warp) -> Likelihood:
        seen, (z, slope) = view(self.x, self.below), warp.forward(self.y)
        return Likelihood(kernel, seen.paired(seen, self.below.covariance), z, self.noise * slope**2)

    def beneath(self, anchors: Array, telling: bool = False) -> Predictor:
        """The level below, with its covariance with this level's runs and then the anchors."""
        if self.lower:
            return self.lower.against(np.vstack([self.x, anchors]), telling)
        return lambda x: Moments.nothing(len(x), len(self.x) + len(anchors))

    def draws(self, x: Array, below: Moments) -> list[Draws]:
        """Each member at some points, given what `beneath` says of them."""
        found = []
        for member, process, runs in zip(self.members, self.processes, self.seen, strict=True):
            seen = member.view(x, below)
            z, variance, v = process.predict(seen.paired(runs, below.covariance[:, : len(self.x)]))
            mean, slope = member.warp.from_standard(z, variance)
            found.append(Draws(mean, variance * slope**2, np.exp(member.theta[:, :1]) * slope**2, slope, v, seen))
        return found

    def slopes(self, index: int, seen: Seen, below: Moments) -> Array:
        """The derivative (s, m) of a member's process in the level below, at points that it has seen."""
        process, points = self.processes[index], seen.points
        if seen.slope is None:
            return np.zeros((len(process.theta), len(points.x)))
        nudged = (seen._replace(points=points._replace(mean=points.mean + step)) for step in (NUDGE, -NUDGE))
        up, down = (process.mean(one.paired(self.seen[index], below.covariance[:, : len(self.x)])) for one in nudged)
        return (up - down) / (2 * NUDGE) * seen.slope

    def against(self, anchors: Array, telling: bool = False) -> Predictor:
        """A function from points to their moments, with their covariance with the anchors (k, d).

        The level below is asked once, about the anchors and this level's runs together, so cost adds with depth.
        """
        n, k, beneath = len(self.x), len(anchors), self.beneath(anchors, telling)
        fixed = self.draws(anchors, beneath_anchors := beneath(anchors)) if k else []
        anchor_offsets = self._centred([d.mean for d in fixed])[1] if k else np.empty((len(self.weights), 0))

        def block(x: Array) -> Moments:
            known = k and x is anchors
            below = beneath_anchors if known else beneath(x)
            draws = fixed if known else self.draws(x, below)
            mean, offsets = self._centred([d.mean for d in draws])
            variance = self.weights @ (np.vstack([d.variance for d in draws]) + offsets**2)
            covariance = (offsets.T * self.weights) @ anchor_offsets
            for member, a, b in zip(self.members, draws, fixed, strict=False):
                within = member.kernel.matrix(member.theta, a.seen.paired(b.seen, below.covariance[:, n:]))
                within -= a.v @ b.v.swapaxes(1, 2)
                covariance += np.einsum("sm,smk,sk->mk", member.weights[:, None] * a.slope, within, b.slope)
            noise = self.weights @ np.vstack([d.noise for d in draws])
            intercept, slope, scale = self._regression
            told = self._told(draws, below, variance, noise) if telling else below.told
            return Moments(mean, variance, noise, (below.mean - intercept - slope * mean) / scale, covariance, told)

        rows = max(256, BLOCK // ((n + k) * max(len(member.theta) for member in self.members)))

        def predictor(x: Array) -> Moments:
            if len(x) <= rows:
                return block(x)
            blocks = [block(x[start : start + rows]) for start in range(0, len(x), rows)]
            return Moments(*map(np.concatenate, zip(*blocks, strict=True)))

        return predictor

    def leave_one_out(self) -> tuple[Array, Array]:
        """The mean and variance of each run given the level's other runs, at the fitted hyperparameters."""
        means, variances = [], []
        for member, process in zip(self.members, self.processes, strict=True):
            z, variance = process.leave_one_out()
            mean, slope = member.warp.from_standard(z, variance)
            means.append(mean)
            variances.append(variance * slope**2)
        mean, offsets = self._centred(means)
        return mean, self.weights @ (np.vstack(variances) + offsets**2)

    def _told(self, draws: list[Draws], below: Moments, variance: Array, noise: Array) -> Array:
        """Squared correlations multiply down the chain. That with the level below is as `between` has it."""
        shared = np.zeros(len(variance))
        for index, (member, one) in enumerate(zip(self.members, draws, strict=True)):
            if one.seen.slope is not None:
                pins = self.processes[index].solve(one.v) * self.slopes_at_runs[index][:, None]
                pinned = (pins * below.covariance[:, : len(self.x)]).sum(axis=2)
                shared += member.weights @ (one.slope * (self.slopes(index, one.seen, below) * below.variance - pinned))
        kinship = (shared / np.sqrt(variance * below.variance + 1e-300)).clip(-1, 1) ** 2
        skipped = np.zeros((len(variance), self.rank - below.told.shape[1]))
        own = variance / (variance + noise + np.median(self.noise) + 1e-300)
        return np.column_stack([below.told * kinship[:, None], skipped, own])

    @cached_property
    def _regression(self) -> tuple[float, float, float]:
        """The line through the level below against this one, at its runs; and the scale of a step."""
        g, y = self.below.mean, self.y
        slope = float((g - g.mean()) @ (y - y.mean()) / (len(y) * y.var())) if y.var() else 0.0
        return float(g.mean() - slope * y.mean()), slope, float(g.std()) or 1.0

    def _centred(self, means: list[Array]) -> tuple[Array, Array]:
        stacked = np.vstack(means)
        mean = self.centring @ stacked
        return mean, stacked - mean
