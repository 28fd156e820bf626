"""One output at one level: a basis, and a chain of levels for each of its coordinates."""

from collections import Counter
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from krigflow.fidelity.basis import Basis
from krigflow.fidelity.gain import Gain, fit_gain
from krigflow.fidelity.level import Level
from krigflow.fidelity.selection import fit_levels
from krigflow.latent.space import LatentSpace
from krigflow.records import Array, record
from krigflow.study.stages import Method

FEW_VALUES = 8  # an output with no more values has a process for each, and no basis
MINOR = 0.02  # of the largest coordinate's spread: below it, a coordinate is fitted with less effort


class Gaussian(NamedTuple):
    """An output of k values at m points: covariance J diag(variances) J^T + diag(truncation) about the mean.

    Shapes: mean (m, k), jacobian (m or 1, k, q), variances (m, q), truncation (k,).
    """

    mean: Array
    jacobian: Array
    variances: Array
    truncation: Array

    @property
    def variance(self) -> Array:
        """Of each value, (m, k)."""
        if len(self.jacobian) == 1:
            return self.variances @ self.jacobian[0].T ** 2 + self.truncation
        return np.einsum("mkq,mkq,mq->mk", self.jacobian, self.jacobian, self.variances) + self.truncation

    def against(self, target: Array, scale: Array) -> tuple[Array, Array, Array]:
        """r.r (m,), A^T r (m, q) and A^T A (m, q, q), for r = (mean - target) / scale and A = J deviations / scale."""
        residual, deviations = (self.mean - target) / scale, np.sqrt(self.variances)
        scaled = self.jacobian / np.reshape(scale, (-1, 1))
        gram = scaled.swapaxes(1, 2) @ scaled * deviations[:, :, None] * deviations[:, None, :]
        return (residual**2).sum(axis=1), (residual[:, None, :] @ scaled)[:, 0] * deviations, gram


@record
class Layer:
    """What one level adds to an output, beside its processes."""

    rank: int
    basis: Basis
    gain: Gain | None


@record
class Output:
    """A layer for each level that has this output, and the top of each coordinate's chain of levels."""

    layers: tuple[Layer, ...]
    chains: tuple[Level, ...]

    @property
    def rank(self) -> int:
        return self.layers[-1].rank

    @property
    def basis(self) -> Basis:
        return self.layers[-1].basis

    @cached_property
    def lower(self) -> "Output | None":
        return self.at_rank(self.rank - 1)

    @property
    def links(self) -> dict[str, float]:
        """The weight of each link at this level, the greatest first. A field's coordinates count by their variance."""
        weights: Counter[str] = Counter()
        spreads = _spreads(self.basis, np.column_stack([chain.y for chain in self.chains])) ** 2 + 1e-300
        for chain, share in zip(self.chains, spreads / spreads.sum(), strict=True):
            for member in chain.members:
                weights[member.link] += share * member.weights.sum()
        return {link: round(float(weight), 3) for link, weight in weights.most_common() if weight >= 0.005}

    def gaussian(self, x: Array, noisy: bool = True) -> Gaussian:
        """At features (m, d). With `noisy`, the variances include the scatter that was learned from the runs."""
        mean, variances = np.empty((2, len(x), len(self.chains)))
        for index, chain in enumerate(self.chains):
            moments = chain.predict(x)
            mean[:, index], variances[:, index] = moments.mean, moments.variance + noisy * moments.noise
        return self._decoded(x, mean, variances)

    def leave_one_out(self) -> Gaussian:
        """Each of this level's runs, predicted from the others, with the basis and hyperparameters as fitted."""
        means, variances = zip(*(chain.leave_one_out() for chain in self.chains), strict=True)
        return self._decoded(self.chains[0].x, np.column_stack(means), np.column_stack(variances))

    def sample(self, x: Array, count: int, rng: np.random.Generator) -> Array:
        """Joint draws (count, m, k)."""
        coordinates = np.empty((count, len(x), len(self.chains)))
        for index, chain in enumerate(self.chains):
            moments = chain.against(x)(x)
            covariance = moments.covariance + np.diag(moments.noise)
            coordinates[..., index] = rng.multivariate_normal(
                moments.mean, covariance, count, check_valid="ignore", method="eigh"
            )
        fields = self.basis.decode(coordinates.reshape(count * len(x), -1))
        return rng.normal(fields, np.sqrt(self.basis.truncation)).reshape(count, len(x), -1) + self.gained(x)

    def gained(self, x: Array) -> Array | float:
        """What the gains of this level and those below add to the field that the coordinates describe."""
        return _gained(self.layers[-1].gain, self.lower, x)

    def at_rank(self, rank: int) -> "Output | None":
        """The output as it was once the level of that rank had been fitted."""
        layers = tuple(layer for layer in self.layers if layer.rank <= rank)
        return Output(layers, tuple(filter(None, (chain.at_rank(rank) for chain in self.chains)))) if layers else None

    def believing(self, rank: int, x: Array) -> "Output":
        return replace(self, chains=tuple(chain.believing(rank, x) for chain in self.chains))

    def _decoded(self, x: Array, mean: Array, variances: Array) -> Gaussian:
        field = self.basis.decode(mean) + self.gained(x)
        return Gaussian(field, self.basis.jacobian(mean), variances, self.basis.truncation)


def _gained(gain: Gain | None, lower: Output | None, x: Array) -> Array | float:
    if not gain or not lower:
        return 0.0
    inherited = gain.common * lower.gained(x) + gain.shift
    return inherited + (gain(lower.gaussian(x).mean) if gain.slopes.any() else 0.0)


def fit_output(
    rank: int, x: Array, y: Array, lower: Output | None, latent: LatentSpace | None, method: Method, seed: int
) -> Output:
    """Fit runs y (n, k) at features x (n, d), on top of the level below.

    A latent space that reconstructs a field well can still bend its dependence on the inputs. So the lowest level keeps
    one only if it predicts runs left out better than a linear basis does.
    """
    if lower or not latent or latent.method == "pca":
        return _fitted(rank, x, y, lower, latent, method, seed)
    rivals = [_fitted(rank, x, y, None, start, method, seed) for start in (latent, None)]
    return min(rivals, key=lambda output: np.mean((output.leave_one_out().mean - y) ** 2))


def _spreads(basis: Basis, coordinates: Array) -> Array:
    """How far each coordinate's scatter moves the field."""
    return coordinates.std(axis=0) * np.sqrt((basis.jacobian(coordinates) ** 2).sum(axis=1).mean(axis=0))


def _fitted(
    rank: int, x: Array, y: Array, lower: Output | None, latent: LatentSpace | None, method: Method, seed: int
) -> Output:
    gain = None
    if separate := y.shape[1] <= FEW_VALUES and not latent:
        basis = Basis.identity(y.shape[1])
    else:
        if lower and method.link != "none":
            gain = fit_gain(lower.gaussian(x).mean, y)
            y = y - _gained(gain, lower, x)
        basis = (lower.basis if lower else Basis.start(y.shape[1], latent)).extended(y)
    coordinates = basis.encode(y)
    spreads = _spreads(basis, coordinates)
    chains = []
    for index, spread in enumerate(spreads):
        below = lower.chains[index] if lower and index < len(lower.chains) else None
        effort = 1.0 if separate else 0.4 if spread >= MINOR * spreads.max() else 0.15
        bare = Level(rank, x, coordinates[:, index], np.zeros(len(x)), below)
        chains += fit_levels([bare], method, np.random.default_rng([seed, rank, index]), effort)
    return Output((*(lower.layers if lower else ()), Layer(rank, basis, gain)), tuple(chains))
