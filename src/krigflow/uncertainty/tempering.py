"""Finding where a posterior's mass lies, by sequential Monte Carlo through the powers L^beta of its likelihood."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from krigflow.errors import KrigflowError
from krigflow.records import Array
from krigflow.sampling.clusters import fit_clusters
from krigflow.sampling.proposal import inside
from krigflow.sampling.weights import power, resample

LogLikelihood = Callable[[Array], Array]

SCOUTS = 10_000
MOST_SCOUTS = 100_000
BEST_SCOUTS = 1000
MOST_DETOURS = 3
PARTICLES = 2000
SURVIVING = 0.3
WALKING = 0.25
STUCK = 0.25
MOST_SWEEPS = 10
MOST_STAGES = 200


@dataclass(frozen=True)
class Particles:
    """Points (n, d) in the unit cube, and their log-likelihoods (n,)."""

    x: Array
    values: Array

    def __getitem__(self, index: Array | slice) -> "Particles":
        return Particles(self.x[index], self.values[index])


def explore(log_likelihood: LogLikelihood, dimension: int, rng: np.random.Generator) -> list[Array]:
    """Clouds of points (n, d): one spread roughly as the posterior, then one for each further mode that was noticed.

    `log_likelihood` is -inf outside the cube. Tempering can lose a mode much narrower than the rest, which holds few
    particles until beta is large. So where a valley parts a good scout from the nearest particle, a small second
    tempering searches a box about that scout. How much such a cloud counts is left to importance weights.
    """
    scouts = _scout(log_likelihood, dimension, rng)
    clouds = [_temper(scouts, log_likelihood, PARTICLES, rng)]
    strays = scouts[np.argsort(-scouts.values)[:BEST_SCOUTS]]
    for _ in range(MOST_DETOURS):
        reaches = _valleys(strays, np.vstack(clouds), log_likelihood)
        strays, reaches = strays[reaches > 0], reaches[reaches > 0]
        if len(reaches) == 0:
            break
        low, high = np.clip([strays.x[0] - reaches[0], strays.x[0] + reaches[0]], 0, 1)
        clouds.append(_detour(strays[:1], low, high, log_likelihood, rng))
        strays = strays[~inside((strays.x - low) / (high - low))]
    return clouds


def _scout(log_likelihood: LogLikelihood, dimension: int, rng: np.random.Generator) -> Particles:
    """Uniform points at which the likelihood is not zero."""
    x, values = np.empty((0, dimension)), np.empty(0)
    while len(x) < MOST_SCOUTS and np.sum(values > -np.inf) <= dimension:
        x = np.vstack([x, rng.random((SCOUTS, dimension))])
        values = np.append(values, log_likelihood(x[-SCOUTS:]))
    if np.all(values == -np.inf):
        raise KrigflowError(
            f"The likelihood is zero at all {len(x):,} points tried. "
            "Check the observation, its noise, and that the inputs' bounds hold values that could explain it."
        )
    return Particles(x, values)[values > -np.inf]


def _temper(particles: Particles, log_likelihood: LogLikelihood, count: int, rng: np.random.Generator) -> Array:
    """Carry uniform particles to `count` points (count, d) of the posterior.

    Each stage raises beta as far as leaves the weights an effective share SURVIVING, resamples, and moves the copies
    apart by Metropolis steps. Too few particles are first copied and spread at beta = 0.
    """
    if (found := len(particles.x)) < count:
        particles = particles[np.arange(count) % found]
        for _ in range(1 if found > count / 20 else 3):
            particles = _move(particles, log_likelihood, 0.0, rng)
    beta = 0.0
    for _ in range(MOST_STAGES):
        values = particles.values - particles.values.max()
        step = power(values, SURVIVING * count, most=1 - beta)
        beta = 1.0 if step == 1 - beta else beta + step
        particles = _move(particles[resample(step * values, count, rng)], log_likelihood, beta, rng)
        if beta == 1:
            return particles.x
    raise KrigflowError("The posterior is too sharp to sample. Check that the observation's noise is not too small.")


def _valleys(scouts: Particles, cloud: Array, log_likelihood: LogLikelihood) -> Array:
    """For each scout, a distance (n,) just past the valley on the line to its nearest point of the cloud, or 0."""
    lines = cloud[cdist(scouts.x, cloud).argmin(axis=1)] - scouts.x
    shares = np.array([0.1, 0.25, 0.5, 0.75])
    values = np.array([log_likelihood(scouts.x + share * lines) for share in shares])
    reaches = np.sqrt(shares[values.argmin(axis=0)]) * np.abs(lines).max(axis=1)
    return np.where(values.min(axis=0) < scouts.values - 1, reaches, 0)


def _detour(
    stray: Particles, low: Array, high: Array, log_likelihood: LogLikelihood, rng: np.random.Generator
) -> Array:
    """A small cloud of the posterior within a box about a stray scout."""

    def boxed(x: Array) -> Array:
        return log_likelihood(np.where(inside((x - low) / (high - low))[:, None], x, -1))

    count = max(200, 30 * len(low))
    x = np.vstack([stray.x, rng.uniform(low, high, (count, len(low)))])
    values = log_likelihood(x)
    return _temper(Particles(x, values)[values > -np.inf], boxed, count, rng)


def _move(particles: Particles, log_likelihood: LogLikelihood, beta: float, rng: np.random.Generator) -> Particles:
    """Metropolis steps that keep L^beta invariant, until few particles are still where they began.

    Most steps propose a fresh draw from clusters fitted to the particles, which can cross between modes and so mends
    their proportions. The others walk, which works where the clusters fit badly and reaches where they do not.
    """
    x, values = particles.x.copy(), particles.values.copy()
    clusters = fit_clusters(x, rng)
    stuck = np.ones(len(x), bool)
    for _ in range(MOST_SWEEPS):
        walks = rng.random(len(x)) < WALKING
        proposed = np.where(walks[:, None], x + _strides(x, rng), clusters.draw(len(x), rng))
        found = log_likelihood(proposed)
        possible = found > -np.inf
        log_ratio = np.full(len(x), -np.inf)
        log_ratio[possible] = beta * (found - values)[possible]
        leaps = possible & ~walks
        log_ratio[leaps] += clusters.log_density(x[leaps]) - clusters.log_density(proposed[leaps])
        accepted = -rng.exponential(size=len(x)) < log_ratio
        x[accepted], values[accepted] = proposed[accepted], found[accepted]
        stuck &= ~(accepted & ~walks)
        if stuck.mean() < STUCK:
            break
    return Particles(x, values)


def _strides(x: Array, rng: np.random.Generator) -> Array:
    """Symmetric steps (n, d) of many lengths: differences between particles, and a few in any direction."""
    n, d = x.shape
    differences = (x[rng.permutation(n)] - x[rng.permutation(n)]) * 10 ** rng.uniform(-1, 0.3, (n, 1)) / np.sqrt(d)
    blind = rng.normal(size=(n, d)) * 10 ** rng.uniform(-5, -1, (n, 1))
    return np.where(rng.random((n, 1)) < 0.2, blind, differences)
