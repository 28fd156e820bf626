"""The marginal likelihood of a kernel's hyperparameters, with its gradient and curvature."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from krigflow.gp.kernel import Kernel
from krigflow.gp.pairs import Pairs
from krigflow.records import Array

JITTERS = [10.0**power for power in range(-14, 0)]  # shares of the diagonal, tried in turn against round-off


class Derivatives(NamedTuple):
    """Of the cost: in the hyperparameters (p,) and (p, p); and in the inputs (n, d), through the correlations.

    If `pulled` is asked for, `pulls` has one more column, for g.
    """

    gradient: Array
    curvature: Array
    pulls: Array


Expansion = tuple[float, Callable[..., Derivatives]]


@dataclass(frozen=True)
class Likelihood:
    """Runs y (n,) at `pairs`, the training points with themselves, with any known noise variances."""

    kernel: Kernel
    pairs: Pairs
    y: Array
    noise: Array | float = 0.0

    @property
    def runs(self) -> int:
        return len(self.y)

    @cached_property
    def residual(self) -> Array:
        return self.y - self.kernel.slope * self.pairs.a.mean

    def factor(self, theta: Array, matrix: Array) -> Array:
        """The lower Cholesky factor of one noise-free matrix plus its noise. Overwrites the matrix's diagonal."""
        step = len(matrix) + 1
        clean = matrix.diagonal() + (np.exp(theta[0]) + self.noise)
        for jitter in JITTERS:
            matrix.flat[::step] = clean * (1 + jitter * len(clean) ** 0.5)
            factor, failed = lapack.dpotrf(matrix.T, lower=True, clean=True)
            if not failed:
                return factor
        raise np.linalg.LinAlgError("the kernel matrix is not positive definite")

    def cost(self, theta: Array) -> Array:
        """Minus the log likelihood of each vector in theta (s, p)."""
        matrices = self.kernel.matrix(theta, self.pairs)
        factors = [self.factor(*both) for both in zip(theta, matrices, strict=True)]
        white = np.array([lapack.dtrtrs(factor, self.residual, lower=True)[0] for factor in factors])
        return self._cost(np.array([factor.diagonal() for factor in factors]), white)

    def expand(self, theta: Array) -> Expansion:
        """The cost at one vector (p,), and a function that gives its gradient and curvature there.

        With P the precision, a = P y and dK_i = dK/dtheta_i, the gradient is sum((P - a a^T) * dK_i) / 2. The curvature
        is the average information (dK_i a)^T P (dK_j a) / 2, which needs no further product of two n by n matrices.
        """
        parts = list(self.kernel.parts(theta[None], self.pairs))
        factor = self.factor(theta, self.kernel.matrix(theta[None], self.pairs, parts)[0])
        white = lapack.dtrtrs(factor, self.residual, lower=True)[0]

        def derivatives(pulled: bool = False) -> Derivatives:
            a = lapack.dtrtrs(factor, white, lower=True, trans=True)[0]
            w = precision(factor)
            w -= a[:, None] * a
            traces, vectors, pulls = self.kernel.derivatives(theta, self.pairs, parts, w, a)
            if pulled:
                lower = self.kernel.lower_pulls(theta, self.pairs, parts, w) - self.kernel.slope * a
                pulls = np.column_stack([pulls, lower])
            traces[0], vectors[0] = np.exp(theta[0]) * w.trace(), np.exp(theta[0]) * a
            scores = lapack.dtrtrs(factor, vectors.T, lower=True)[0]
            return Derivatives(traces / 2, scores.T @ scores / 2, pulls)

        return float(self._cost(factor.diagonal(), white)), derivatives

    def _cost(self, diagonal: Array, white: Array) -> Array:
        return (np.log(diagonal) + white**2 / 2).sum(axis=-1) + len(self.y) * np.log(2 * np.pi) / 2


@dataclass(frozen=True)
class Pooled:
    """Independent outputs at the same runs, under the same hyperparameters."""

    parts: Sequence[Likelihood]

    @property
    def kernel(self) -> Kernel:
        return self.parts[0].kernel

    @property
    def runs(self) -> int:
        return self.parts[0].runs

    def cost(self, theta: Array) -> Array:
        return np.sum([part.cost(theta) for part in self.parts], axis=0)

    def expand(self, theta: Array) -> Expansion:
        costs, functions = zip(*(part.expand(theta) for part in self.parts), strict=True)
        return sum(costs), lambda: Derivatives._make(
            map(sum, zip(*(function() for function in functions), strict=True))
        )


def precision(factor: Array) -> Array:
    """The inverse of a matrix, from its lower Cholesky factor."""
    lower = lapack.dpotri(factor, lower=True)[0]
    full = lower.T + lower
    full.flat[:: len(full) + 1] = lower.diagonal()
    return full
