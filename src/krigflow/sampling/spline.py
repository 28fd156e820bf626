"""Monotone rational-quadratic splines of the unit interval (Durkan and others, 2019), in TensorFlow."""

from itertools import accumulate
from typing import Any

import numpy as np

from krigflow.neural.device import tf

LEAST_BIN = 1e-4
LARGEST_LOG = 9.0


def knots(parameters: Any) -> tuple[Any, Any, Any]:
    """Map free parameters (3 bins + 1, axes, n) to widths and heights (bins, axes, n) and slopes (bins + 1, axes, n).

    Zeros give the identity. No bin or slope can reach zero, and the slopes at the ends are free.
    """
    bins = parameters.shape[0] // 3
    positive = tf.exp(tf.clip_by_value(parameters, -LARGEST_LOG, LARGEST_LOG))
    *sizes, slopes = tf.split(positive, [bins, bins, bins + 1])
    widths, heights = (LEAST_BIN + part * ((1 - bins * LEAST_BIN) / tf.reduce_sum(part, axis=0)) for part in sizes)
    return widths, heights, slopes


def spline(points: Any, widths: Any, heights: Any, slopes: Any, *, inverse: bool = False) -> tuple[Any, Any]:
    """The spline, or its inverse, at points (axes, n), and the log of that map's derivative.

    In a bin with corner (x0, y0), width w, height h, end slopes a and b, s = h / w, t = (x - x0) / w and u = 1 - t,

        y = y0 + h (s t^2 + a t u) / D,  dy/dx = s^2 (b t^2 + 2 s t u + a u^2) / D^2,  D = s (t^2 + u^2) + (a + b) t u.

    Each point's bin is picked by multiplying with masks, which vectorises where a gather would not.
    """
    edges = tf.stack(list(accumulate(tf.unstack(heights if inverse else widths)[:-1])))
    index = tf.reduce_sum(tf.cast(points >= edges, tf.float32), axis=0)
    bins = np.arange(widths.shape[0], dtype=np.float32)[:, None, None]
    inside, before = tf.cast(index == bins, tf.float32), tf.cast(index > bins, tf.float32)
    x0, y0 = (tf.reduce_sum(before * part, axis=0) for part in (widths, heights))
    w, h, a, b = (tf.reduce_sum(inside * part, axis=0) for part in (widths, heights, slopes[:-1], slopes[1:]))
    s = h / w
    t = _root(_unit((points - y0) / h), s, a, b) if inverse else _unit((points - x0) / w)
    u = 1 - t
    denominator = s * (t * t + u * u) + (a + b) * t * u
    log_slope = tf.math.log((s / denominator) ** 2 * (b * t * t + 2 * s * t * u + a * u * u))
    if inverse:
        return _unit(x0 + w * t), -log_slope
    return _unit(y0 + h * t * (s * t + a * u) / denominator), log_slope


def _root(rise: Any, s: Any, a: Any, b: Any) -> Any:
    """The t at which a bin has climbed the share `rise` of its height.

    The odds r = t / u solve s (1 - rise) r^2 + 2 c r - s rise = 0, with 2 c = a (1 - rise) - b rise. Each sign of c has
    its own form of the root in which nothing cancels.
    """
    c = (a * (1 - rise) - b * rise) / 2
    q = tf.abs(c) + tf.sqrt(c * c + s * s * rise * (1 - rise))
    return tf.where(c >= 0, s * rise / (s * rise + q), q / (q + s * (1 - rise)))


def _unit(values: Any) -> Any:
    return tf.clip_by_value(values, 0.0, 1.0)
