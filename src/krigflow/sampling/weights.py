"""Importance weights, kept as logarithms."""

import numpy as np
from scipy.special import logsumexp, softmax

from krigflow.records import Array


def effective(log_weights: Array) -> float:
    """Kish's effective number of draws, (sum w)^2 / sum w^2."""
    return float(1 / np.sum(softmax(log_weights) ** 2)) if np.isfinite(log_weights).any() else 0.0


def log_mean(log_weights: Array) -> float:
    """The log of the mean weight, which estimates the target's integral."""
    return float(logsumexp(log_weights) - np.log(len(log_weights)))


def power(log_weights: Array, wanted: float, *, most: float = 1.0) -> float:
    """The largest power, up to `most`, at which the weights keep an effective number `wanted`, by bisection."""
    if effective(most * log_weights) >= wanted:
        return most
    low, high = np.log(np.finfo(float).tiny), np.log(most)
    for _ in range(20):
        middle = (low + high) / 2
        low, high = (middle, high) if effective(np.exp(middle) * log_weights) >= wanted else (low, middle)
    return min(float(np.exp(high)), most)


def resample(log_weights: Array, count: int, rng: np.random.Generator) -> Array:
    """Indices (count,) in random order, each as often as its share of the weight, to within one."""
    totals = np.cumsum(softmax(log_weights))
    return rng.permutation(np.searchsorted(totals, totals[-1] * (np.arange(count) + rng.random()) / count, "right"))
