"""The worth of a run, as a logarithm (ranks, m) for each level and point, before its cost.

A run at any level teaches: it may move the model's mean past the best that the model now expects anywhere. A top-level
run may also beat the best run in hand. That gain keeps, and can be taken after the cheap runs have had their say, so
only a share of it, CASH, counts. On a front every run in hand adds its own part, and all of it counts.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.optimize import brentq
from scipy.special import log_ndtr, logsumexp

from krigflow.records import Array
from krigflow.search.goals import TINY, Bar, log_rest
from krigflow.search.outlook import Outlook, likely

Scorer = Callable[[Array], Array]
CASH = 0.2
DEVIATIONS = 2.0  # below the mean, in a confidence bound
QUANTILES = (np.arange(5) + 0.5) / 5  # of the least loss, at which the entropy is taken


def improvement(outlook: Outlook, known: Array, optimism: float = 0.0) -> Scorer:
    """Log expected improvement or, with `optimism`, the improvement at that many deviations below the mean.

    While no point is expected to keep the limits, a run is worth its chance of keeping them.
    """
    expected, cheap = outlook.expected(known), range(len(outlook.ranks) - 1)
    if outlook.aim.limits and not len(expected.front):
        return lambda rows: (rows["then_keeps"] + rows["then_works"]).T
    worst = np.maximum(expected.worst, outlook.held.worst if len(outlook.held.front) else np.median(known["mean"], 0))
    held, several = outlook.held._replace(worst=worst), len(worst) > 1

    def taught(rows: Array, index: int) -> Array:
        logs = gain(outlook, rows, index, expected, optimism)
        if several and len(expected.front):  # a front has gaps, which the mean alone would fill
            sure = outlook.goal.log_gain(rows["mean"], 0 * rows["mean"], expected) + rows["then_keeps"][:, index]
            logs += log_rest(sure, logs)
        return logs

    def score(rows: Array) -> Array:
        top = gain(outlook, rows, -1, held, optimism)
        if cheap and not several:
            top = np.logaddexp(taught(rows, -1) + np.log1p(-CASH), top + np.log(CASH))
        return np.array([*(taught(rows, index) for index in cheap), top])

    return score


def gain(outlook: Outlook, rows: Array, index: int, bar: Bar, optimism: float = 0.0) -> Array:
    """Past a bar, of a run at one of the outlook's levels."""
    mean, variance = rows["then_mean"][:, index], rows["then_variance"][:, index]
    chance, floor = rows["then_keeps"][:, index] + rows["then_works"][:, index], rows["mean"] - mean
    if optimism:
        mean, variance = mean - optimism * np.sqrt(variance), 0 * variance
    return chance + outlook.goal.log_gain(mean, variance, bar, floor)


def entropy(outlook: Outlook, known: Array) -> Scorer:
    """What a run tells about the least loss y*: the lower bound -log(1 - c r (g + r)) / 2 of Moss et al. (2021).

    c is the share of the variance that it settles, g = (mean - y*) / deviation, and r = phi(g) / Phi(g).
    """
    if not len(front := outlook.expected(known).front) or not likely(known).any():
        return improvement(outlook, known)
    mean, deviation = known["mean"][likely(known)], np.sqrt(known["variance"][likely(known)] + TINY)
    ends = (mean - 8 * deviation).min() - TINY, np.nextafter((mean + 8 * deviation).min(), np.inf)

    def excess(level: float, share: float) -> float:
        return float(np.exp(log_ndtr((mean - level) / deviation).sum()) - share)

    leasts = np.minimum([brentq(excess, *ends, args=(share,), xtol=TINY) for share in QUANTILES], front.min())

    def score(rows: Array) -> Array:
        g = ((rows["mean"] - leasts) / np.sqrt(rows["variance"] + TINY)).clip(-30, 1e8)
        log_ratio = -(g**2 + np.log(2 * np.pi)) / 2 - log_ndtr(g)
        shares = rows["settled"].T.clip(TINY, 1)
        logs = np.log(shares)[..., None] + log_ratio + np.log(g + np.exp(log_ratio))
        told = np.exp(logs.clip(-30, -1e-9))
        return logsumexp(logs + np.log(-np.log1p(-told) / told), axis=2) + rows["keeps"] + rows["then_works"].T

    return score


ACQUISITIONS: dict[str, Callable[[Outlook, Array], Scorer]] = {
    "auto": improvement,
    "improvement": improvement,
    "bound": partial(improvement, optimism=DEVIATIONS),
    "entropy": entropy,
}
