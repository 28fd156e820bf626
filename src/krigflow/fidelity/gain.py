"""The part of a link between two fields that differs from value to value.

A coarse mesh damps some wavelengths, or some places, more than others. In a basis that mixes the coordinates, and a
link for each coordinate cannot follow it; value by value it is a straight line.
"""

import numpy as np

from krigflow.records import Array, record

RIDGES = 10.0 ** np.arange(-3, 1.5, 0.5)  # over the mean square of the field below
WORTHWHILE = 0.5  # the share of the held-out squared error of one common slope that a gain must get below


@record
class Gain:
    """Each value's slope on the same value below, (k,), less the `common` slope; and the mean of the field below.

    `shift` is the mean difference between the levels. Without it, the fields could lie far off a learned latent space.
    """

    common: float
    slopes: Array
    centre: Array
    shift: Array

    def __call__(self, below: Array) -> Array:
        return self.slopes * (below - self.centre)


def fit_gain(below: Array, y: Array) -> Gain:
    """Ridge regression of fields y (n, k) on the level below at the same inputs, shrunk by leave-one-out error."""
    runs, centre = len(y), below.mean(axis=0)
    g, y, shift = below - centre, y - y.mean(axis=0), y.mean(axis=0) - centre
    squares = (g**2).sum(axis=0)
    common = float(np.vdot(g, y) / squares.sum()) if squares.any() else 1.0
    rest = y - common * g
    least, slopes = WORTHWHILE * ((rest * runs / max(runs - 1, 1)) ** 2).sum(), np.zeros_like(centre)
    for ridge in RIDGES * squares.mean() if runs > 2 and squares.any() else []:
        trial = (g * rest).sum(axis=0) / (squares + ridge)
        leverage = 1 / runs + g**2 / (squares + ridge)
        if (error := (((rest - trial * g) / (1 - leverage)) ** 2).sum()) < least:
            least, slopes = error, trial
    return Gain(common, slopes, centre, shift)
