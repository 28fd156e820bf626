"""What a level tells the one above it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from krigflow.records import Array


class Moments(NamedTuple):
    """A level at m points: mean, variance without noise and the noise's variance (m,); covariance with k anchors.

    `step` (m,) is the standardised part of the level below that this level does not explain: the way that the levels
    have been moving, along which the next may go on.
    """

    mean: Array
    variance: Array
    noise: Array
    step: Array
    covariance: Array

    @classmethod
    def nothing(cls, points: int, anchors: int) -> "Moments":
        """What lies below the lowest level."""
        zeros = np.zeros(points)
        return cls(zeros, zeros, zeros, zeros, np.broadcast_to(0.0, (points, anchors)))


Predictor = Callable[[Array], Moments]
