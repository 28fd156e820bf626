"""A fixed change of variables that makes a narrow, correlated cloud in the unit cube round and of order one."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit, ndtr, ndtri

from krigflow.records import Array, record
from krigflow.sampling.proposal import Proposal

THINNEST = 1e-12


@record
class Whitening:
    """y = factor^-1 (z - centre), where z is the normal quantile of x on the `opened` axes, and x itself on the rest.

    Opening an axis onto the whole line suits a cloud that fills it or presses on a face, but would bend a long straight
    ridge. Through an axis that is not opened, y can lead outside the cube.
    """

    opened: Array
    centre: Array
    factor: Array

    @classmethod
    def of(cls, x: Array) -> "Whitening":
        """Whiten points (n, d), opening each axis where that makes them likelier under a Gaussian."""
        closed = np.zeros(x.shape[1], bool)
        quantiles, _ = _open(x, ~closed)
        gains = np.mean(quantiles**2 + np.log(2 * np.pi), axis=0) / 2
        covariance = covariance_of(np.hstack([x, quantiles]))

        def factor(opened: Array) -> Array:
            columns = np.arange(len(opened)) + len(opened) * opened
            return np.linalg.cholesky(covariance[np.ix_(columns, columns)])

        def log_likelihood(opened: Array) -> float:
            return gains[opened].sum() - np.log(factor(opened).diagonal()).sum()

        opened = closed
        for axis in np.eye(len(closed), dtype=bool):
            opened = max(opened, opened | axis, key=log_likelihood)
        opened = max(opened, ~closed, key=log_likelihood)
        return cls(opened, np.where(opened, quantiles, x).mean(axis=0), factor(opened))

    def forward(self, x: Array) -> tuple[Array, Array]:
        """y (n, d) at points x (n, d), and log |dy/dx| (n,)."""
        z, log_jacobian = _open(x, self.opened)
        return (z - self.centre) @ np.linalg.inv(self.factor).T, log_jacobian - np.log(self.factor.diagonal()).sum()

    def backward(self, y: Array) -> Array:
        """The points x (n, d) that `forward` takes to y."""
        z = self.centre + y @ self.factor.T
        return np.where(self.opened, ndtr(z), z)


@dataclass(frozen=True)
class Whitened:
    """A proposal for whitened points y, seen as one for x."""

    whitening: Whitening
    proposal: Proposal

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Independent draws (count, d)."""
        return self.whitening.backward(self.proposal.draw(count, rng))

    def log_density(self, x: Array) -> Array:
        """The log density (n,) at points (n, d) inside the cube."""
        y, log_jacobian = self.whitening.forward(x)
        return self.proposal.log_density(y) + log_jacobian


@dataclass(frozen=True)
class Unbounded:
    """A proposal on the unit cube, spread over all of space. Uniform points become logistic, with variance 1."""

    proposal: Proposal

    SLOPE = np.pi / np.sqrt(3)

    @classmethod
    def squash(cls, y: Array) -> Array:
        """The points of the cube that stand for y (n, d)."""
        return expit(cls.SLOPE * y)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Independent draws (count, d)."""
        v = np.clip(self.proposal.draw(count, rng), 1e-12, 1 - 1e-12)
        return np.log(v / (1 - v)) / self.SLOPE

    def log_density(self, y: Array) -> Array:
        """The log density (n,) at points (n, d)."""
        log_slopes = np.log(self.SLOPE) + log_expit(self.SLOPE * y) + log_expit(-self.SLOPE * y)
        return self.proposal.log_density(self.squash(y)) + log_slopes.sum(axis=1)


def covariance_of(x: Array, weights: Array | None = None) -> Array:
    """The covariance (d, d) of points (n, d), kept positive definite even where they coincide."""
    covariance = np.atleast_2d(np.cov(x, rowvar=False, aweights=weights, bias=True))
    return covariance + THINNEST * np.diag(covariance.diagonal() + THINNEST)


def _open(x: Array, opened: Array) -> tuple[Array, Array]:
    z = x.copy()
    z[:, opened] = ndtri(x[:, opened])
    return z, np.sum(z[:, opened] ** 2 + np.log(2 * np.pi), axis=1) / 2
