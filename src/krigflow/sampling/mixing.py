"""Learned mixing of the unit cube's axes: a rotation of their normal scores.

A rotation leaves the standard normal law as it is, so the whole map keeps volumes, and its Jacobian is 1.
"""

from typing import Any

import numpy as np

from krigflow.neural.arrays import Namespace

SQUARINGS = 6
EDGE = 2.0**-24  # as near to 1 as float32 comes


def rotations(angles: Any, xp: Namespace) -> Any:
    """exp(A - A') for free matrices A (..., d, d), by scaling and squaring."""
    small = (angles - xp.transpose(angles)) / 2**SQUARINGS
    turn = identity = xp.like(np.eye(angles.shape[-1]), angles)
    for order in (5, 4, 3, 2, 1):
        turn = identity + small @ turn / order
    for _ in range(SQUARINGS):
        turn = turn @ turn
    return turn


def mix(points: Any, turn: Any, xp: Namespace) -> Any:
    """Points (d, n) after the rotation `turn` (d, d), whose transpose undoes it."""
    return xp.ndtr(turn @ xp.ndtri(xp.clip(points, EDGE, 1 - EDGE)))
