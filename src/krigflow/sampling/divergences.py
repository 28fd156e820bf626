"""How far a flow q is from its target p, point by point, in NumPy or TensorFlow.

For points drawn from g, with w = p / g and r = q / g, each divergence is the mean of a term that is zero, and level,
wherever q = p. The noise of its gradient therefore dies away as the flow learns.
"""

from typing import Any

import numpy as np

from krigflow.neural.arrays import Namespace
from krigflow.records import Array

STEEPEST = 3.0  # the log(p / q) past which chi-squared goes on as a straight line
LARGEST_LOG = 1.5  # the same for r, whose spikes would otherwise throw a young flow into a poor fit for good
POWER, STEEPEST_TAIL = 7, 6.0  # of the tail divergence, and the log of (p / q)^POWER past which it too is straight
NAMES = ("kl", "chi2", "exponential", "tail")


def divergence(log_q: Any, log_p: Any, log_drawn: Any, shares: Any, xp: Namespace) -> Any:
    """The mean over points (n,) of the divergences in NAMES, each taken in its share (4,).

    They are r - w + w log(w / r), (w - r)^2 / r, w log(w / r)^2, and for k = POWER,
    (w (w / r)^k - (k + 1) w + k r) / (k (k + 1)).
    """
    w, r = xp.exp(log_p - log_drawn), _gentle_exp(log_q - log_drawn, LARGEST_LOG, xp)
    gap = log_p - log_q
    kl, chi2 = r - w + w * gap, r - 2 * w + w * _gentle_exp(gap, STEEPEST, xp)
    tail = (w * _gentle_exp(POWER * gap, STEEPEST_TAIL, xp) - (POWER + 1) * w + POWER * r) / (POWER * (POWER + 1))
    return xp.sum(shares[0] * kl + shares[1] * chi2 + shares[2] * w * gap * gap + shares[3] * tail) / log_q.shape[0]


def blend(loss: str, progress: Array) -> Array:
    """The shares (n, 4) of the divergences at each `progress` (n,) through the training, from 0 to 1.

    `auto` starts with KL, which a poor flow's wild weights do not upset, goes on to chi-squared, which is the
    variance, and ends with the tail, on which the efficiency of unweighting depends.
    """
    if loss != "auto":
        return np.tile(np.equal(NAMES, loss), (len(progress), 1)).astype(float)
    late, last = np.interp(progress, [0.15, 0.35], [0, 1]), np.interp(progress, [0.4, 0.6], [0, 1])
    return np.column_stack([1 - late, (late - last) / 2, 0 * late, last])


def urgency(gap: Array) -> Array:
    """How much more a point of this log(p / q) pulls on the tail divergence than on KL."""
    return np.exp(np.minimum(POWER * gap, STEEPEST_TAIL))


def _gentle_exp(logs: Any, limit: float, xp: Namespace) -> Any:
    """exp, continued along its tangent past `limit`."""
    held = xp.minimum(logs, limit)
    return xp.exp(held) * (1 + logs - held)
