"""Isomap: coordinates that follow the examples' own surface, where a projection would fold it over itself."""

import numpy as np
from scipy.linalg import eigh, orthogonal_procrustes
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist

from krigflow.records import Array

NEIGHBOURS = 8


def unfold(scores: Array, size: int) -> Array:
    """Coordinates (n, size) whose distances match those along a graph of neighbours among the scores (n, rank).

    They are whitened, and turned to lie as near as they can to the first `size` scores.
    """
    n = len(scores)
    straight = cdist(scores, scores)
    rows, columns = np.arange(n)[:, None], np.argsort(straight, axis=1)[:, : NEIGHBOURS + 1]
    lengths = straight[rows, columns].ravel()
    graph = csr_array((lengths, (rows.repeat(columns.shape[1]), columns.ravel())), shape=(n, n))
    paths = shortest_path(graph, directed=False)
    gram = -(np.where(np.isfinite(paths), paths, straight) ** 2) / 2
    gram -= gram.mean(axis=0)
    gram -= gram.mean(axis=1, keepdims=True)
    coordinates = eigh(gram, subset_by_index=(n - size, n - 1))[1] * np.sqrt(n)
    return coordinates @ orthogonal_procrustes(coordinates, scores[:, :size])[0]
