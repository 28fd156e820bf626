"""What a level tells the one above it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from krigflow.records import Array


class Moments(NamedTuple):
    """A level at m points: mean, variance without noise and the noise's variance (m,); covariance with k anchors.

    `step` (m,) is the standardised part of the level below that this level does not explain: the way that the levels
    have been moving, along which the next may go on. `told` (m, ranks), if asked for, is the share of the variance
    that a run at the same point would settle, at the level of each rank up to this one.
    """

    mean: Array
    variance: Array
    noise: Array
    step: Array
    covariance: Array
    told: Array

    @classmethod
    def nothing(cls, points: int, anchors: int) -> "Moments":
        """What lies below the lowest level."""
        zeros = np.zeros(points)
        return cls(zeros, zeros, zeros, zeros, np.broadcast_to(0.0, (points, anchors)), np.empty((points, 0)))


Predictor = Callable[[Array], Moments]
