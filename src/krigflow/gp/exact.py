"""The exact posterior of a Gaussian process, for a batch of hyperparameter vectors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack

from krigflow.gp.likelihood import Likelihood, precision
from krigflow.gp.pairs import Pairs
from krigflow.records import Array


@dataclass(frozen=True)
class Process:
    """The runs in `likelihood`, under each of s vectors in theta (s, p)."""

    likelihood: Likelihood
    theta: Array

    @cached_property
    def factors(self) -> list[Array]:
        matrices = self.likelihood.kernel.matrix(self.theta, self.likelihood.pairs)
        return [self.likelihood.factor(*both) for both in zip(self.theta, matrices, strict=True)]

    @cached_property
    def white(self) -> Array:
        return np.array([lapack.dtrtrs(factor, self.likelihood.residual, lower=True)[0] for factor in self.factors])

    def predict(self, pairs: Pairs) -> tuple[Array, Array, Array]:
        """At m points, paired with the training points: means (s, m), noise-free variances (s, m), and V (s, m, n).

        V is K(points, runs) L^-T, so the posterior covariance of two sets is their prior covariance less V V'^T.
        """
        kernel = self.likelihood.kernel
        v = kernel.matrix(self.theta, pairs)
        for factor, block in zip(self.factors, v, strict=True):
            block[:] = blas.dtrsm(1.0, factor, block.T, lower=True, overwrite_b=True).T
        mean = kernel.slope * pairs.a.mean + (v @ self.white[..., None])[..., 0]
        variance = kernel.diagonal(self.theta, pairs.a) - np.einsum("smn,smn->sm", v, v)
        return mean, np.maximum(variance, 0), v

    def mean(self, pairs: Pairs) -> Array:
        """The means of `predict` alone, for less."""
        kernel = self.likelihood.kernel
        return kernel.slope * pairs.a.mean + (kernel.matrix(self.theta, pairs) @ self._weights)[..., 0]

    def solve(self, v: Array) -> Array:
        """V L^-1 (s, m, n): for the V of `predict`, the weight of each run in each mean."""
        both = zip(self.factors, v, strict=True)
        return np.array([blas.dtrsm(1.0, factor, block.T, lower=True, trans_a=True).T for factor, block in both])

    @cached_property
    def _weights(self) -> Array:
        return self.solve(self.white[:, None]).swapaxes(1, 2)

    def leave_one_out(self) -> tuple[Array, Array]:
        """Means and variances (s, n) of each run given the others: y_i - (P y)_i / P_ii and 1 / P_ii."""
        precisions = np.array([precision(factor) for factor in self.factors])
        variance = 1 / np.einsum("sii->si", precisions)
        return self.likelihood.y - precisions @ self.likelihood.residual * variance, variance
