"""One of the ways to model a level that the level averages over."""

from typing import NamedTuple

import numpy as np

from krigflow.fidelity.moments import Moments
from krigflow.fidelity.warps import Warp
from krigflow.gp.deep import Hidden
from krigflow.gp.kernel import Kernel
from krigflow.gp.pairs import Pairs, Points
from krigflow.gp.variational import Narrowing
from krigflow.records import Array, record


class Seen(NamedTuple):
    """Some inputs and the level below there, on a member's own scale. `slope` brings covariances to that scale.

    `settled` (m, r) is the U of a `Narrowing`.
    """

    points: Points
    slope: Array | None
    settled: Array | None = None

    def paired(self, other: "Seen", covariance: Array) -> Pairs:
        if self.slope is None:
            return Pairs(self.points, other.points)
        scaled = self.slope[:, None] * covariance * other.slope
        if self.settled is not None and other.settled is not None:
            scaled -= self.settled @ other.settled.T
        return Pairs(self.points, other.points, scaled)


@record
class View:
    """What a member's kernel is given: the inputs that are `used`, the hidden layers' values, and the level below."""

    used: Array
    hidden: tuple[Hidden, ...]
    lower_warp: Warp | None
    narrowing: Narrowing | None = None

    def __call__(self, x: Array, below: Moments) -> Seen:
        inputs = np.column_stack([x[:, self.used], *(layer(x) for layer in self.hidden)])
        if self.lower_warp is None:
            return Seen(Points.certain(inputs), None)
        mean, slope = self.lower_warp.to_standard(below.mean, below.variance)
        variance, settled = below.variance * slope**2, None
        if self.narrowing:
            shift, settled = self.narrowing(slope[:, None] * below.covariance[:, : len(self.narrowing.whitening)])
            mean, variance = mean + shift, np.maximum(variance - (settled**2).sum(axis=1), 0)
        return Seen(Points(inputs, mean, variance, below.step), slope, settled)


@record
class Member:
    """A link, a kernel and warps, with s hyperparameter vectors (s, p).

    Each vector has a weight in the level's variance and another, `centring`, in its mean. Each kind sums to one over
    the level.
    """

    link: str
    view: View
    kernel: Kernel
    warp: Warp
    theta: Array
    weights: Array
    centring: Array


class Draws(NamedTuple):
    """A member at m points under each vector, (s, m), in the output's units. `slope` brings its process to those.

    `v` (s, m, n) is that of `Process.predict`.
    """

    mean: Array
    variance: Array
    noise: Array
    slope: Array
    v: Array
    seen: Seen
