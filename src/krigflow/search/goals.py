"""What a search is after. A goal turns outputs into a loss, and a model's belief about them into a belief about it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import erfcx, gammainc, ndtr

from krigflow.fidelity.output import Gaussian
from krigflow.records import Array

TINY = 1e-300


@dataclass(frozen=True)
class Extreme:
    """The least of a scalar output or, with a sign of -1, the greatest."""

    output: str
    sign: float = 1.0

    @property
    def name(self) -> str:
        return "minimize" if self.sign > 0 else "maximize"

    @property
    def outputs(self) -> list[str]:
        return [self.output]

    def loss(self, y: Mapping[str, Array]) -> Array:
        return self.sign * y[self.output][:, 0]

    def shown(self, loss: Array) -> Array:
        """A loss in the user's terms."""
        return self.sign * loss

    def moments(self, beliefs: Mapping[str, Gaussian]) -> tuple[Array, Array]:
        """The mean and variance (m,) of the loss."""
        belief = beliefs[self.output]
        return self.sign * belief.mean[:, 0], belief.variance[:, 0]

    def log_gain(self, mean: Array, variance: Array, best: float) -> Array:
        """log E[max(0, best - loss)] for a Gaussian loss: log(s (phi(z) + z Phi(z))), with z = (best - mean) / s.

        Below z = -1 the density is factored out, so that the order of hopeless points is kept.
        """
        deviation = np.sqrt(np.maximum(variance, 1e-30 * (best - mean) ** 2 + TINY))
        z = (best - mean) / deviation
        above, below = np.maximum(z, -1), np.minimum(z, -1)
        near = np.log(np.exp(-(above**2) / 2) / np.sqrt(2 * np.pi) + above * ndtr(above))
        ratio = np.where(below < -1e3, below**-2, 1 + below * np.sqrt(np.pi / 2) * erfcx(-below / np.sqrt(2)))
        far = np.log(ratio / np.sqrt(2 * np.pi)) - below**2 / 2
        return np.log(deviation) + np.where(z > -1, near, far)

    def negligible(self, losses: Array, tolerance: float) -> float:
        """The gain that is not worth a run: `tolerance` times the range of the losses so far."""
        return tolerance * float(np.ptp(losses))


@dataclass(frozen=True)
class Match:
    """Outputs as near as can be to their targets (k,). The loss is the mean over outputs of |y - t|^2 / |t|^2."""

    targets: Mapping[str, Array]
    name = "match"

    @property
    def outputs(self) -> list[str]:
        return list(self.targets)

    def loss(self, y: Mapping[str, Array]) -> Array:
        misfits = [((y[name] - target) / self._scales[name]) ** 2 for name, target in self.targets.items()]
        return np.hstack(misfits).sum(axis=1)

    def shown(self, loss: Array) -> Array:
        """The relative misfit."""
        return np.sqrt(loss)

    def moments(self, beliefs: Mapping[str, Gaussian]) -> tuple[Array, Array]:
        """For r + A z with standard z: E|.|^2 = r.r + tr A^T A, and its variance is 4 |A^T r|^2 + 2 |A^T A|^2."""
        means, variances = [], []
        for name, target in self.targets.items():
            square, projected, gram = beliefs[name].against(target, np.full(len(target), self._scales[name]))
            means.append(square + np.einsum("mqq->m", gram))
            variances.append(4 * (projected**2).sum(axis=1) + 2 * (gram**2).sum(axis=(1, 2)))
        return np.sum(means, axis=0), np.sum(variances, axis=0)

    def log_gain(self, mean: Array, variance: Array, best: float) -> Array:
        """log E[max(0, best - loss)] for a gamma loss: best P(k, c) - mean P(k + 1, c), with c = k best / mean."""
        mean = np.maximum(mean, TINY)
        shape = np.clip(mean / np.maximum(variance / mean, 1e-8 * mean), 0.5, None)
        cut = shape * np.minimum(best, 1e10 * mean) / mean
        gain = best * gammainc(shape, cut) - mean * gammainc(shape + 1, cut)
        return np.where(gain > TINY, np.log(np.maximum(gain, TINY)), np.log(TINY) - np.log1p(mean))

    def negligible(self, losses: Array, tolerance: float) -> float:
        """The gain that would lower the relative misfit by `tolerance`."""
        misfit = float(np.sqrt(losses.min()))
        return tolerance * max(2 * misfit - tolerance, tolerance)

    @cached_property
    def _scales(self) -> dict[str, float]:
        """A target of zero has no relative misfit, so there it is the root mean square."""
        lengths = {name: np.linalg.norm(target) or np.sqrt(len(target)) for name, target in self.targets.items()}
        return {name: float(length * np.sqrt(len(lengths))) for name, length in lengths.items()}


@dataclass(frozen=True)
class Explore:
    """The least variance of an output over all the inputs. No run is better than another."""

    output: str
    name = "explore"

    @property
    def outputs(self) -> list[str]:
        return [self.output]

    def loss(self, y: Mapping[str, Array]) -> Array:
        return np.full(len(y[self.output]), np.nan)

    def shown(self, loss: Array) -> Array:
        return loss


Goal = Extreme | Match | Explore
