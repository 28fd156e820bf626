"""Hidden layers: a further input, learned as a function of the others, along which a rough response is smooth.

The layer is a neural network or a Gaussian process. Either is trained on the one likelihood, through its gradient in
the inputs, from a random start that its prior stays centred on. So several layers sample what the runs leave open.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from krigflow.gp.hyperparameters import Prior
from krigflow.gp.likelihood import Likelihood
from krigflow.gp.pairs import Pairs
from krigflow.gp.profiles import PROFILES, squared_distances
from krigflow.neural.network import Network
from krigflow.records import Array, record

WIDTH = 8
FREEDOM = 4.0  # the prior deviation of a network's weights
LENGTH = 0.5  # of a hidden process, times the root of the dimension
MOST_SITES = 300
BLURS = 1e-1, 1e-2, 1e-3  # noise variances to train under in turn, so that a layer finds the large features first
STEPS = 150


@record
class Hidden:
    """A function of the inputs that are `used`: a network's output, or kernels at some sites (k, d) with weights."""

    used: Array
    network: Network | None
    sites: Array
    weights: Array

    @classmethod
    def blank(cls, used: Array) -> "Hidden":
        return cls(used, None, np.empty((0, used.sum())), np.empty(0))

    def __call__(self, x: Array) -> Array:
        """(m, inputs) to (m,)."""
        x = x[:, self.used]
        return 0.5 + (self.network(4 * x.T - 2)[0] if self.network else _correlation(x, self.sites) @ self.weights)


class _Family(NamedTuple):
    """Layers by their weights, whose prior is standard normal about `start`.

    `at_runs` gives a layer's values at the runs, and a function from a gradient in those to that in the weights.
    """

    start: Array
    at_runs: Callable[[Array], tuple[Array, Callable[[Array], Array]]]
    layer: Callable[[Array], Hidden]


def learn_hidden(
    method: str, x: Array, used: Array, likelihood: Likelihood, prior: Prior, rng: np.random.Generator
) -> Hidden:
    """The layer that best serves as the last input of the likelihood's kernel, at runs x."""
    from scipy.optimize import minimize

    family = (_networks if method == "deep" else _processes)(x[:, used], used, rng)
    points, count = likelihood.pairs.a, len(family.start)

    def objective(both: Array, blur: float) -> tuple[float, Array]:
        weights, theta = both[:count], both[count:]
        values, pull_back = family.at_runs(weights)
        moved = points._replace(x=np.column_stack([points.x[:, :-1], 0.5 + values]))
        pairs = Pairs(moved, moved, likelihood.pairs.covariance)
        cost, derivatives = replace(likelihood, pairs=pairs, noise=likelihood.noise + blur).expand(theta)
        found, offset = derivatives(), weights - family.start
        gradients = pull_back(found.pulls[:, -1]) + offset, found.gradient + prior.gradient(theta)
        return cost + float(prior.cost(theta)) + offset @ offset / 2, np.concatenate(gradients)

    reach = 4 * np.sqrt(prior.covariance.diagonal())
    bounds = [(None, None)] * count + list(zip(prior.mean - reach, prior.mean + reach, strict=True))
    both = np.concatenate([family.start, prior.mean])
    both[count:][likelihood.kernel.slots[0].lengths][:-1] += 1  # the other inputs start smooth: the layer has work
    for blur in BLURS:
        both = minimize(objective, both, (blur,), "L-BFGS-B", True, bounds=bounds, options={"maxfun": STEPS}).x
    return family.layer(both[:count])


def _networks(x: Array, used: Array, rng: np.random.Generator) -> _Family:
    from krigflow.neural.gradients import Differentiable

    shape = Network.start([x.shape[1], WIDTH, WIDTH, 1], rng)
    network = Differentiable(replace(shape, bounded=True), 4 * x.T - 2)

    def at_runs(weights: Array) -> tuple[Array, Callable[[Array], Array]]:
        scaled = FREEDOM * weights
        return network.of(scaled)(4 * x.T - 2)[0], lambda pull: FREEDOM * network.pull_back(scaled, pull[None])

    start = (network.weights + rng.normal(0, 0.2, len(network.weights))) / FREEDOM
    return _Family(start, at_runs, lambda weights: replace(Hidden.blank(used), network=network.of(FREEDOM * weights)))


def _processes(x: Array, used: Array, rng: np.random.Generator) -> _Family:
    sites = rng.permutation(np.unique(x, axis=0))[:MOST_SITES]
    whitening = np.linalg.inv(np.linalg.cholesky(_correlation(sites, sites) + 1e-8 * np.eye(len(sites)))).T
    design = _correlation(x, sites) @ whitening
    return _Family(
        rng.standard_normal(len(sites)) / 4,
        lambda weights: (design @ weights, lambda pull: pull @ design),
        lambda weights: Hidden(used, None, sites, whitening @ weights),
    )


def _correlation(a: Array, b: Array) -> Array:
    return PROFILES["matern12"].value(squared_distances(a, b) / (LENGTH**2 * a.shape[1]))
