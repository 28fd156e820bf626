"""From the best candidates to a level's members: draws of their hyperparameters, and the weight of each draw."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from krigflow.fidelity.candidates import Candidate
from krigflow.fidelity.level import Level
from krigflow.gp.hyperparameters import weighted_draws
from krigflow.gp.markov import Mixing, run_chains
from krigflow.records import Array

DRAWS = 48
CERTAIN = 150  # runs past which the hyperparameters need no draws
MOST_KEPT, KEPT_BY_CHAINS = 24, 64  # hyperparameter vectors in a level; a prediction's cost grows with them
PROBES = 32
TEMPER = 0.6  # the power of the evidence in a weight: no candidate is the truth, so it is trusted less than in full


def averaged(
    bares: Sequence[Level],
    leaders: list[list[Candidate]],
    evidence: dict[str, float],
    how: str,
    rng: np.random.Generator,
    effort: float,
) -> list[Level]:
    """Each list of leaders has an equal share of the weight, which its candidates divide by their evidence."""
    runs, parts, mixings = len(bares[0].y), [], []
    kept = KEPT_BY_CHAINS if how == "mcmc" else max(round(effort * min(400 / runs, MOST_KEPT)), 2)
    kept = 1 if how == "likelihood" else -(-kept // len(leaders))
    for candidates in leaders:
        counts = _apportioned(softmax([TEMPER * candidate.evidence for candidate in candidates]), kept)
        for candidate, count in zip(candidates, counts, strict=True):
            if not count:
                continue
            theta, weights = candidate.mode.posterior.mean[None], np.ones(1)
            if how == "mcmc":
                theta, mixing = run_chains(candidate.likelihood, candidate.prior, candidate.mode, rng)
                weights = np.full(len(theta), 1 / len(theta))
                mixings.append(mixing)
            elif how == "auto" and runs <= CERTAIN * effort:
                draws = min(8 + 8 * count, DRAWS)
                theta, weights = weighted_draws(candidate.likelihood, candidate.prior, candidate.mode, draws, rng)
            copies = _apportioned(weights, count)
            parts.append((candidate, theta[copies > 0], copies[copies > 0] / (kept * len(leaders))))
    levels = []
    for index, bare in enumerate(bares):
        members = tuple(replace(one.members[index], theta=theta, weights=w, centring=w) for one, theta, w in parts)
        levels.append(_centred(bare.with_members(members, evidence, Mixing.worst(mixings)), rng))
    return levels


def _apportioned(weights: Array, count: int) -> Array:
    """How many of `count` copies each weight gets, by systematic resampling. A single one goes to the greatest."""
    if count == 1:
        return np.eye(len(weights), dtype=int)[np.argmax(weights)]
    return np.diff(np.round(np.cumsum(weights) * count).astype(int), prepend=0)


def _centred(level: Level, rng: np.random.Generator) -> Level:
    """Centre the level where the expected logarithm of its error is least.

    With few runs, a sharp member and a vague one can both be likely. The plain average would then have the error of
    the vague one in either case; this has that of the sharp one when it is right, and little more when it is not.
    """
    if len(level.members) == 1:
        return level
    probes = rng.random((PROBES, level.x.shape[1]))
    draws = level.draws(probes, level.beneath(probes[:0])(probes))
    means, own = np.vstack([d.mean for d in draws]), np.vstack([d.variance for d in draws]).mean(axis=1) + 1e-300
    mean = means[np.argmin(np.log(own + ((means[:, None] - means) ** 2).mean(axis=2)) @ level.weights)]
    sets = list(dict.fromkeys(member.view.hidden for member in level.members))  # each keeps its equal share
    owners = np.array([sets.index(member.view.hidden) for member in level.members for _ in member.weights])
    for _ in range(4):
        centring = level.weights / (own + ((means - mean) ** 2).mean(axis=1))
        centring /= len(sets) * np.bincount(owners, centring)[owners]
        mean = centring @ means
    parts = np.split(centring, np.cumsum([len(member.weights) for member in level.members])[:-1])
    members = tuple(replace(member, centring=part) for member, part in zip(level.members, parts, strict=True))
    centred = level.with_members(members, level.evidence, level.mixing)
    vars(centred)["processes"] = level.processes
    return centred
