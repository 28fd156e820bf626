"""Fronts of losses (n, k), each to be least, and the space that they leave to be won."""

import numpy as np

from krigflow.records import Array


def undominated(losses: Array) -> Array:
    """The indices of the rows, NaN aside, that no other beats or equals in every loss, in the order of the first."""
    rows, front = np.lexsort(losses.T[::-1]), []
    rows = rows[~np.isnan(losses[rows, 0])]
    while len(rows):
        front.append(rows[0])
        rows = rows[(losses[rows] < losses[rows[0]]).any(axis=1)]
    return np.array(front, int)


def open_boxes(front: Array, worst: Array) -> Array:
    """Lower and upper corners (boxes, 2, k) that tile the space below `worst` which the front does not dominate."""
    if len(worst) == 1:
        return np.array([[[-np.inf], [front.min(initial=worst[0])]]])
    cuts, slabs = np.unique([-np.inf, *front[:, -1].clip(max=worst[-1]), worst[-1]]), []
    for low, high in zip(cuts[:-1], cuts[1:], strict=True):  # noqa: RUF007
        under = front[front[:, -1] <= low, :-1]
        boxes = open_boxes(under[undominated(under)], worst[:-1])
        slabs.append(np.dstack([boxes, np.tile([low, high], (len(boxes), 1))]))
    return np.vstack(slabs)
