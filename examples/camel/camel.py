"""Two normal peaks on the diagonal of the unit cube, in any number of dimensions."""

import numpy as np
from scipy.special import erf

WIDTH, CENTRES = 0.1, (1 / 3, 2 / 3)


def camel(x):
    """At points (n, d). Over all of space, its integral would be 1."""
    humps = [np.exp(-np.sum((x - centre) ** 2, axis=1) / WIDTH**2) for centre in CENTRES]
    return np.mean(humps, axis=0) / (WIDTH * np.sqrt(np.pi)) ** x.shape[1]


def exact(dimension):
    """The integral over the unit cube."""
    return np.mean([((erf(centre / WIDTH) + erf((1 - centre) / WIDTH)) / 2) ** dimension for centre in CENTRES])
