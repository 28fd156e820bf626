"""A latent space, as it is stored and used. Nothing here needs TensorFlow."""

import numpy as np

from krigflow.errors import KrigflowError
from krigflow.neural.network import Network
from krigflow.records import Array, record


@record
class Coder:
    """Maps between vectors of k values and codes. Each way is a sum of networks, of which the first is linear."""

    centre: Array
    encoder: tuple[Network, ...]
    decoder: tuple[Network, ...]

    @property
    def linear(self) -> bool:
        """Whether it is a plain projection."""
        return len(self.decoder) == 1

    def encode(self, x: Array) -> Array:
        """Map (n, k) to (n, size)."""
        return np.sum([network((x - self.centre).T) for network in self.encoder], axis=0).T

    def decode(self, h: Array) -> Array:
        """Map (n, size) to (n, k)."""
        return self.centre + np.sum([network(h.T) for network in self.decoder], axis=0).T

    def error(self, x: Array) -> float:
        """The RMS length of what is lost by encoding and decoding the rows of x."""
        return float(np.linalg.norm(self.decode(self.encode(x)) - x) / np.sqrt(len(x)))

    def standardised(self, x: Array) -> "Coder":
        """The same reconstructions, through codes that have mean 0 and variance 1 over the rows of x."""
        h = self.encode(x)
        mean, std = h.mean(axis=0)[:, None], h.std(axis=0)
        shift = -mean / std[:, None] / len(self.encoder)
        return Coder(
            self.centre,
            tuple(network.then(np.diag(1 / std), shift) for network in self.encoder),
            tuple(network.after(np.diag(std), mean) for network in self.decoder),
        )


@record
class LatentSpace:
    """A few coordinates, centred and of order one, that stand for vectors of k values.

    `codes` (n, size) are the encoded examples, in their order, or a random 5,000 of them. `error` is the RMS error in
    reconstructing held-out examples over the examples' RMS distance from their mean, and `pca_error` is the same for
    PCA at this size. `reason` says what was chosen and why.
    """

    coder: Coder
    codes: Array
    error: float
    pca_error: float
    reason: str

    @property
    def size(self) -> int:
        """The number of coordinates in a code."""
        return self.codes.shape[1]

    @property
    def method(self) -> str:
        """What was kept: "pca" or "autoencoder"."""
        return "pca" if self.coder.linear else "autoencoder"

    def encode(self, x: Array) -> Array:
        """Map vectors (n, k) to codes (n, size)."""
        return self.coder.encode(_rows(x, len(self.coder.centre), "vectors"))

    def decode(self, h: Array) -> Array:
        """Map codes (n, size) to vectors (n, k)."""
        return self.coder.decode(_rows(h, self.size, "codes"))

    def jacobian(self, h: Array) -> Array:
        """The derivative of `decode` at codes (n, size): (n, k, size).

        The decoder is analytic, so Im decode(h + i t e_j) / t is column j, exact to rounding for a tiny t.
        """
        h, t = _rows(h, self.size, "codes"), 1e-20
        return np.stack([self.coder.decode(h + 1j * t * axis).imag / t for axis in np.eye(self.size)], axis=-1)


def _rows(values: Array, width: int, name: str) -> Array:
    values = np.asarray(values, float)
    if values.ndim != 2 or values.shape[1] != width:
        raise KrigflowError(f"The {name} have shape {values.shape}. Give an (n, {width}) array, one to a row.")
    return values
