"""The array operations that a formula may use if it is to run on NumPy and TensorFlow alike: NumPy's side."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from krigflow.records import Array

Namespace = Any
SHARED = ("abs", "exp", "maximum", "minimum", "reshape", "sqrt", "tanh", "where")  # alike in name and meaning


def _find(edges: Array, points: Array) -> Array:
    """The bin (n,) of each of the points (n,) among its own inner edges (bins - 1, n), in the form `pick` takes."""
    passed = np.add.reduce((points >= edges).view(np.uint8), axis=0, dtype=np.uint8)
    return passed * np.intp(len(points)) + np.arange(len(points))


def _fold(step: Callable[..., Any], state: Any, layers: tuple[Array, ...], shared: Any) -> Any:
    """Replace the state by `step(state, layer, shared)` for each layer. `layers` are stacked along their first axis."""
    for layer in zip(*layers, strict=True):
        state = step(state, layer, shared)
    return state


NUMPY = SimpleNamespace(
    **{name: getattr(np, name) for name in (*SHARED, "clip", "concatenate", "log", "sum")},
    transpose=np.matrix_transpose,
    relu=lambda values: values.clip(0, np.inf),
    ndtr=ndtr,
    ndtri=ndtri,
    like=lambda values, other: np.asarray(values, other.dtype),
    find=_find,
    pick=lambda table, bins, after=0: table[after:].take(bins, mode="wrap"),
    split=np.split,
    fold=_fold,
)
