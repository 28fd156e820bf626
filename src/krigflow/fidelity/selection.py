"""Fitting one level: try the ways to model it, and weigh them by how well each predicts the runs.

A candidate's evidence is the product, over the runs, of the density that it gave each one having seen only those
before it, with the hyperparameters integrated out. It is a held-out score that works with three runs.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from krigflow.fidelity.level import Level, Member
from krigflow.fidelity.links import FAMILIES, kernel_for, prior_for
from krigflow.fidelity.warps import Warp
from krigflow.gp.hyperparameters import Mode, Prior, find_mode, weighted_draws
from krigflow.gp.likelihood import Likelihood
from krigflow.records import Array
from krigflow.study.stages import Method

WINDOW = 5.0  # candidates this far behind the best, in log evidence, are dropped
BRANCHES = 3  # the best candidates on which each variation is tried
DRAWS = 48
MANY = 150  # runs past which the hyperparameters are certain enough to need no draws
NOISY_START = -9.0  # Newton's steps shrink a log variance quickly and grow it slowly


class Choice(NamedTuple):
    link: str
    profile: str
    logarithmic: bool = False
    warped: bool = False


class Candidate(NamedTuple):
    member: Member
    likelihood: Likelihood
    prior: Prior
    mode: Mode
    evidence: float


def fit_level(bare: Level, method: Method, rng: np.random.Generator, effort: float = 1.0) -> Level:
    """Give members to a level that has only its runs. Below an effort of one, fewer are tried and kept."""
    links = FAMILIES.get(method.link, [method.link]) if bare.lower else ["none"]
    profile = "squared-exponential" if method.kernel == "auto" else method.kernel
    found = {choice: _attempt(bare, choice, method, rng) for choice in (Choice(link, profile) for link in links)}
    variations = {"logarithmic": _one_sign(bare.y), "profile": method.kernel == "auto" and "matern52", "warped": True}
    for name, value in variations.items():
        for choice in _leaders(found)[: round(BRANCHES * effort)] if value else []:
            varied = choice._replace(**{name: value})  # type: ignore[arg-type]
            found[varied] = _attempt(bare, varied, method, rng, found[choice].mode.posterior.mean)
    leaders = [found[choice] for choice in _leaders(found)]
    kept = int(np.clip(effort * 400 / len(bare.y), 2, 24))
    return bare.with_members(_thinned([_drawn(leader, rng, effort) for leader in leaders], leaders, kept))


def _leaders(found: dict[Choice, Candidate]) -> list[Choice]:
    ranked = sorted(found, key=lambda choice: -found[choice].evidence)
    return [choice for choice in ranked if found[choice].evidence > found[ranked[0]].evidence - WINDOW]


def _one_sign(y: Array) -> bool:
    return bool((y > 0).all() or (y < 0).all())


def _warps(bare: Level, choice: Choice) -> tuple[Warp, Warp | None]:
    """A logarithm's knee lies below the smallest value, and is the same at both levels if they are to agree."""

    def knee(y: Array) -> float:
        return float(np.abs(y).min() / 4) if choice.logarithmic and _one_sign(y) else 0.0

    if bare.lower is None:
        return Warp.standardising(bare.y, knee(bare.y)), None
    own, lower = knee(bare.y), knee(bare.lower.y)
    if choice.link == "offset":
        own = lower = min(own, lower or own)
    lower_warp = Warp.standardising(bare.lower.y, lower)
    warp = Warp.standardising(bare.y, own, otherwise=lower_warp.spread if bool(own) == bool(lower) else None)
    return warp, None if choice.link == "none" else lower_warp


def _attempt(
    bare: Level, choice: Choice, method: Method, rng: np.random.Generator, near: Array | None = None
) -> Candidate:
    warp, lower_warp = _warps(bare, choice)
    slope = lower_warp.spread / warp.spread if lower_warp else 0.0
    kernel = kernel_for(choice.link, choice.profile, int(bare.used.sum()), slope, choice.warped)
    likelihood = bare.likelihood(kernel, warp, lower_warp)
    prior = prior_for(choice.link, kernel, method.noise, bare.lower.lengths[bare.used] if bare.lower else None)
    start = prior.mean.copy()
    if near is not None:
        start[: len(near)] = near
    if method.noise == "auto":
        start[0] = NOISY_START if near is None else max(near[0], NOISY_START - 5)
    mode = find_mode(likelihood, prior, start if near is not None else _start(likelihood, prior, start, rng))
    runs = len(bare.y)
    stretch = np.log(warp.forward(bare.y)[1]).sum() * (runs - 1) / runs  # one run is spent on the constant
    member = Member(choice.link, kernel, warp, lower_warp, mode.posterior.mean[None], np.ones(1))
    return Candidate(member, likelihood, prior, mode, mode.evidence + stretch)


def _start(likelihood: Likelihood, prior: Prior, start: Array, rng: np.random.Generator) -> Array:
    """The best of a few overall length scales or, with many runs, the mode for a part of them."""
    runs = len(likelihood.y)
    if runs > 2 * MANY:
        part = likelihood.take(rng.permutation(runs)[: runs // 3])
        return find_mode(part, prior, _start(part, prior, start, rng)).posterior.mean
    starts = np.tile(start, (3, 1))
    for slots in likelihood.kernel.slots:
        starts[:, slots.lengths] -= np.arange(3)[:, None]
    return starts[np.argmin(likelihood.cost(starts) + prior.cost(starts))]


def _drawn(candidate: Candidate, rng: np.random.Generator, effort: float) -> Member:
    if len(candidate.likelihood.y) > MANY * effort:
        return candidate.member
    theta, weights, _ = weighted_draws(candidate.likelihood, candidate.prior, candidate.mode, DRAWS, rng)
    return replace(candidate.member, theta=theta, weights=weights)


def _thinned(members: list[Member], candidates: list[Candidate], kept: int) -> tuple[Member, ...]:
    """At most `kept` hyperparameter vectors in all, by systematic resampling."""
    shares = np.exp([candidate.evidence - candidates[0].evidence for candidate in candidates])
    weights = np.concatenate([share * member.weights for share, member in zip(shares, members, strict=True)])
    picks = np.searchsorted(np.cumsum(weights) / weights.sum(), (np.arange(kept) + 0.5) / kept)
    ends = np.cumsum([len(member.weights) for member in members])
    counts = np.split(np.bincount(picks, minlength=ends[-1]), ends[:-1])
    return tuple(
        replace(member, theta=member.theta[count > 0], weights=count[count > 0] / kept)
        for member, count in zip(members, counts, strict=True)
        if count.any()
    )
