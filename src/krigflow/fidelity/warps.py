"""Monotone maps from an output's own units to the standard scale on which a process models it."""

import numpy as np

from krigflow.records import Array, record


@record
class Warp:
    """z = (h(y) - centre) / spread, with h(y) = y, or asinh(y / knee) if there is a knee.

    Far above the knee asinh is the logarithm, and unlike it, it is defined for every value.
    """

    centre: float
    spread: float
    knee: float = 0.0

    @classmethod
    def standardising(cls, y: Array, knee: float = 0.0, otherwise: float | None = None) -> "Warp":
        """The warp that gives y a mean of 0 and a spread of 1. Values that do not vary take the spread `otherwise`."""
        bent = cls(0.0, 1.0, knee).forward(y)[0]
        size = float(np.abs(bent).max())
        spread = float(bent.std(ddof=1)) if np.ptp(bent) > 1e-14 * size else otherwise or size or 1.0
        return cls(float(bent.mean()), spread, knee)

    def forward(self, y: Array) -> tuple[Array, Array]:
        """z and dz/dy."""
        if not self.knee:
            return (y - self.centre) / self.spread, np.full_like(y, 1 / self.spread)
        bent = np.arcsinh(y / self.knee)
        return (bent - self.centre) / self.spread, 1 / (self.spread * np.hypot(y, self.knee))

    def inverse(self, z: Array) -> tuple[Array, Array]:
        """y and dy/dz."""
        bent = self.centre + self.spread * z
        if not self.knee:
            return bent, np.full_like(z, self.spread)
        bent = bent.clip(-30, 30)
        return self.knee * np.sinh(bent), self.spread * self.knee * np.cosh(bent)
