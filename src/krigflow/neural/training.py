"""The one training loop: Adam under XLA, many steps to a compiled call."""

from collections.abc import Callable, Iterator
from functools import cache
from math import prod
from typing import Any, TypeVar

import numpy as np

from krigflow.neural.device import tf
from krigflow.neural.schedules import SCHEDULES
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
    """`descend` at a rate that falls from `rate` to zero as a cosine, yielding the weights alone."""
    count = STEPS * -(-steps // STEPS)
    rates = rate * SCHEDULES["cosine"](np.arange(1, count + 1) / count)
    return (trained for trained, _ in descend(loss, weights, batches, rates))


def descend(
    loss: Callable[..., Any], weights: Weights, batches: Callable[[int], tuple[Array, ...]], rates: Array
) -> Iterator[tuple[Weights, Array]]:
    """Minimise `loss(weights, *batch)` in float32, a step a rate. Yields the weights and losses of each STEPS steps.

    `weights` is any nest of tuples of arrays. `batches(count)` gives the arguments of the next `count` steps, each
    stacked along a first axis; all randomness is the caller's. A step that meets a loss or gradient that is not finite
    returns to the last weights that gave finite ones.

    The loop is compiled once for each loss function and set of shapes, so pass the same function to reuse it.
    """
    arrays = tf.nest.flatten(weights)
    shapes = tuple(array.shape for array in arrays)
    flat = _tensor(np.concatenate([array.ravel() for array in arrays]))
    state = (flat, flat, _tensor(np.zeros(flat.shape)), _tensor(np.zeros(flat.shape)))
    advance = _compile(loss, shapes, tf.nest.map_structure(lambda _: None, weights))
    t = np.arange(1, len(rates) + 1)
    rates = rates * np.sqrt(1 - MEMORY**t) / (1 - MOMENTUM**t)  # Adam's moments start at zero
    for start in range(0, len(rates), STEPS):
        these = rates[start : start + STEPS]
        padded = (_tensor(np.resize(part, (STEPS, *part.shape[1:]))) for part in (these, *batches(len(these))))
        state, losses = advance(state, tf.constant(len(these)), *padded)
        yield unflatten(state[1].numpy().astype(float), shapes, weights, np.reshape), losses.numpy()[: len(these)]


@cache
def _compile(loss: Callable[..., Any], shapes: tuple[tuple[int, ...], ...], nest: Any) -> Callable[..., Any]:
    """Up to STEPS steps as one function. Adam sees the weights as a single vector, which keeps the program short."""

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
        return tuple(tf.where(finite, new, old) for new, old in zip(forward, back, strict=True)), value

    def advance(state: tuple[Any, ...], count: Any, rates: Any, *batches: Any) -> tuple[Any, ...]:
        def body(index: Any, state: tuple[Any, ...], losses: Any) -> tuple[Any, ...]:
            state, value = step(state, tf.gather(rates, index), [tf.gather(part, index) for part in batches])
            return index + 1, state, tf.where(tf.range(STEPS) == index, value, losses)

        return tf.while_loop(lambda index, *_: index < count, body, (0, state, tf.zeros(STEPS)))[1:]

    return tf.function(advance, jit_compile=True, autograph=False)


def unflatten(flat: Any, shapes: tuple[tuple[int, ...], ...], nest: Any, reshape: Callable[..., Any]) -> Any:
    ends = np.cumsum([prod(shape) for shape in shapes])
    parts = [reshape(flat[end - prod(shape) : end], shape) for end, shape in zip(ends, shapes, strict=True)]
    return tf.nest.pack_sequence_as(nest, parts)


def _tensor(array: Array) -> Any:
    return tf.constant(np.asarray(array, np.float32))
