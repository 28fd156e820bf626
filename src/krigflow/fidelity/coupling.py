"""Fitting an output at one level: which coordinates its values get, and which of those share hyperparameters.

independent   a process for each value
coregional    the linear model of coregionalisation: values mix processes that each have their own hyperparameters
separable     the same with shared hyperparameters, so that the covariance is one over values times one over inputs
"""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from krigflow.fidelity.basis import Basis
from krigflow.fidelity.gain import fit_gain
from krigflow.fidelity.level import Level
from krigflow.fidelity.output import Layer, Output, inherited
from krigflow.fidelity.selection import fit_levels
from krigflow.latent.space import LatentSpace
from krigflow.records import Array
from krigflow.study.stages import Method

FEW_VALUES = 8  # an output with more is a field, and its values are taken to be in the same units
RIVALLED = 200  # runs up to which a localised basis is tried too
MINOR = 0.02  # of the largest coordinate's spread: below it, a coordinate is fitted with less effort


class Data(NamedTuple):
    """Runs y (n, k) of the level of that rank, at features x (n, d), with known noise variances (n, k)."""

    rank: int
    x: Array
    y: Array
    noise: Array


def fit_output(data: Data, lower: Output | None, latent: LatentSpace | None, method: Method, seed: int) -> Output:
    """Fit runs on top of the level below.

    A latent space that reconstructs a field well can still bend its dependence on the inputs, and principal directions
    can mix its rough parts into its smooth ones. So the lowest level keeps the basis that best predicts runs left out.
    """
    rank, x, y, _ = data
    field, separable = (
        bool(latent) or (y.shape[1] > FEW_VALUES and method.coupling != "independent"),
        method.coupling == "separable",
    )
    if not field:
        mixed = method.coupling in ("separable", "coregional") and len(y) > y.shape[1] > 1
        layers = [
            Layer(rank, lower.basis if lower else Basis.unmixing(x, y) if mixed else Basis.identity(y.shape[1]), None)
        ]
    elif lower:
        gain = fit_gain(lower.gaussian(x).mean, y) if method.link != "none" else None
        layers = [Layer(rank, lower.basis.extended(y - inherited(gain, lower, x), separable), gain)]
    else:
        starts = [(latent, separable)]
        if not (separable or method.deep or (latent and latent.method == "pca")):
            starts += [(None, False)] * bool(latent) + [(None, True)] * (len(y) <= RIVALLED)
        layers = [
            Layer(rank, Basis.start(y.shape[1], space).extended(y, localised), None) for space, localised in starts
        ]
    first, *others = (_fitted(data, lower, layer, field, method, seed) for layer in layers)
    return min([first, *others], key=lambda one: np.mean((one.leave_one_out().mean - y) ** 2)) if others else first


def _fitted(data: Data, lower: Output | None, layer: Layer, field: bool, method: Method, seed: int) -> Output:
    coordinates = layer.basis.encode(data.y - inherited(layer.gain, lower, data.x))
    noise, spreads, below = (
        layer.basis.variances(data.noise),
        layer.basis.spreads(coordinates),
        lower.chains if lower else (),
    )
    bares = [
        Level(data.rank, data.x, y, noise[:, index], below[index] if index < len(below) else None)
        for index, y in enumerate(coordinates.T)
    ]
    chains: list[Level] = []
    for _, group in groupby(bares, lambda bare: _depth(bare) if method.coupling == "separable" else bare):
        index = len(chains)
        effort = 1.0 if not field else 0.4 if spreads[index] >= MINOR * spreads.max() else 0.15
        chains += fit_levels(list(group), method, np.random.default_rng([seed, data.rank, index]), effort)
    return Output((*(lower.layers if lower else ()), layer), tuple(chains))


def _depth(level: Level) -> int:
    return 1 + (_depth(level.lower) if level.lower else 0)
