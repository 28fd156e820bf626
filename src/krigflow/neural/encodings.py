"""How a network is shown numbers between 0 and 1."""

from typing import Any

import numpy as np

from krigflow.neural.arrays import NUMPY, Namespace


def encode(points: Any, kind: str, bins: int, xp: Namespace = NUMPY) -> Any:
    """Features of the points (d, n): themselves, centred, or a row for each bin and axis (bins d, n).

    One-hot marks the bin that holds the number. One-blob (Müller and others, 2019) is a bell one bin wide around it.
    """
    if kind == "direct":
        return 2 * points - 1
    offsets = bins * points - xp.like(np.arange(bins)[:, None, None], points)
    if kind == "one-hot":
        features = xp.like((offsets >= 0) & (offsets < 1), points)
    else:
        features = xp.exp(xp.maximum(-0.5 * (offsets - 0.5) ** 2, -20.0))
    return xp.reshape(features, (bins * points.shape[0], -1))
