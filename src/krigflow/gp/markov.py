"""Hyperparameters by Hamiltonian Monte Carlo, and whether its chains have mixed."""

from collections.abc import Sequence

import numpy as np

from krigflow.gp.hyperparameters import Mode, Prior
from krigflow.gp.likelihood import Likelihood, Pooled
from krigflow.records import Array, record

CHAINS, WARM_UP, LENGTH = 4, 60, 200
ACCEPTED = 0.8
MOST_LEAPS = 12


@record
class Mixing:
    """The greatest split R-hat and the least effective number of draws, over the hyperparameters."""

    r_hat: float
    effective: float

    @classmethod
    def of(cls, chains: Array) -> "Mixing":
        """From draws (chains, length, p). Autocorrelations are summed in pairs while those are positive."""
        halves = np.vstack(np.split(chains, 2, axis=1))
        count, length = halves.shape[:2]
        within = halves.var(axis=1, ddof=1).mean(axis=0) + 1e-300
        total = within * (1 - 1 / length) + halves.mean(axis=1).var(axis=0, ddof=1)
        power = np.abs(np.fft.rfft(halves - halves.mean(axis=1, keepdims=True), 2 * length, axis=1)) ** 2
        covariances = np.fft.irfft(power, axis=1)[:, :length].mean(axis=0) / length
        pairs = (1 - (within - covariances) / total).reshape(length // 2, 2, -1).sum(axis=1)
        time = 2 * (pairs * np.cumprod(pairs > 0, axis=0)).sum(axis=0) - 1
        return cls(float(np.sqrt(total / within).max()), float(count * length / max(time.max(), 1)))

    @classmethod
    def worst(cls, mixings: Sequence["Mixing"]) -> "Mixing | None":
        return cls(max(m.r_hat for m in mixings), min(m.effective for m in mixings)) if mixings else None


def run_chains(
    likelihood: Likelihood | Pooled, prior: Prior, mode: Mode, rng: np.random.Generator
) -> tuple[Array, Mixing]:
    """Draws (count, p). Laplace's approximation scatters the chains' starts and is their metric."""
    centre, root = mode.posterior.mean, mode.posterior.root

    def energy(u: Array) -> tuple[float, Array]:
        theta = centre + root @ u
        if prior.cost(theta) > prior.cost(centre) + 100 + len(u):
            return np.inf, np.zeros_like(u)
        cost, derivatives = likelihood.expand(theta)
        gradient = derivatives().gradient + prior.gradient(theta)
        return cost + float(prior.cost(theta)), gradient @ root

    chains = np.empty((CHAINS, WARM_UP + LENGTH, len(centre)))
    for chain in chains:
        u, size = rng.standard_normal(len(centre)), 0.3
        cost, gradient = energy(u)
        for index in range(len(chain)):
            step, momentum = size * rng.uniform(0.6, 1.4), rng.standard_normal(len(u))
            moved, pull, before = u, gradient, cost + momentum @ momentum / 2
            for _ in range(min(int(1.5 / size) + 1, MOST_LEAPS)):
                momentum = momentum - step / 2 * pull
                moved = moved + step * momentum
                trial, pull = energy(moved)
                momentum = momentum - step / 2 * pull
            chance = np.exp(np.minimum(before - trial - momentum @ momentum / 2, 0))
            if rng.random() < chance:
                u, cost, gradient = moved, trial, pull
            if index < WARM_UP:
                size *= np.exp((chance - ACCEPTED) * 2 / np.sqrt(index + 4))
            chain[index] = u
    theta = centre + chains[:, WARM_UP:] @ root.T
    return rng.permutation(theta.reshape(-1, len(centre))), Mixing.of(theta)
