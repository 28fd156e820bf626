"""Monotone splines of the unit interval, in NumPy or TensorFlow.

Each takes points (n,) and free parameters (size, n), of which zeros give the identity, and returns the spline or its
inverse with that map's derivative. Bins are sized in arbitrary units, and only the point's own is scaled to the total.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from krigflow.neural.arrays import Namespace

LARGEST_LOG = 6.0


def linear(points: Any, parameters: Any, xp: Namespace, *, inverse: bool = False) -> tuple[Any, Any]:
    """Equal bins, each of one slope (Müller and others, 2019). The parameters are the logs of their heights."""
    heights = _positive(parameters, xp)
    box = _Box.around(points, 0 * heights + 1, heights, xp, inverse)
    return box.leave(box.share, 1.0, xp, inverse)


def quadratic(points: Any, parameters: Any, xp: Namespace, *, inverse: bool = False) -> tuple[Any, Any]:
    """A slope that is linear between knots (Müller and others, 2019), from the logs of the widths and knots' slopes.

    With a bin scaled to the unit square, where its end slopes are a and b = 2 - a, y = t (a + (b - a) t / 2).
    """
    bins = parameters.shape[0] // 2
    widths, slopes = (_positive(part, xp) for part in xp.split(parameters, [bins]))
    box = _Box.around(points, widths, widths * (slopes[:-1] + slopes[1:]), xp, inverse)
    a, b, t = xp.pick(slopes, box.bins), xp.pick(slopes, box.bins, 1), box.share
    a, b = 2 * a / (a + b), 2 * b / (a + b)
    if inverse:
        slope = xp.sqrt(a * a * (1 - t) + b * b * t)
        return box.leave(2 * t / (a + slope), slope, xp, inverse)
    slope = a * (1 - t) + b * t
    return box.leave(t * (a + slope) / 2, slope, xp, inverse)


def rational(points: Any, parameters: Any, xp: Namespace, *, inverse: bool = False) -> tuple[Any, Any]:
    """A rational-quadratic spline (Durkan and others, 2019), from the logs of the widths, heights and knots' slopes.

    With a bin scaled to the unit square, where its end slopes are a and b, and u = 1 - t,

        y = t (t + a u) / D,  dy/dt = (b t^2 + 2 t u + a u^2) / D^2,  D = t^2 + u^2 + (a + b) t u.
    """
    bins = parameters.shape[0] // 3
    widths, heights, slopes = xp.split(parameters, [bins, 2 * bins])
    box = _Box.around(points, _positive(widths, xp), _positive(heights, xp), xp, inverse)
    a, b = (_positive(xp.pick(slopes, box.bins, end), xp, 2) * box.width / box.height for end in (0, 1))
    t = _root(box.share, a, b, xp) if inverse else box.share
    u = 1 - t
    denominator = t * t + u * u + (a + b) * t * u
    slope = (b * t * t + 2 * t * u + a * u * u) / (denominator * denominator)
    return box.leave(t if inverse else t * (t + a * u) / denominator, slope, xp, inverse)


def basis(kind: str, bins: int) -> Any:
    """The matrix (size, size) that turns a network's outputs into a spline's parameters.

    It makes each slope of a rational spline relative to those of the bins on either side, so that the density stays
    smooth while the bins move.
    """
    matrix = np.eye({"linear": bins, "quadratic": 2 * bins + 1, "rational": 3 * bins + 1}[kind])
    if kind == "rational":
        beside = np.eye(bins + 1, bins) + np.eye(bins + 1, bins, -1)
        beside /= beside.sum(axis=1, keepdims=True)
        matrix[2 * bins :, : 2 * bins] = np.hstack([-beside, beside])
    return matrix


SPLINES: dict[str, Callable[..., tuple[Any, Any]]] = {"linear": linear, "quadratic": quadratic, "rational": rational}


class _Box(NamedTuple):
    """Each point's bin: its corner and size, the whole spline's size, and the share of the bin before the point."""

    bins: Any
    left: Any
    bottom: Any
    width: Any
    height: Any
    whole_width: Any
    whole_height: Any
    share: Any

    @classmethod
    def around(cls, points: Any, widths: Any, heights: Any, xp: Namespace, inverse: bool) -> "_Box":
        running = xp.like(np.tri(widths.shape[0] + 1, widths.shape[0], -1), points)
        across, up = running @ widths, running @ heights
        edges = up if inverse else across
        points = points * edges[-1]
        bins = xp.find(edges[1:-1], points)
        left, bottom, width, height = (xp.pick(table, bins) for table in (across, up, widths, heights))
        share = (points - bottom) / height if inverse else (points - left) / width
        return cls(bins, left, bottom, width, height, across[-1], up[-1], xp.clip(share, 0.0, 1.0))

    def leave(self, share: Any, slope: Any, xp: Namespace, inverse: bool) -> tuple[Any, Any]:
        """The image and derivative, from the image's share of the bin and the slope in the bin's unit square."""
        slope = slope * (self.height * self.whole_width) / (self.width * self.whole_height)
        if inverse:
            return (self.left + self.width * share) / self.whole_width, 1 / slope
        return (self.bottom + self.height * share) / self.whole_height, slope


def _root(rise: Any, a: Any, b: Any, xp: Namespace) -> Any:
    """The t at which a rational bin has climbed the share `rise` of its height.

    The odds r = t / u solve (1 - rise) r^2 + 2 c r - rise = 0, with 2 c = a (1 - rise) - b rise. Each sign of c has
    its own form of the root in which nothing cancels.
    """
    rest = 1 - rise
    c = (a * rest - b * rise) / 2
    q = xp.abs(c) + xp.sqrt(c * c + rise * rest)
    return xp.where(c >= 0, rise / (rise + q), q / (q + rest))


def _positive(logs: Any, xp: Namespace, reach: int = 1) -> Any:
    return xp.exp(xp.clip(logs, -reach * LARGEST_LOG, reach * LARGEST_LOG))
