"""What a search is after. A goal turns outputs into losses (n, k), and a belief about them into one about those."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import erfcx, gammainc, logsumexp, ndtr

from krigflow.fidelity.output import Gaussian
from krigflow.records import Array
from krigflow.search.pareto import open_boxes

TINY = 1e-300


class Bar(NamedTuple):
    """What a run has to beat: a front of losses (f, k), and the losses (k,) past which it is worth nothing."""

    front: Array
    worst: Array


@dataclass(frozen=True)
class Extremes:
    """The least of each of a few scalar outputs or, where its sign is -1, the greatest."""

    signs: Mapping[str, float]

    @property
    def name(self) -> str:
        return "pareto" if len(self.signs) > 1 else "minimize" if self._signs[0] > 0 else "maximize"

    @property
    def outputs(self) -> list[str]:
        return list(self.signs)

    def loss(self, y: Mapping[str, Array]) -> Array:
        return np.hstack([y[name] for name in self.signs]) * self._signs

    def shown(self, loss: Array) -> Array:
        """Losses in the user's terms."""
        return loss * self._signs

    def as_loss(self, shown: float) -> float:
        return shown * self._signs[0]

    def moments(self, beliefs: Mapping[str, Gaussian]) -> tuple[Array, Array]:
        """The mean and variance (m, k) of the losses."""
        means = {name: beliefs[name].mean for name in self.signs}
        return self.loss(means), np.hstack([beliefs[name].variance for name in self.signs])

    def log_gain(self, mean: Array, variance: Array, bar: Bar, floor: Array | float = 0.0) -> Array:
        """The log of the volume (m,) that Gaussian losses are expected to add to the front; for one, its improvement.

        A box from l to u adds the product, over the losses y, of E[max(0, u - y)] - E[max(0, l - y)].
        """
        boxes = open_boxes(*bar)
        logs = np.zeros((len(mean), len(boxes)))
        for index, ends in enumerate(boxes.T):
            edges, places = np.unique(ends, return_inverse=True)
            gains = _log_improvement(edges[1:] - (mean + floor)[:, [index]], variance[:, [index]])
            lower, upper = np.pad(gains, [(0, 0), (1, 0)], constant_values=-np.inf)[:, places].swapaxes(0, 1)
            logs += upper + log_rest(lower, upper)
        return logsumexp(logs, axis=1) if len(boxes) > 1 else logs[:, 0]

    def negligible(self, losses: Array, tolerance: float) -> float:
        """The gain that is not worth a run: `tolerance` times the volume that the losses so far span."""
        return tolerance * float(np.ptp(losses, axis=0).prod())

    @cached_property
    def _signs(self) -> Array:
        return np.array(list(self.signs.values()), float)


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
        return np.hstack(misfits).sum(axis=1, keepdims=True)

    def shown(self, loss: Array) -> Array:
        """The relative misfit."""
        return np.sqrt(loss)

    def as_loss(self, shown: float) -> float:
        return shown * abs(shown)

    def moments(self, beliefs: Mapping[str, Gaussian]) -> tuple[Array, Array]:
        """For r + A z with standard z: E|.|^2 = r.r + tr A^T A, and its variance is 4 |A^T r|^2 + 2 |A^T A|^2."""
        means, variances = [], []
        for name, target in self.targets.items():
            square, projected, gram = beliefs[name].against(target, np.full(len(target), self._scales[name]))
            means.append(square + np.einsum("mqq->m", gram))
            variances.append(4 * (projected**2).sum(axis=1) + 2 * (gram**2).sum(axis=(1, 2)))
        return np.sum(means, axis=0)[:, None], np.sum(variances, axis=0)[:, None]

    def log_gain(self, mean: Array, variance: Array, bar: Bar, floor: Array | float = 0.0) -> Array:
        """log E[max(0, b - loss)] for a gamma loss: b P(k, c) - mean P(k + 1, c), with c = k b / mean.

        b is the best so far, less a `floor` that is added to the loss.
        """
        mean, best = np.maximum(mean, TINY), np.maximum(bar.front.min(initial=bar.worst[0]) - floor, 0)
        shape = np.clip(mean / np.maximum(variance / mean, 1e-8 * mean), 0.5, None)
        cut = shape * np.minimum(best, 1e10 * mean) / mean
        gain = best * gammainc(shape, cut) - mean * gammainc(shape + 1, cut)
        return np.where(gain > TINY, np.log(np.maximum(gain, TINY)), np.log(TINY) - np.log1p(mean))[:, 0]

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
        return np.full((len(y[self.output]), 1), np.nan)

    def shown(self, loss: Array) -> Array:
        return loss

    def as_loss(self, shown: float) -> float:
        return shown


Goal = Extremes | Match | Explore


def log_rest(part: Array, whole: Array) -> Array:
    """From the logs of a part and of its whole, the log of the share that is left."""
    return np.log(np.maximum(-np.expm1(np.fmin(part - whole, 0)), TINY))


def _log_improvement(lead: Array, variance: Array) -> Array:
    """log E[max(0, y)] for a Gaussian y of mean `lead`: log(s (phi(z) + z Phi(z))), with z = lead / s.

    Below z = -1 the density is factored out, so that the order of hopeless points is kept.
    """
    deviation = np.sqrt(np.maximum(variance, 1e-30 * lead**2 + TINY))
    z = lead / deviation
    above, below = np.maximum(z, -1), np.minimum(z, -1)
    near = np.log(np.exp(-(above**2) / 2) / np.sqrt(2 * np.pi) + above * ndtr(above))
    ratio = np.where(below < -1e3, below**-2, 1 + below * np.sqrt(np.pi / 2) * erfcx(-below / np.sqrt(2)))
    far = np.log(np.maximum(ratio, TINY) / np.sqrt(2 * np.pi)) - below**2 / 2
    return np.log(deviation) + np.where(z > -1, near, far)
