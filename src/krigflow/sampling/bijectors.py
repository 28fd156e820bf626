"""A flow's couplings as a TensorFlow Probability bijector."""

from typing import Any

from krigflow.neural.device import tf  # isort: split

import tensorflow_probability as tfp

from krigflow.neural.arrays import NUMPY
from krigflow.neural.tensors import TENSORS
from krigflow.sampling.coupling import Couplings


class SplineCouplings(tfp.bijectors.Bijector):
    """Carries uniform points (..., d) forward to draws, by the same formulas that train the flow and draw from it.

    Couplings that are given a context or choices take them as the keyword `given`, of shape (..., rows).
    """

    def __init__(self, couplings: Couplings, name: str = "spline_couplings") -> None:
        parameters = dict(locals())
        super().__init__(forward_min_event_ndims=1, dtype=tf.float32, parameters=parameters, name=name)
        self._couplings = couplings

    def _carry(self, points: Any, given: Any, *, push: bool) -> tuple[Any, Any]:
        shape = tf.shape(points)
        rows = _columns(points)
        given = rows[:0] if given is None else _columns(tf.cast(given, tf.float32))
        layers = tuple(tf.constant(part, tf.float32) for part in self._couplings.layers(NUMPY))
        rows, log_jacobian = self._couplings.carry(rows, given, layers, TENSORS, push=push)
        return tf.reshape(tf.transpose(rows), shape), tf.reshape(log_jacobian, shape[:-1])

    def _forward(self, x: Any, given: Any = None) -> Any:
        return self._carry(x, given, push=True)[0]

    def _inverse(self, y: Any, given: Any = None) -> Any:
        return self._carry(y, given, push=False)[0]

    def _forward_log_det_jacobian(self, x: Any, given: Any = None) -> Any:
        return self._carry(x, given, push=True)[1]

    def _inverse_log_det_jacobian(self, y: Any, given: Any = None) -> Any:
        return self._carry(y, given, push=False)[1]


def _columns(points: Any) -> Any:
    return tf.transpose(tf.reshape(points, [-1, points.shape[-1]]))
