"""The coupling layer, as a TensorFlow Probability bijector."""

from collections.abc import Sequence
from typing import Any

from krigflow.neural.device import tf  # isort: split

import tensorflow_probability as tfp

from krigflow.neural.network import Network
from krigflow.sampling.spline import knots, spline


class SplineCoupling(tfp.bijectors.Bijector):
    """Moves the masked axes of the unit cube by splines, whose shapes a network reads from the other axes.

    Forward is the way of drawing. The way back, which training takes, is the one that needs no root.
    """

    def __init__(self, mask: Sequence[bool], network: Network, name: str = "spline_coupling") -> None:
        parameters = dict(locals())
        super().__init__(forward_min_event_ndims=1, dtype=tf.float32, parameters=parameters, name=name)
        self._mask = tuple(map(bool, mask))
        self._conditioner = lambda fixed: network(2 * fixed - 1, tf)

    def couple(self, rows: list[Any], *, forward: bool) -> tuple[list[Any], Any]:
        """The moved points and the log-Jacobian (n,) in one pass, for points given as one row (n,) an axis."""
        moved = tf.stack([row for row, moves in zip(rows, self._mask, strict=True) if moves])
        fixed = [row for row, moves in zip(rows, self._mask, strict=True) if not moves]
        parameters = self._conditioner(tf.stack(fixed) if fixed else moved[:0])
        parameters = tf.reshape(parameters, [parameters.shape[0] // moved.shape[0], moved.shape[0], -1])
        values, log_slopes = spline(moved, *knots(parameters), inverse=forward)
        new = iter(tf.unstack(values))
        rows = [next(new) if moves else row for row, moves in zip(rows, self._mask, strict=True)]
        return rows, tf.reduce_sum(log_slopes, axis=0)

    def _map(self, points: Any, *, forward: bool) -> tuple[Any, Any]:
        """`couple` in TensorFlow Probability's layout, (..., d)."""
        rows = tf.unstack(tf.reshape(points, [-1, len(self._mask)]), axis=1)
        rows, log_jacobian = self.couple(rows, forward=forward)
        shape = tf.shape(points)
        return tf.reshape(tf.stack(rows, axis=1), shape), tf.reshape(log_jacobian, shape[:-1])

    def _forward(self, x: Any) -> Any:
        return self._map(x, forward=True)[0]

    def _inverse(self, y: Any) -> Any:
        return self._map(y, forward=False)[0]

    def _forward_log_det_jacobian(self, x: Any) -> Any:
        return self._map(x, forward=True)[1]

    def _inverse_log_det_jacobian(self, y: Any) -> Any:
        return self._map(y, forward=False)[1]
