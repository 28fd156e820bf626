"""A mixture of Student distributions fitted to a cloud of points: cheap, and heavy in the tails."""

from dataclasses import dataclass
from math import lgamma

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from krigflow.records import Array
from krigflow.sampling.proposal import Mixture, Proposal
from krigflow.sampling.whitening import Whitened, Whitening, covariance_of

COUNTS = (1, 2, 4, 8, 16, 32)
POINTS_AN_AXIS = 6
ITERATIONS = 8


@dataclass(frozen=True)
class Student:
    """The multivariate t with scale matrix factor factor^T and d + 4 degrees of freedom."""

    centre: Array
    factor: Array

    @property
    def freedom(self) -> int:
        """Growing with d, it keeps the draws' radii about as spread in any dimension."""
        return len(self.centre) + 4

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Independent draws (count, d)."""
        radii = np.sqrt(self.freedom / rng.chisquare(self.freedom, (count, 1)))
        return self.centre + radii * rng.normal(size=(count, len(self.centre))) @ self.factor.T

    def log_density(self, x: Array) -> Array:
        """The log density (n,) at points (n, d)."""
        d, nu = len(self.centre), self.freedom
        squares = np.sum((np.linalg.inv(self.factor) @ (x - self.centre).T) ** 2, axis=0)
        constant = lgamma((nu + d) / 2) - lgamma(nu / 2) - d / 2 * np.log(nu * np.pi)
        return constant - np.log(self.factor.diagonal()).sum() - (nu + d) / 2 * np.log1p(squares / nu)


def fit_clusters(x: Array, rng: np.random.Generator) -> Proposal:
    """Fit points (n, d) in the unit cube, doubling the number of clusters while Akaike's criterion keeps up."""
    x = np.unique(x, axis=0)
    n, d = x.shape
    whitening = Whitening.of(x)
    y, _ = whitening.forward(x)
    fits, scores = [], []
    for count in COUNTS:
        fits.append(_refine(y, _seed(x, count, rng)))
        scores.append(fits[-1].log_density(y).sum() - len(fits[-1].parts) * (d + 1) * (d + 2))
        if n < 2 * count * POINTS_AN_AXIS * (d + 1) or len(scores) - np.argmax(scores) > 2:
            break
    return Whitened(whitening, fits[np.argmax(scores)])


def _seed(x: Array, count: int, rng: np.random.Generator) -> Array:
    """Memberships (count, n) about k-means++ seeds, found before whitening draws distant modes together."""
    squares = [cdist(x[[rng.integers(len(x))]], x, "sqeuclidean")[0]]
    while len(squares) < count:
        nearest = np.min(squares, axis=0)
        squares.append(cdist(x[[rng.choice(len(x), p=nearest / nearest.sum())]], x, "sqeuclidean")[0])
    return 1.0 * (np.argmin(squares, axis=0) == np.arange(count)[:, None])


def _refine(y: Array, memberships: Array) -> Mixture:
    """Alternate between the clusters' moments and the points' memberships, dropping clusters too small to fit."""
    for _ in range(ITERATIONS if len(memberships) > 1 else 1):
        sizes = memberships.sum(axis=1)
        kept = sizes >= min(2 * (y.shape[1] + 1), sizes.max())
        parts = [Student(m @ y / m.sum(), np.linalg.cholesky(covariance_of(y, m))) for m in memberships[kept]]
        mixture = Mixture(tuple(parts), tuple(sizes[kept] / sizes[kept].sum()))
        memberships = softmax(mixture.log_terms(y), axis=0)
    return mixture
