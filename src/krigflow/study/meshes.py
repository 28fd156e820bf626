"""Carrying a field from one set of coordinates to another."""

from typing import Any

import numpy as np

from krigflow.errors import KrigflowError
from krigflow.records import Array

SLACK = 1e-6  # of the coordinates' range, for those that were written with few digits


def interpolation(source: Array, target: Array, place: str) -> Any:
    """The sparse matrix (m, k) from values at `source` (k, d) to those at `target` (m, d). It never extrapolates.

    On a line it is the cubic through the four nearest points; otherwise it is linear on Delaunay's simplices.
    """
    from scipy.sparse import csr_array

    if source.shape[1] != target.shape[1]:
        message = f"coordinates in {source.shape[1]} dimensions cannot be carried to {target.shape[1]}"
        raise KrigflowError(f"{place}: {message}. Give both the same number of columns.")
    if len(np.unique(source, axis=0)) < max(len(source), 2):
        raise KrigflowError(f"{place}: a field needs at least two coordinates, all different. Remove the repeats.")
    low, span = source.min(axis=0), np.ptp(source, axis=0).clip(1e-300)
    method = _cubic if source.shape[1] == 1 else _simplices
    corners, weights, outside = method((source - low) / span, (target - low) / span, place)
    if outside.any():
        point = ", ".join(f"{value:g}" for value in target[outside][0])
        ends = "; ".join(f"{a:g} to {a + b:g}" for a, b in zip(low, span, strict=True))
        raise KrigflowError(
            f"{place}: a value is wanted at {point}, outside the points where the field is known ({ends}), and it is"
            " not extrapolated. Drop that coordinate, or give the field over a wider range."
        )
    rows = np.arange(len(target)).repeat(corners.shape[1])
    return csr_array((weights.ravel(), (rows, corners.ravel())), shape=(len(target), len(source)))


def _cubic(source: Array, target: Array, _: str) -> tuple[Array, Array, Array]:
    """Lagrange's weights. Where uneven spacing would make them swing, those of the line through two points."""
    order, t, width = np.argsort(source[:, 0]), target[:, 0], min(4, len(source))
    s = source[order, 0]
    right = np.searchsorted(s, t).clip(1, len(s) - 1)
    stencil = (right - 2).clip(0, len(s) - width)[:, None] + np.arange(width)
    nodes, own = s[stencil], np.eye(width, dtype=bool)
    cubic = np.where(own, 1, (t[:, None] - nodes)[:, None] / (nodes[:, :, None] - nodes[:, None] + own)).prod(axis=2)
    share = ((t - s[right - 1]) / (s[right] - s[right - 1]))[:, None]
    line = share * (stencil == right[:, None]) + (1 - share) * (stencil == right[:, None] - 1)
    steady = np.abs(cubic).sum(axis=1, keepdims=True) < 2.5
    return order[stencil], np.where(steady, cubic, line), np.abs(t - 0.5) > 0.5 + SLACK


def _simplices(source: Array, target: Array, place: str) -> tuple[Array, Array, Array]:
    from scipy.spatial import Delaunay, QhullError

    try:
        mesh = Delaunay(source)
    except QhullError:
        mend = "Give only the coordinates in which they vary independently, such as the distance along a curve."
        raise KrigflowError(f"{place}: the points do not span {source.shape[1]} dimensions. {mend}") from None
    found = mesh.find_simplex(target, tol=1e3 * SLACK)
    maps = mesh.transform[found]
    weights = np.einsum("mij,mj->mi", maps[:, :-1], target - maps[:, -1])
    return mesh.simplices[found], np.column_stack([weights, 1 - weights.sum(axis=1)]), found < 0


def carried(matrix: Any, values: Array) -> Array:
    """Fields (n, k) at the matrix's targets. One that failed, and so has an infinite value, is infinite throughout."""
    failed = np.isinf(values).any(axis=1, keepdims=True)
    return np.where(failed, np.inf, np.where(failed, 0, values) @ matrix.T)
