"""The operations of `arrays.NUMPY` in TensorFlow, in the forms that XLA compiles and runs fastest."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from krigflow.neural.arrays import SHARED
from krigflow.neural.device import tf


def _find(edges: Any, points: Any) -> Any:
    return tf.reduce_sum(tf.cast(points >= edges, points.dtype), axis=0)


def _pick(table: Any, bins: Any, after: int = 0) -> Any:
    """Masks vectorise where a gather would not."""
    return tf.reduce_sum(tf.where(bins == np.arange(table.shape[0])[:, None] - after, table, 0), axis=0)


def _fold(step: Callable[..., Any], state: Any, layers: tuple[Any, ...], shared: Any) -> Any:
    """A loop, so that one compiled body serves every layer. `shared` gets no gradient.

    The gradient is a second loop, which works each layer out again from its stored input. That is quicker than
    storing everything that the layers compute, which keeps their operations from being fused.
    """

    @tf.custom_gradient
    def folded(state: Any, *layers: Any) -> tuple[Any, Callable[..., Any]]:
        def forth(states: tuple[Any, Any], layer: tuple[Any, ...]) -> tuple[Any, Any]:
            return step(states[0], layer, shared), states[0]

        def back(pulls: tuple[Any, ...], sources: tuple[Any, ...]) -> tuple[Any, ...]:
            with tf.GradientTape() as tape:
                tape.watch(sources)
                output = step(sources[0], sources[1:], shared)
            return tape.gradient(output, sources, pulls[0], unconnected_gradients="zero")

        def gradient(pull: Any) -> tuple[Any, ...]:
            pulls = tf.scan(back, (inputs, *layers), (pull, *(part[0] for part in layers)), reverse=True)
            return pulls[0][0], *pulls[1:]

        outputs, inputs = tf.scan(forth, layers, (state, state))
        return outputs[-1], gradient

    return folded(state, *layers)


TENSORS = SimpleNamespace(
    **{name: getattr(tf, name) for name in SHARED},
    clip=tf.clip_by_value,
    concatenate=lambda parts, axis=0: tf.concat(parts, axis),
    relu=tf.nn.relu,
    log=tf.math.log,
    sum=tf.reduce_sum,
    transpose=tf.linalg.matrix_transpose,
    ndtr=lambda z: tf.math.erfc(z * -(0.5**0.5)) / 2,
    ndtri=tf.math.ndtri,
    like=lambda values, other: tf.cast(values, other.dtype),
    split=lambda whole, cuts: tf.split(whole, np.diff([0, *cuts, whole.shape[0]]).tolist()),
    find=_find,
    pick=_pick,
    fold=_fold,
)
