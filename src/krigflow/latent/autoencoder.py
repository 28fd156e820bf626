"""An autoencoder that starts as PCA and learns what the projection misses."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from types import ModuleType
from typing import Any

import numpy as np

from krigflow.latent.linear import Components
from krigflow.latent.space import Coder
from krigflow.latent.unfolding import unfold
from krigflow.neural.device import tf
from krigflow.neural.network import Layer, Network
from krigflow.neural.training import train
from krigflow.records import Array

SCORES = 32
HIDDEN = (64, 64)
BATCH = 64
STEPS = 4000
RATE = 1e-2
GUIDED_ROWS = 500
GUIDED_CALLS = 20
RIDGES = 10.0 ** np.arange(-1, -10, -1)

Weights = tuple[tuple[Layer, ...], tuple[Layer, ...]]


def fit_autoencoder(components: Components, size: int, x: Array, held: Array, rng: np.random.Generator) -> Coder:
    """Train on the rows of x, and return whatever reconstructed the `held` rows best, the start included.

    With z the leading principal scores in units of PCA's own error, s their spreads (at least 1), and m a mask that
    keeps the first `size`, the networks f and g give

        h = m (z + f(z / s)),    z' = h + g(h / s).

    Both start at zero, and a correction of order one is as large as the error to be removed. The size enters only
    through the mask, so one compiled loop serves every size.

    Where the projection folds the examples over each other, descent cannot part them. So there are two attempts, and
    early in the second a fading penalty pulls the codes toward unfolded coordinates.
    """
    width = SCORES * (1 + 2 * size // SCORES)
    unit = components.errors(x)[size]
    axes = np.zeros((width, x.shape[1]))
    axes[: components.rank] = components.axes[:width]
    z, z_held = (axes @ (rows - components.centre).T / unit for rows in (x, held))
    scale = np.maximum(z.std(axis=1, keepdims=True), 1)
    mask = 1.0 * (np.arange(width) < size)[:, None]
    guide = np.zeros_like(z)
    guide[:size, :GUIDED_ROWS] = unfold(z.T[:GUIDED_ROWS], size).T * scale[:size]

    def attempt(guided_calls: int) -> Iterator[Weights]:
        pulls = iter(np.linspace(1, 0, guided_calls, endpoint=False))

        def batches(count: int) -> tuple[Array, ...]:
            pull = next(pulls, 0.0)
            rows = rng.integers(min(len(x), GUIDED_ROWS) if pull else len(x), size=(count, BATCH))
            fixed = (np.tile(part, (count, 1, 1)) for part in (scale, mask, pull * mask))
            return z[:, rows].swapaxes(0, 1), guide[:, rows].swapaxes(0, 1), *fixed

        f, g = (Network.start((width, *HIDDEN, width), rng) for _ in range(2))
        return train(_loss, (f.layers, g.layers), batches, steps=STEPS, rate=RATE)

    def held_error(weights: Weights) -> float:
        return np.sum((_round_trip(weights, z_held, scale, mask, np)[1] - z_held) ** 2)

    best = min(chain(attempt(0), attempt(GUIDED_CALLS)), key=held_error)
    f, g = map(Network, best)
    linear, kept = components.coder(size), np.eye(size, width)
    encoder = f.after(axes / scale / unit).then(kept * unit)
    decoder = g.after(kept.T / scale / unit).then(axes.T * unit)
    trained = Coder(linear.centre, (*linear.encoder, encoder), (*linear.decoder, decoder))
    return min(linear, trained, *_polished(trained, x), key=lambda coder: coder.error(held))


def _round_trip(weights: Weights, z: Array, scale: Array, mask: Array, xp: ModuleType) -> tuple[Array, Array]:
    """The codes h and the reconstructions z' of scores z, each (width, n)."""
    f, g = map(Network, weights)
    h = mask * (z + f(z / scale, xp))
    return h, h + g(h / scale, xp)


def _loss(weights: Weights, z: Array, guide: Array, scale: Array, mask: Array, pull: Array) -> Any:
    h, back = _round_trip(weights, z, scale, mask, tf)
    return tf.reduce_sum((back - z) ** 2 + pull * (h - guide) ** 2) / BATCH


def _polished(coder: Coder, x: Array) -> list[Coder]:
    """The coder with its last layer corrected by least squares, which Adam only approaches, for each of RIDGES."""
    linear, network = coder.decoder
    *hidden, (matrix, bias) = network.layers
    h = coder.encode(x)
    u, values, vt = np.linalg.svd(np.column_stack([network.features(h.T).T, np.ones(len(x))]), full_matrices=False)
    left = (x - coder.decode(h)).T @ u
    steps = [left * (values / (values**2 + ridge * len(x))) @ vt for ridge in RIDGES]
    networks = [Network((*hidden, (matrix + step[:, :-1], bias + step[:, -1:]))) for step in steps]
    return [replace(coder, decoder=(linear, network)) for network in networks]
