"""The one training loop: Adam under XLA, many steps to a compiled call."""

from collections.abc import Callable, Iterator
from functools import cache
from math import prod
from typing import Any, TypeVar

import numpy as np

from krigflow.neural.device import tf
from krigflow.records import Array

Weights = TypeVar("Weights")

STEPS = 50
MOMENTUM = 0.9
MEMORY = 0.99
LONGEST_GRADIENT = 10.0


def train(
    loss: Callable[..., Any],
    weights: Weights,
    batches: Callable[[int], tuple[Array, ...]],
    *,
    steps: int,
    rate: float,
) -> Iterator[Weights]:
    """Minimise `loss(weights, *batch)` in float32, yielding the weights after every STEPS steps.

    `weights` is any nest of tuples of arrays. `batches(count)` gives the arguments of the next `count` steps, each
    stacked along a first axis; all randomness is the caller's. The learning rate falls from `rate` to zero as a cosine.
    A step that meets a loss or gradient that is not finite returns to the last weights that gave finite ones.

    The loop is compiled once for each loss function and set of shapes, so pass the same function to reuse it.
    """
    arrays = tf.nest.flatten(weights)
    shapes = tuple(array.shape for array in arrays)
    flat = _tensor(np.concatenate([array.ravel() for array in arrays]))
    state = (flat, flat, _tensor(np.zeros(flat.shape)), _tensor(np.zeros(flat.shape)))
    advance = _compile(loss, shapes, tf.nest.map_structure(lambda _: None, weights))
    for rates in _schedule(steps, rate):
        state = advance(state, _tensor(rates), tuple(_tensor(part) for part in batches(STEPS)))
        yield unflatten(state[1].numpy().astype(float), shapes, weights, np.reshape)


def _schedule(steps: int, rate: float) -> Array:
    """Each step's rate, with Adam's correction for its moments' start at zero: (calls, STEPS)."""
    t = np.arange(1, STEPS * -(-steps // STEPS) + 1)
    cosine = (1 + np.cos(np.pi * t / len(t))) / 2
    return (rate * cosine * np.sqrt(1 - MEMORY**t) / (1 - MOMENTUM**t)).reshape(-1, STEPS)


@cache
def _compile(loss: Callable[..., Any], shapes: tuple[tuple[int, ...], ...], nest: Any) -> Callable[..., Any]:
    """STEPS steps as one function. Adam sees the weights as a single vector, which keeps the program short."""

    def step(state: tuple[Any, ...], rate: Any, batch: list[Any]) -> tuple[Any, ...]:
        flat, safe, mean, square = state
        weights = unflatten(flat, shapes, nest, tf.reshape)
        with tf.GradientTape() as tape:
            tape.watch(weights)
            value = loss(weights, *batch)
        parts = tape.gradient(value, tf.nest.flatten(weights), unconnected_gradients="zero")
        gradient = tf.concat([tf.reshape(part, [-1]) for part in parts], 0)
        length = tf.norm(gradient)
        gradient *= LONGEST_GRADIENT / tf.maximum(length, LONGEST_GRADIENT)
        new_mean = MOMENTUM * mean + (1 - MOMENTUM) * gradient
        new_square = MEMORY * square + (1 - MEMORY) * gradient**2
        forward = (flat - rate * new_mean / (tf.sqrt(new_square) + 1e-8), flat, new_mean, new_square)
        back = (safe, safe, mean, square)
        finite = tf.math.is_finite(value + length)
        return tuple(tf.where(finite, new, old) for new, old in zip(forward, back, strict=True))

    def advance(state: tuple[Any, ...], rates: Any, batches: tuple[Any, ...]) -> tuple[Any, ...]:
        def body(index: Any, state: tuple[Any, ...]) -> tuple[Any, ...]:
            return index + 1, step(state, tf.gather(rates, index), [tf.gather(part, index) for part in batches])

        return tf.while_loop(lambda index, _: index < STEPS, body, (0, state))[1]

    return tf.function(advance, jit_compile=True, autograph=False)


def unflatten(flat: Any, shapes: tuple[tuple[int, ...], ...], nest: Any, reshape: Callable[..., Any]) -> Any:
    ends = np.cumsum([prod(shape) for shape in shapes])
    parts = [reshape(flat[end - prod(shape) : end], shape) for end, shape in zip(ends, shapes, strict=True)]
    return tf.nest.pack_sequence_as(nest, parts)


def _tensor(array: Array) -> Any:
    return tf.constant(np.asarray(array, np.float32))
