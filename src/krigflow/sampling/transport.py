"""Drawing from a flow, its density, and its training, under XLA."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
from scipy.special import softmax

from krigflow.neural.device import tf
from krigflow.neural.network import Layer, Network
from krigflow.neural.training import train
from krigflow.records import Array
from krigflow.sampling.coupling import SplineCoupling
from krigflow.sampling.flow import Flow
from krigflow.sampling.weights import resample

CHUNK = 1024
BATCH = 256
RATE = 5e-3
HELD_OUT = 8  # one point in so many
OVERFITTED = 0.5  # nats a point

Masks = tuple[tuple[bool, ...], ...]
Weights = tuple[tuple[Layer, ...], ...]


@dataclass(frozen=True)
class FlowProposal:
    """A flow as a proposal on the unit cube."""

    flow: Flow

    def push(self, uniform: Array) -> tuple[Array, Array]:
        """Carry uniform points (n, d), random or not, to the flow's draws (n, d), with their log density (n,)."""
        x, log_jacobian = _apply(self.flow, uniform, forward=True)
        return x, -log_jacobian

    def pull(self, x: Array) -> tuple[Array, Array]:
        """The uniform points (n, d) that `push` carries to x, and the log density (n,) at x."""
        return _apply(self.flow, x, forward=False)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Independent draws (count, d)."""
        return self.push(rng.random((count, self.flow.dimension)))[0]

    def log_density(self, x: Array) -> Array:
        """The log density (n,) at points (n, d)."""
        return self.pull(x)[1]


def fit_flow(
    flow: Flow, x: Array, log_weights: Array, rng: np.random.Generator, *, steps: int, rate: float = RATE
) -> Flow:
    """Train onward from `flow` to maximise sum_i w_i log q(x_i), over points x (n, d) with weights w (n,).

    Batches are drawn in proportion to the weights, so no step is spent on points that count for nothing. In many
    dimensions a flow soon learns its points by heart, so the one returned is the best on points held out, and training
    stops once it falls well below that. Points are held out by position: add new ones at the end.
    """
    x, log_weights = x[log_weights > -np.inf], log_weights[log_weights > -np.inf]
    trial = x[::HELD_OUT][resample(log_weights[::HELD_OUT], CHUNK, rng)]
    shares = softmax(np.where(np.arange(len(x)) % HELD_OUT, log_weights, -np.inf))

    def batches(count: int) -> tuple[Array, ...]:
        return (x[rng.choice(len(x), (count, BATCH), p=shares)].swapaxes(1, 2),)

    best = FlowProposal(flow).log_density(trial).mean()
    for weights in train(_loss(_masks(flow)), _weights(flow), batches, steps=steps, rate=rate):
        trained = replace(flow, networks=tuple(map(Network, weights)))
        score = FlowProposal(trained).log_density(trial).mean()
        if score > best:
            flow, best = trained, score
        elif score < best - OVERFITTED:
            break
    return flow


def _chain(masks: Masks, forward: bool, weights: Weights, points: Any) -> tuple[Any, Any]:
    """Points (d, n) through every coupling, with the log-Jacobian (n,)."""
    couplings = [SplineCoupling(mask, Network(layers)) for mask, layers in zip(masks, weights, strict=True)]
    rows, total = tf.unstack(points), 0.0
    for coupling in couplings if forward else reversed(couplings):
        rows, log_jacobian = coupling.couple(rows, forward=forward)
        total += log_jacobian
    return tf.stack(rows), total


@cache
def _loss(masks: Masks) -> Callable[..., Any]:
    return lambda weights, x: -tf.reduce_mean(_chain(masks, False, weights, x)[1])


@cache
def _compiled(masks: Masks, forward: bool) -> Callable[..., Any]:
    return tf.function(partial(_chain, masks, forward), jit_compile=True, autograph=False)


def _apply(flow: Flow, points: Array, *, forward: bool) -> tuple[Array, Array]:
    """`_chain` on any number of points (n, d), in chunks of one size so that it compiles once."""
    n, d = points.shape
    padded = np.full((CHUNK * max(-(-n // CHUNK), 1), d), 0.5, np.float32)
    padded[:n] = points
    weights = tf.nest.map_structure(lambda array: tf.constant(array, tf.float32), _weights(flow))
    chain = partial(_compiled(_masks(flow), forward), weights)
    moved, log_jacobian = zip(*(chain(chunk.T) for chunk in padded.reshape(-1, CHUNK, d)), strict=True)
    return np.hstack(moved, dtype=float).T[:n], np.hstack(log_jacobian, dtype=float)[:n]


def _masks(flow: Flow) -> Masks:
    return tuple(map(tuple, flow.masks.tolist()))


def _weights(flow: Flow) -> Weights:
    return tuple(network.layers for network in flow.networks)
