"""Training on an uncertain input g, variationally: what the runs say of g itself, where it was never run.

With g = m + R u at the runs and u standard normal, q(u) = N(shift, diag(scale^2)) and the hyperparameters maximise

    E_q[log p(y | g)] - KL(q || p)

The expectation is an average over a few fixed, mirrored draws of u.
"""

from dataclasses import replace

import numpy as np

from krigflow.gp.hyperparameters import Prior
from krigflow.gp.likelihood import Likelihood
from krigflow.gp.pairs import Pairs
from krigflow.records import Array, record

CERTAIN = 1e-6  # a variance of g, on its standard scale, that is not worth inferring
PAIRS = 6
STEPS = 60


@record
class Narrowing:
    """q(u), for r directions; `whitening` (n, r) turns a covariance with g at the runs into one with u."""

    whitening: Array
    shift: Array
    scale: Array

    @property
    def divergence(self) -> float:
        return float(np.sum(self.shift**2 + self.scale**2 - 1) / 2 - np.log(self.scale).sum())

    def __call__(self, covariance: Array) -> tuple[Array, Array]:
        """From g's covariance (m, n) with the runs: the change in its mean (m,), and U, where it loses U U^T."""
        with_u = covariance @ self.whitening
        return with_u @ self.shift, with_u * np.sqrt(1 - self.scale**2)


def narrow(likelihood: Likelihood, prior: Prior, mode: Prior, rng: np.random.Generator) -> Narrowing | None:
    """Maximise the bound, from the hyperparameters' `mode`. None if g is known at every run, as on a nested design."""
    from scipy.optimize import minimize

    points, covariance = likelihood.pairs.a, likelihood.pairs.covariance
    assert covariance is not None
    values, vectors = np.linalg.eigh(covariance)
    if not (r := int(np.sum(values > CERTAIN))):
        return None
    root = vectors[:, -r:] * np.sqrt(values[-r:])
    draws = Prior(np.zeros(r), np.eye(r)).draw(2 * PAIRS, rng)
    draws /= draws.std(axis=0)

    def objective(both: Array) -> tuple[float, Array]:
        shift, scale, theta = both[:r], np.exp(both[r : 2 * r]), mode.mean + mode.root @ both[2 * r :]
        total = Narrowing(root, shift, scale).divergence + float(prior.cost(theta))
        gradient = np.concatenate([shift, scale**2 - 1, prior.gradient(theta) @ mode.root])
        for draw in draws:
            known = points._replace(mean=points.mean + root @ (shift + scale * draw), variance=0 * points.mean)
            cost, derivatives = replace(likelihood, pairs=Pairs(known, known, 0 * covariance)).expand(theta)
            found = derivatives(pulled=True)
            pull = found.pulls[:, -1] @ root
            total += cost / len(draws)
            gradient += np.concatenate([pull, pull * scale * draw, found.gradient @ mode.root]) / len(draws)
        return total, gradient

    bounds = [(None, None)] * r + [(-8, 0)] * r + [(-6, 6)] * len(mode.mean)
    start = np.concatenate([np.zeros(r), np.full(r, -1), 0 * mode.mean])
    best = minimize(objective, start, (), "L-BFGS-B", True, bounds=bounds, options={"maxfun": STEPS}).x
    return Narrowing(root / values[-r:], best[:r], np.exp(best[r : 2 * r]))
