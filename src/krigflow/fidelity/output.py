"""One output at one level: a basis, and a chain of levels for each of its coordinates."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from krigflow.fidelity.basis import Basis
from krigflow.fidelity.between import between
from krigflow.fidelity.gain import Gain
from krigflow.fidelity.level import Level
from krigflow.records import Array, record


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

    def through(self, matrix: Any) -> "Gaussian":
        """The Gaussian of the values times a sparse matrix (j, k)."""
        jacobian = (matrix @ self.jacobian.swapaxes(0, 1).reshape(matrix.shape[1], -1)).reshape(
            matrix.shape[0], len(self.jacobian), -1
        )
        return Gaussian(self.mean @ matrix.T, jacobian.swapaxes(0, 1), self.variances, abs(matrix) @ self.truncation)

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
        for chain, share in zip(self.chains, self.shares, strict=True):
            for member in chain.members:
                weights[member.link] += share * member.weights.sum()
        return {link: float(weight) for link, weight in weights.most_common() if weight >= 0.005}

    @property
    def outliers(self) -> list[int]:
        """The runs that were set aside in a coordinate that matters."""
        chains = (chain for chain, share in zip(self.chains, self.shares, strict=True) if share > 0.01)
        return sorted({row for chain in chains for row in chain.outliers})

    @property
    def shares(self) -> Array:
        """Each coordinate's share of the output's variance."""
        spreads = self.basis.spreads(np.column_stack([chain.y for chain in self.chains])) ** 2 + 1e-300
        return spreads / spreads.sum()

    def gaussian(self, x: Array, noisy: bool = True) -> Gaussian:
        """At features (m, d). With `noisy`, the variances include the scatter that was learned from the runs."""
        mean, variances = np.empty((2, len(x), len(self.chains)))
        for index, chain in enumerate(self.chains):
            moments = chain.predict(x)
            mean[:, index], variances[:, index] = moments.mean, moments.variance + noisy * moments.noise
        return self._decoded(x, mean, variances)

    def foresee(self, x: Array, ranks: Sequence[int]) -> list[Gaussian]:
        """The belief without noise; and for a run at each rank's level, that of the mean which it would leave there."""
        found = [chain.foresee(x) for chain in self.chains]
        now = self._decoded(x, *(np.column_stack([one[part] for one in found]) for part in (0, 1)))
        told = np.stack([np.pad(one.told, [(0, 0), (0, max(ranks))]) for one in found], axis=-1)
        return [now, *(now._replace(variances=now.variances * told[:, rank]) for rank in ranks)]

    def leave_one_out(self) -> Gaussian:
        """Each of this level's runs, predicted from the others, with the basis and hyperparameters as fitted."""
        means, variances = zip(*(chain.leave_one_out() for chain in self.chains), strict=True)
        return self._decoded(self.chains[0].x, np.column_stack(means), np.column_stack(variances))

    def joint(self, x: Array, ranks: Sequence[int]) -> Iterator[tuple[Array, Array]]:
        """For each coordinate, its mean (l m,) and covariance (l m, l m) at features (m, d) at each of l levels.

        A level that lacks the coordinate has zeros.
        """
        for chain in self.chains:
            mean, covariance = np.zeros((len(ranks), len(x))), np.zeros((len(ranks), len(x), len(ranks), len(x)))
            for row, level in ((row, chain.at_rank(rank)) for row, rank in enumerate(ranks)):
                if level:
                    moments = level.against(x)(x)
                    mean[row], own = moments.mean, moments.covariance + np.diag(moments.noise)
                    for column, rank in ((column, rank) for column, rank in enumerate(ranks) if rank <= level.rank):
                        block = own if rank == level.rank else between(level, rank, x)(x)
                        covariance[row, :, column], covariance[column, :, row] = block, block.T
            yield mean.ravel(), covariance.reshape(mean.size, -1)

    def sample(self, x: Array, ranks: Sequence[int], count: int, rng: np.random.Generator) -> Array:
        """Joint draws (count, l, m, k) at l levels."""
        draws = [
            rng.multivariate_normal(*one, count, check_valid="ignore", method="eigh") for one in self.joint(x, ranks)
        ]
        coordinates, fields = np.stack(draws, axis=-1).reshape(count, len(ranks), len(x), -1), []
        for row, level in enumerate(filter(None, map(self.at_rank, ranks))):
            own = level.basis.decode(coordinates[:, row, :, : len(level.chains)].reshape(count * len(x), -1))
            fields.append(rng.normal(own, np.sqrt(level.basis.truncation)).reshape(count, len(x), -1) + level.gained(x))
        return np.stack(fields, axis=1)

    def covariance(self, x: Array, rank: int) -> Array:
        """Of each value at features (m, d) with the same value at the level of that rank, (m, m, k)."""
        other, m = self.at_rank(rank), len(x)
        assert other
        here, there = (
            np.broadcast_to(j, (m, *j.shape[1:])) for j in (one.gaussian(x).jacobian for one in (self, other))
        )
        total = np.eye(m)[..., None] * self.basis.truncation * (rank == self.rank)
        for index, (_, covariance) in zip(range(len(other.chains)), self.joint(x, [self.rank, rank]), strict=False):
            total += covariance[:m, m:, None] * here[:, None, :, index] * there[:, :, index]
        return total

    def gained(self, x: Array) -> Array | float:
        return inherited(self.layers[-1].gain, self.lower, x)

    def at_rank(self, rank: int) -> "Output | None":
        """The output as it was once the level of that rank had been fitted."""
        layers = tuple(layer for layer in self.layers if layer.rank <= rank)
        return Output(layers, tuple(filter(None, (chain.at_rank(rank) for chain in self.chains)))) if layers else None

    def believing(self, rank: int, x: Array) -> "Output":
        return replace(self, chains=tuple(chain.believing(rank, x) for chain in self.chains))

    def _decoded(self, x: Array, mean: Array, variances: Array) -> Gaussian:
        field = self.basis.decode(mean) + self.gained(x)
        return Gaussian(field, self.basis.jacobian(mean), variances, self.basis.truncation)


def inherited(gain: Gain | None, lower: Output | None, x: Array) -> Array | float:
    """What a level's gain, and those below it, add to the field that the coordinates describe."""
    if not gain or not lower:
        return 0.0
    passed = gain.common * lower.gained(x) + gain.shift
    return passed + (gain(lower.gaussian(x).mean) if gain.slopes.any() else 0.0)
