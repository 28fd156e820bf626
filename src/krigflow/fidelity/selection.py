"""Fitting one level: try the ways to model it, and weigh them by how well each predicts the runs.

A candidate's evidence is the product, over the runs, of the density that it gave each one having seen only those
before it, with the hyperparameters integrated out. It is a held-out score that works with three runs.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from krigflow.fidelity.averaging import averaged
from krigflow.fidelity.candidates import Candidate, Choice, Trial
from krigflow.fidelity.level import Level
from krigflow.fidelity.links import links_of
from krigflow.fidelity.warps import one_sign, saturates
from krigflow.gp.deep import Hidden, learn_hidden
from krigflow.gp.likelihood import Likelihood
from krigflow.study.stages import Fitting

WINDOW = 6.0  # candidates this far behind the best, in log evidence, are dropped
BRANCHES = 3  # the best candidates on which each variation is tried
FEW = 10  # runs that cannot tell one kernel or input warp from another
STEEPEST = 1.5  # of the log of an input warp's shapes
MANY = 240  # runs past which the search is made on a part of them
FACTORED = 6e5  # the most entries, runs squared times inputs, in a factored kernel, which has a matrix an input
ENSEMBLE = 4  # sets of hidden layers in a deep model


def fit_levels(bares: Sequence[Level], method: Fitting, rng: np.random.Generator, effort: float = 1.0) -> list[Level]:
    """Give members, with shared hyperparameters, to levels that have only their runs. Less effort tries fewer."""
    trial, evidence, leaders = Trial(bares, method.noise, rng, method.trusting), dict[str, float](), []
    for hidden in _hidden(trial, method) if method.deep else [()]:
        found = _grown(trial, method, hidden, effort, len(bares[0].y))
        for choice, candidate in found.items():
            evidence[choice.link] = max(candidate.evidence, evidence.get(choice.link, -np.inf))
        leaders.append([found[choice] for choice in _leaders(found)])
    return averaged(bares, leaders, evidence, method.hyperparameters, rng, effort)


def _grown(
    trial: Trial, method: Fitting, hidden: tuple[Hidden, ...], effort: float, total: int
) -> dict[Choice, Candidate]:
    """With many runs, search on a part of them, and fit only the best candidates to ever larger parts."""
    if (runs := len(trial.bares[0].y)) <= MANY:
        return _search(trial, method, hidden, effort, total)
    found = _grown(trial.part(max(runs // 3, MANY * 2 // 3)), method, hidden, effort, total)
    best = sorted(found, key=lambda choice: -found[choice].evidence)[: max(int(effort * 1500 / runs), 1)]
    return {choice: trial.attempt(choice, found[choice]) for choice in best}


def _search(
    trial: Trial, method: Fitting, hidden: tuple[Hidden, ...], effort: float, total: int
) -> dict[Choice, Candidate]:
    """Every link, and then each variation in turn on the best so far. Variational training is dear, so is asked for."""
    start, bare = _plainest(method)._replace(hidden=hidden), trial.bares[0]
    if method.trusting and method.output_warp == "auto" and bare.lower and len(bare.y) < FEW:
        start = start._replace(warp=max(bare.lower.members, key=lambda member: member.weights.sum()).warp.kind)
    choices = [start._replace(link=link) for link in links_of(method.link, bare.lower)]
    if len(bare.y) == 1 and "offset" in [choice.link for choice in choices]:
        choices = [start._replace(link="offset")]  # a search's first run, which can tell no link from another
    found = {choice: trial.attempt(choice) for choice in choices}
    for variation in _variations(bare, method, total):
        branches = _leaders(found)[: max(round(BRANCHES * effort), 1)]
        if "factored" in variation:  # a sum of parts is one no longer under a warp
            branches += _leaders({choice: found[choice] for choice in choices})[:1]
        for choice in dict.fromkeys(branches):
            varied = choice._replace(**variation)
            if _sound(candidate := trial.attempt(varied, found[choice])) or method.input_warp == "beta":
                found[varied] = candidate
    if method.link == "nonlinear" and bare.lower and total <= MANY:
        for choice in _leaders(found)[:BRANCHES]:
            found |= trial.narrowed(choice, found[choice])
    return found


def _sound(candidate: Candidate) -> bool:
    """An input warp that crushes a plateau to a point wins any amount of evidence, and gets the rest wrong."""
    return bool(np.all(np.abs(candidate.mode.posterior.mean[candidate.likelihood.kernel.shapes]) < STEEPEST))


def _plainest(method: Fitting) -> Choice:
    profile = "squared-exponential" if method.kernel == "auto" else method.kernel
    return Choice("none", profile, method.output_warp.replace("auto", "none"), method.input_warp == "beta")


def _variations(bare: Level, method: Fitting, total: int) -> list[dict[str, Any]]:
    """`total` is the number of runs that will be fitted in the end."""
    runs, dimension, warps = len(bare.y), bare.used.sum(), method.output_warp == "auto" and not method.deep
    warps &= not (method.trusting and bare.lower and runs < FEW)  # it has that of the level below
    keeps_sign = one_sign(bare.y) and (runs >= FEW or not bare.lower or one_sign(bare.lower.y))
    continuous = np.sum(bare.used & ~np.isin(bare.x, (0, 1)).all(axis=0))  # the rest are the flags of choices
    factorable = dimension > 1 and runs >= 7 * min(dimension, continuous + 1) and total**2 * dimension <= FACTORED
    tried: list[tuple[dict[str, Any], Any]] = [
        ({"warp": "sigmoid"}, warps and saturates(bare.y)),
        ({"warp": "log"}, warps and keeps_sign and not saturates(bare.y)),
        ({"factored": True}, method.kernel == "auto" and not method.deep and factorable),
        ({"warped": True}, method.input_warp == "auto" and not method.deep and runs >= FEW),
        ({"profile": "matern52"}, method.kernel == "auto" and runs >= FEW),
    ]
    return [variation for variation, worthwhile in tried if worthwhile]


def _leaders(found: dict[Choice, Candidate]) -> list[Choice]:
    ranked = sorted(found, key=lambda choice: -found[choice].evidence)
    return [choice for choice in ranked if found[choice].evidence > found[ranked[0]].evidence - WINDOW]


def _hidden(trial: Trial, method: Fitting) -> list[tuple[Hidden, ...]]:
    """Each set of hidden layers of the level below, with one more if this level has the runs to learn it."""
    bare = trial.bares[0]
    inherited: list[tuple[Hidden, ...]] = (
        list(dict.fromkeys(m.view.hidden for m in bare.lower.members)) if bare.lower else [()] * ENSEMBLE
    )
    if bare.lower and len(bare.y) < FEW * (1 + bare.used.sum()):
        return inherited
    alone, link = Trial([bare], trial.noise, trial.rng), "linear" if bare.lower and method.link != "none" else "none"
    grown = []
    for layers in inherited:
        choice = _plainest(method)._replace(link=link, warped=False, hidden=(*layers, Hidden.blank(bare.used)))
        start = alone.attempt(choice)
        assert isinstance(start.likelihood, Likelihood)
        grown.append(
            (*layers, learn_hidden(method.method, bare.x, bare.used, start.likelihood, start.prior, trial.rng))
        )
    return grown
