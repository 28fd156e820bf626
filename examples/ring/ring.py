"""The indicator of a ring in the unit square."""

import numpy as np

INNER, OUTER = 0.2, 0.45
AREA = np.pi * (OUTER**2 - INNER**2)


def ring(points):
    """At rows of x and y."""
    radius = np.hypot(points[:, 0] - 0.5, points[:, 1] - 0.5)
    return (radius > INNER) & (radius < OUTER)
