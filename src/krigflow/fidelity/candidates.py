"""One way to model a level, with its hyperparameters fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from krigflow.fidelity.level import Level
from krigflow.fidelity.links import kernel_for, prior_for
from krigflow.fidelity.member import Member, View
from krigflow.fidelity.warps import Warp, saturates
from krigflow.gp.deep import Hidden
from krigflow.gp.hyperparameters import Mode, Prior, find_mode
from krigflow.gp.likelihood import Likelihood, Pooled
from krigflow.gp.variational import Narrowing, narrow
from krigflow.records import Array

SCOUTED = 300  # over the number of runs: how many draws from the prior are tried as starts
# Newton's steps shrink a log variance quickly and grow it slowly.
NOISY_START, QUIET_START, QUIETEST = -9.0, -14.0, -20.0
TRUST = {"offset": 6.0, "none": 3.0}  # the log odds that a search gives these links over the others
CROWDED, COINCIDENT = 1.5, 0.1


class Choice(NamedTuple):
    link: str
    profile: str
    warp: str = "none"
    warped: bool = False
    factored: bool = False
    hidden: tuple[Hidden, ...] = ()
    narrowing: Narrowing | None = None


class Candidate(NamedTuple):
    """A member at the mode for each level that shares the hyperparameters."""

    members: list[Member]
    likelihood: Likelihood | Pooled
    prior: Prior
    mode: Mode
    evidence: float


@dataclass(frozen=True)
class Trial:
    """Levels that have only their runs, at the same inputs, and are to share their hyperparameters."""

    bares: Sequence[Level]
    noise: str
    rng: np.random.Generator
    trusting: bool = False

    def part(self, count: int) -> "Trial":
        """The same on that many of the runs."""
        rows = self.rng.permutation(len(self.bares[0].y))[:count]
        return replace(self, bares=[bare.only(rows) for bare in self.bares])

    def attempt(self, choice: Choice, near: Candidate | None = None) -> Candidate:
        """Fit a choice, from the mode of a similar one if there is one."""
        members = [_member(bare, choice) for bare in self.bares]
        parts = [bare.likelihood(m.view, m.kernel, m.warp) for bare, m in zip(self.bares, members, strict=True)]
        likelihood, first = Pooled(parts) if len(parts) > 1 else parts[0], self.bares[0]
        lengths = first.lower.lengths[first.used] if first.lower else None
        prior = prior_for(choice.link, likelihood.kernel, self.noise, lengths, self.trusting)
        start = _carried(near, likelihood, prior) if near else prior.mean.copy()
        if self.noise == "auto":
            rougher = near and near.likelihood.kernel.terms[0].profile != choice.profile
            start[0] = QUIET_START if rougher else max(start[0], QUIETEST) if near else NOISY_START
        mode = find_mode(likelihood, prior, start if near else self._scouted(likelihood, prior, start))
        stretch = sum(np.log(m.warp.forward(bare.y)[1]).sum() for bare, m in zip(self.bares, members, strict=True))
        share = 1 - 1 / likelihood.runs  # one run is spent on the constant
        odds = TRUST.get(choice.link, 0) * self.trusting
        return Candidate(members, likelihood, prior, mode, float(mode.evidence + share * stretch + odds))

    def narrowed(self, choice: Choice, near: Candidate) -> dict[Choice, Candidate]:
        """The choice trained variationally on the level below, if that is uncertain. It pays its divergence."""
        bare, likelihood = self.bares[0], near.likelihood
        if isinstance(likelihood, Pooled) or not (
            found := narrow(likelihood, near.prior, near.mode.posterior, self.rng)
        ):
            return {}
        slope = near.members[0].view(bare.x, bare.below).slope
        assert slope is not None
        choice = choice._replace(narrowing=replace(found, whitening=slope[:, None] * found.whitening))
        candidate = self.attempt(choice, near)
        return {choice: candidate._replace(evidence=candidate.evidence - found.divergence)}

    def _scouted(self, likelihood: Likelihood | Pooled, prior: Prior, start: Array) -> Array:
        """The best of a few overall length scales and draws from the prior."""
        starts = np.vstack([start, start, start, prior.draw(min(SCOUTED // likelihood.runs, 24) + 1, self.rng)])
        starts[:, 0] = start[0]
        for slots in likelihood.kernel.slots:
            starts[:3, slots.lengths] -= np.arange(3)[:, None]
        return starts[np.argmin(likelihood.cost(starts) + prior.cost(starts))]


def _carried(near: Candidate, likelihood: Likelihood | Pooled, prior: Prior) -> Array:
    """The prior's mean, with the hyperparameters that a similar candidate also has at their mode."""
    start, theta = prior.mean.copy(), near.mode.posterior.mean
    places = ([0, *chain(*kernel.slots), kernel.shapes] for kernel in (near.likelihood.kernel, likelihood.kernel))
    for old, new in zip(*places, strict=True):
        if theta[old].size:
            start[new] = theta[old]
    return start


def _member(bare: Level, choice: Choice) -> Member:
    warp, lower_warp = _warps(bare, choice)
    slope = lower_warp.spread / warp.spread if lower_warp else 0.0
    dimension = int(bare.used.sum()) + len(choice.hidden)
    kernel = kernel_for(choice.link, choice.profile, dimension, slope, choice.warped, choice.factored)
    return Member(
        choice.link, View(bare.used, choice.hidden, lower_warp, choice.narrowing), kernel, warp, *np.empty((3, 0))
    )


def _warps(bare: Level, choice: Choice) -> tuple[Warp, Warp | None]:
    """The level's warp and that of the level below, which is the same one if they are to agree."""
    own = Warp.over(bare.y, choice.warp)
    if bare.lower is None:
        return own.standardising(bare.y), None
    if choice.link == "offset":
        own = lower = Warp.over(np.append(bare.y, bare.lower.y), choice.warp)
    else:
        lower = Warp.over(bare.lower.y, choice.warp if choice.warp != "sigmoid" or saturates(bare.lower.y) else "none")
    lower = lower.standardising(bare.lower.y)
    own = own.standardising(bare.y, otherwise=lower.spread if own.kind == lower.kind else None)
    if own.kind == lower.kind:
        own = replace(own, spread=max(own.spread, lower.spread * min(_scale(bare, own, lower), 1)))
    return own, None if choice.link == "none" else lower


def _scale(bare: Level, own: Warp, lower: Warp) -> float:
    """The level's spread over that of the level below. A search's runs crowd at a minimum, and show little of either.

    So it is their ratio at the runs or, where those all but coincide, at least the ratio of the values themselves.
    """
    seen = CROWDED * float(np.std(lower.forward(bare.below.mean)[0], ddof=len(bare.y) > 1))
    sizes = np.abs(bare.y).mean() / (np.abs(bare.below.mean).mean() + 1e-300) if own.kind == "none" else 1.0
    return max(own.spread / lower.spread / np.clip(seen, 1e-100, 1), sizes * (seen < COINCIDENT))
