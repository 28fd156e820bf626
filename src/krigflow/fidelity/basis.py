"""A field as a few coordinates. Each level keeps the coordinates of those below, and adds the ones that they lack."""

import numpy as np
from scipy.linalg import eigh

from krigflow.gp.profiles import neighbours
from krigflow.latent.space import LatentSpace
from krigflow.records import Array, record

NEGLIGIBLE = 2e-4  # of the field's spread: what may be left to the truncation
MOST_ADDED = 16
FOLDS = 5


@record
class Basis:
    """y (k,) = latent.decode(h) + centre + r @ directions + a truncation error of variance `truncation` (k,).

    The coordinates are h, if there is a latent space, and then r, which `duals` (r, k) pick out of a field.
    """

    latent: LatentSpace | None
    centre: Array
    directions: Array
    duals: Array
    truncation: Array

    @classmethod
    def start(cls, size: int, latent: LatentSpace | None = None) -> "Basis":
        return cls(latent, np.zeros(size), np.empty((0, size)), np.empty((0, size)), np.zeros(size))

    @classmethod
    def identity(cls, size: int) -> "Basis":
        return cls(None, np.zeros(size), np.eye(size), np.eye(size), np.zeros(size))

    @classmethod
    def unmixing(cls, x: Array, y: Array) -> "Basis":
        """For a few values y (n, k) in any units: coordinates that are uncorrelated, as are their changes.

        The changes are from each run to its nearest neighbour in x. If the values mix independent processes of
        different length scales, these coordinates are those processes.
        """
        scale = np.where(np.ptp(y, axis=0) > 0, y.std(axis=0), 1)
        z, x = (y - y.mean(axis=0)) / scale, np.nan_to_num(x)
        changes = z - z[neighbours(x, 1)[:, 0]]
        rotation = eigh(changes.T @ changes, z.T @ z + 1e-9 * np.eye(len(scale)))[1]
        return cls(None, y.mean(axis=0), np.linalg.inv(rotation) * scale, rotation.T / scale, np.zeros(len(scale)))

    @property
    def codes(self) -> int:
        return self.latent.size if self.latent else 0

    def encode(self, y: Array) -> Array:
        """Fields (n, k) as coordinates (n, q)."""
        h, rest = self._split(y)
        return np.hstack([h, rest @ self.duals.T])

    def variances(self, noise: Array) -> Array:
        """The coordinates' variances (n, q), for fields whose values have independent errors of variances (n, k)."""
        if not self.latent:
            return noise @ self.duals.T**2
        return noise @ np.linalg.pinv(self.jacobian(np.zeros((1, self.codes)))[0]).T ** 2

    def decode(self, coordinates: Array) -> Array:
        h, r = np.split(coordinates, [self.codes], axis=1)
        return (self.latent.decode(h) if self.latent else 0) + self.centre + r @ self.directions

    def jacobian(self, coordinates: Array) -> Array:
        """The derivative of `decode`: (n, k, q), or (1, k, q) where it is the same everywhere."""
        if not self.latent:
            return self.directions.T[None]
        curved = self.latent.jacobian(coordinates[: 1 if self.latent.method == "pca" else None, : self.codes])
        return np.concatenate([curved, np.broadcast_to(self.directions.T, (len(curved), *self.directions.T.shape))], 2)

    def spreads(self, coordinates: Array) -> Array:
        """How far each coordinate's scatter moves the field."""
        return coordinates.std(axis=0) * np.sqrt((self.jacobian(coordinates) ** 2).sum(axis=1).mean(axis=0))

    def extended(self, y: Array) -> "Basis":
        """The basis with what a level's fields (n, k) need beyond it. Existing coordinates keep their values.

        The truncation is what the same rule leaves of held-out fields, so it counts directions not yet seen.
        """
        rest = self._split(y)[1]
        rest -= rest @ self.directions.T @ self.directions
        spread = np.linalg.norm(y - y.mean(axis=0)) / np.sqrt(len(y))
        allowed = max(NEGLIGIBLE * spread, 1e-12 * np.abs(y).max())
        missed = np.zeros_like(rest)
        for fold in range(min(FOLDS, len(y)) if len(y) > 1 else 0):
            held = np.arange(len(y)) % FOLDS == fold
            mean, directions = _principal(rest[~held], allowed)
            missed[held] = (rest[held] - mean) - (rest[held] - mean) @ directions.T @ directions
        mean, directions = _principal(rest, allowed)
        if not self.codes + len(self.directions) + len(directions):
            directions = np.eye(1, y.shape[1])
        directions = np.vstack([self.directions, directions])
        return Basis(self.latent, self.centre + mean, directions, directions, (missed**2).mean(axis=0))

    def _split(self, y: Array) -> tuple[Array, Array]:
        if not self.latent:
            return y[:, :0], y - self.centre
        h = self.latent.encode(y)
        return h, y - self.latent.decode(h) - self.centre


def _principal(rows: Array, allowed: float) -> tuple[Array, Array]:
    """The rows' mean, and the fewest directions that leave an RMS length of at most `allowed`."""
    mean = rows.mean(axis=0)
    _, lengths, directions = np.linalg.svd(rows - mean, full_matrices=False)
    left = np.sqrt(np.cumsum(lengths[::-1] ** 2)[::-1] / len(rows))
    return mean, directions[: min(int((left > allowed).sum()), MOST_ADDED)]
