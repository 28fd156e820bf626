"""Monotone maps from an output's own units to the standard scale on which a process models it."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from krigflow.records import Array, record

REACH = 4.0  # a logarithm holds from the least value over this to the greatest times this
GAP = 0.003  # of the values' range: how far beyond them a sigmoid's poles lie


@record
class Warp:
    """z = (h(y) - centre) / spread, where h is of the `kind` between `low` and `high`, and straight beyond them.

    The straight ends define it for every value, and keep a wild z from becoming an astronomical y.
    """

    kind: str = "none"
    low: float = 0.0
    high: float = 0.0
    centre: float = 0.0
    spread: float = 1.0

    @classmethod
    def over(cls, y: Array, kind: str) -> "Warp":
        """A warp of that kind around the values or, if they do not allow one, a straight one."""
        if kind == "log" and one_sign(y):
            sizes = np.abs(y).min() / REACH, np.abs(y).max() * REACH
            return cls(kind, *sorted(float(size * np.sign(y[0])) for size in sizes))
        return cls(kind, float(y.min()), float(y.max())) if kind == "sigmoid" and np.ptp(y) else cls()

    def standardising(self, y: Array, otherwise: float | None = None) -> "Warp":
        """The warp that gives y a mean of 0 and a spread of 1. Values that do not vary take the spread `otherwise`."""
        bent = self._bent(y)[0]
        size, centre = float(np.abs(bent).max()), float(bent.sum() / len(y))
        spread = float(np.linalg.norm(bent - centre)) / max(len(y) - 1, 1) ** 0.5
        return replace(self, centre=centre, spread=spread if spread > 1e-14 * size else otherwise or size or 1.0)

    def forward(self, y: Array) -> tuple[Array, Array]:
        """z and dz/dy."""
        bent, slope = self._bent(y)
        return (bent - self.centre) / self.spread, slope / self.spread

    def inverse(self, z: Array) -> Array:
        bent = self.centre + self.spread * z
        if self.kind == "none":
            return bent
        inside = bent.clip(*self._bent(np.array([self.low, self.high]))[0])
        if self.kind == "log":
            y = np.sign(self.low) * np.exp(np.sign(self.low) * inside)
        else:
            y = self.low + (self.high - self.low) * ((1 + 2 * GAP) * expit(inside) - GAP)
        return y + (bent - inside) / self._slope(y)

    def to_standard(self, y: Array, variance: Array) -> tuple[Array, Array]:
        """For an uncertain y: z, and its deviation over that of y. A logarithm takes y as log-normal."""
        z, slope = self.forward(y)
        if self.kind == "none":
            return z, slope
        relative = variance * (slope * self.spread) ** 2 + 1e-300
        return z, slope * np.sqrt(np.log1p(relative) / relative)

    def from_standard(self, z: Array, variance: Array) -> tuple[Array, Array]:
        """For a Gaussian z: the median of y, and its deviation about that over z's, by three-point Gauss-Hermite."""
        if self.kind == "none":
            return self.inverse(z), np.full_like(z, self.spread)
        step = np.sqrt(3 * variance + 1e-12)
        below, middle, above = self.inverse(np.array([z - step, z, z + step]))
        return middle, np.hypot(above - middle, middle - below) / (2**0.5 * step)

    def _bent(self, y: Array) -> tuple[Array, Array]:
        if self.kind == "none":
            return y, np.ones_like(y)
        inside = y.clip(self.low, self.high)
        bent = (
            np.sign(self.low) * np.log(np.abs(inside)) if self.kind == "log" else np.log(np.divide(*self._gaps(inside)))
        )
        slope = self._slope(inside)
        return bent + slope * (y - inside), slope

    def _slope(self, y: Array) -> Array:
        return 1 / np.abs(y) if self.kind == "log" else np.add(*np.reciprocal(self._gaps(y)))

    def _gaps(self, y: Array) -> tuple[Array, Array]:
        gap = GAP * (self.high - self.low)
        return y - self.low + gap, self.high - y + gap


def one_sign(y: Array) -> bool:
    return bool((y > 0).all() or (y < 0).all())


def saturates(y: Array) -> bool:
    """Whether many values crowd at each end of their range, as those of a switch do."""
    margin = 0.01 * np.ptp(y)
    return bool(min(np.sum(y < y.min() + margin), np.sum(y > y.max() - margin)) >= max(3, len(y) / 8))
