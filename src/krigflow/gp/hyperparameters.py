"""The posterior of a kernel's hyperparameters: its mode, its evidence and weighted draws from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from krigflow.gp.likelihood import Likelihood, Pooled
from krigflow.records import Array

TOLERANCE = 0.05  # of log density; the draws around the mode make a closer search pointless
LONGEST_STEP = 2.0
PATIENCE = 12_000  # over the number of runs: the most steps, since a large fit starts from that of a part
WIDER = 1.2  # the variance of the draws, over that of Laplace's approximation


@dataclass(frozen=True)
class Prior:
    """A Gaussian over the hyperparameter vector."""

    mean: Array
    covariance: Array

    @cached_property
    def root(self) -> Array:
        return np.linalg.cholesky(self.covariance)

    @cached_property
    def precision(self) -> Array:
        return np.linalg.inv(self.covariance)

    @cached_property
    def log_volume(self) -> float:
        return float(np.log(self.root.diagonal()).sum())

    def cost(self, theta: Array) -> Array:
        """Minus the log density, but for the power of 2 pi, which cancels from every use."""
        offset = theta - self.mean
        return ((offset @ self.precision) * offset).sum(axis=-1) / 2 + self.log_volume

    def gradient(self, theta: Array) -> Array:
        """Of the cost, at one vector."""
        return self.precision @ (theta - self.mean)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Draws in mirrored pairs."""
        steps = rng.standard_normal(((count + 1) // 2, len(self.mean))) @ self.root.T
        return self.mean + np.vstack([steps, -steps])[:count]


class Mode(NamedTuple):
    """Laplace's approximation to the posterior, and to the log evidence."""

    posterior: Prior
    evidence: float


def find_mode(likelihood: Likelihood | Pooled, prior: Prior, start: Array) -> Mode:
    """Damped Newton steps on the average information. They take about a fifth of the evaluations of L-BFGS."""
    theta, damping = start, 0.0
    cost, derivatives = likelihood.expand(theta)
    cost += float(prior.cost(theta))
    identity = np.eye(len(theta))
    for _ in range(int(np.clip(PATIENCE / likelihood.runs, 6, 40))):
        gradient, curvature, _ = derivatives()
        gradient += prior.gradient(theta)
        curvature += prior.precision
        for _ in range(6):
            step = -lapack.dgesv(curvature + damping * identity, gradient)[2]
            if -gradient @ step < TOLERANCE:
                return _laplace(theta, cost, curvature)
            step *= min(1, LONGEST_STEP / np.abs(step).max())
            trial, derivatives = likelihood.expand(theta + step)
            gain = cost - trial - float(prior.cost(theta + step))
            expected = -gradient @ step - step @ curvature @ step / 2
            damping = damping / 4 if gain > expected / 3 else max(4 * damping, step @ curvature @ step / (step @ step))
            if gain > 0:
                theta, cost = theta + step, cost - gain
                break
        if gain < TOLERANCE * (1 + likelihood.runs / 100):
            break
    return _laplace(theta, cost, curvature)


def _laplace(theta: Array, cost: float, curvature: Array) -> Mode:
    posterior = Prior(theta, np.linalg.inv(curvature))
    return Mode(posterior, posterior.log_volume - cost)


def weighted_draws(
    likelihood: Likelihood | Pooled, prior: Prior, mode: Mode, count: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Importance draws around the mode (count, p), and their weights.

    Weights are truncated at the root of `count` times their mean, so that no single draw takes them all.
    """
    proposal = Prior(mode.posterior.mean, WIDER * mode.posterior.covariance)
    theta = proposal.draw(count, rng)
    logs = proposal.cost(theta) - likelihood.cost(theta) - prior.cost(theta)
    weights = np.exp(logs - logs.max())
    truncated = weights.clip(max=weights.mean() * count**0.5)
    return theta, truncated / truncated.sum()
