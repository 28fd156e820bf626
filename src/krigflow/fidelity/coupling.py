"""Fitting an output at one level: which coordinates its values get, and which of those share hyperparameters.

independent   a process for each value
coregional    the linear model of coregionalisation: values mix processes that each have their own hyperparameters
separable     the same with shared hyperparameters, so that the covariance is one over values times one over inputs
"""

from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from krigflow.fidelity.basis import Basis
from krigflow.fidelity.gain import fit_gain
from krigflow.fidelity.level import Level
from krigflow.fidelity.outliers import HUGE, LARGE, without_outliers
from krigflow.fidelity.output import Layer, Output, inherited
from krigflow.fidelity.selection import fit_levels
from krigflow.latent.space import LatentSpace
from krigflow.records import Array
from krigflow.study.stages import Fitting

FEW_VALUES = 8  # an output with more is a field, and its values are taken to be in the same units
MINOR = 0.02  # of the largest coordinate's spread: below it, a coordinate is fitted with less effort


class Data(NamedTuple):
    """Runs y (n, k) of the level of that rank, at features x (n, d), with known noise variances (n, k)."""

    rank: int
    x: Array
    y: Array
    noise: Array
    cheap: bool


def fit_output(data: Data, lower: Output | None, latent: LatentSpace | None, method: Fitting, seed: int) -> Output:
    """Fit runs on top of the level below.

    A latent space that reconstructs a field well can still bend its dependence on the inputs. So the lowest level keeps
    one only if it predicts runs left out better than a linear basis does.
    """
    x, y, gain = data.x, data.y, None
    if not (field := bool(latent) or (y.shape[1] > FEW_VALUES and method.coupling != "independent")):
        mixed = method.coupling in ("separable", "coregional") and len(y) > y.shape[1] > 1
        bases = [lower.basis if lower else Basis.unmixing(x, y) if mixed else Basis.identity(y.shape[1])]
    elif lower:
        gain = fit_gain(lower.gaussian(x).mean, y) if method.link != "none" else None
        bases = [lower.basis.extended(y - inherited(gain, lower, x))]
    else:
        spaces = [latent, None] if latent and latent.method != "pca" else [latent]
        bases = [Basis.start(y.shape[1], space).extended(y) for space in spaces]
    first, *others = (_fitted(data, lower, Layer(data.rank, basis, gain), field, method, seed) for basis in bases)
    return min([first, *others], key=lambda one: np.abs(one.leave_one_out().mean - y).mean()) if others else first


def _fitted(data: Data, lower: Output | None, layer: Layer, field: bool, method: Fitting, seed: int) -> Output:
    below = lower.chains if lower else ()
    coordinates = layer.basis.encode(data.y - inherited(layer.gain, lower, data.x))
    noise, spreads = layer.basis.variances(data.noise), layer.basis.spreads(coordinates)
    bares = [
        Level(data.rank, data.x, y, noise[:, index], below[index] if index < len(below) else None)
        for index, y in enumerate(coordinates.T)
    ]
    chains: dict[int, Level] = {}
    major = (spreads >= MINOR * spreads.max()) | (not field)

    def kin(index: int) -> tuple[int, ...]:
        """Minor coordinates are often rough or mere noise, and would outvote the major ones."""
        return (_depth(bares[index]), major[index]) if method.coupling == "separable" else (index,)

    for _, (first, *others) in groupby(sorted(range(len(bares)), key=kin), kin):
        effort = 1.0 if not field else 0.4 if major[first] else 0.15
        rng = np.random.default_rng([seed, data.rank, first])
        fit = partial(fit_levels, method=method, rng=rng, effort=effort)
        if data.cheap and not others and method.noise != "none":
            chains[first] = without_outliers(bares[first], fit, HUGE if method.trusting else LARGE)  # it seeks peaks
        else:
            chains.update(zip([first, *others], fit([bares[index] for index in (first, *others)]), strict=True))
    return Output((*(lower.layers if lower else ()), layer), tuple(chains[index] for index in range(len(bares))))


def _depth(level: Level) -> int:
    return 1 + (_depth(level.lower) if level.lower else 0)
