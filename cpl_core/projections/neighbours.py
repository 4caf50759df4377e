"""Exact nearest neighbours, and how well a picture keeps them."""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

# Trustworthiness is estimated from this many samples where there are more.
_MOST_QUERIES = 1000


def squared_distances(queries: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(n, D) and (N, D) to (n, N)."""
    # Centred, since float32 would lose small distances between points that lie far from the origin.
    centre = points.mean(axis=0)
    queries, points = (queries - centre).astype(np.float32), (points - centre).astype(np.float32)
    distances = queries @ (-2 * points.T)
    distances += np.square(points).sum(axis=1)
    distances += np.square(queries).sum(axis=1)[:, None]
    return np.maximum(distances, 0, out=distances)


def nearest(
    distances: np.ndarray, count: int, ordered: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The indices of each row's `count` smallest squared distances, nearest first, and their roots.

    `ordered` are the same rows, sorted, where they are at hand.
    """
    # Ordering values is several times as fast as ordering indices, which only rows with ties then need.
    ordered = np.partition(distances, count - 1, axis=1) if ordered is None else ordered
    is_near = distances <= ordered[:, [count - 1]]
    is_tied, indices = np.count_nonzero(is_near, axis=1) != count, np.empty((len(distances), count), np.int64)
    is_near[is_tied] = False
    indices[~is_tied] = (np.flatnonzero(is_near) % distances.shape[1]).reshape(-1, count)
    indices[is_tied] = np.argpartition(distances[is_tied], count - 1, axis=1)[:, :count]
    near = np.take_along_axis(distances, indices, axis=1)
    order = np.argsort(near, axis=1)
    return np.take_along_axis(indices, order, axis=1), np.sqrt(np.take_along_axis(near, order, axis=1))


class Neighbourhoods:
    """Of (N, D) points: each one's `count` nearest, itself first, as (N, count) indices and distances.

    `check` is called before each block of points, and may raise to stop the search.
    """

    def __init__(self, points: np.ndarray, count: int, check: Callable[[], None] = lambda: None) -> None:
        n = len(points)
        self._queries = np.arange(0, n, -(-n // _MOST_QUERIES))
        blocks, kept, ordered = [], [], []
        for start in range(0, n, _MOST_QUERIES):
            check()
            rows = np.arange(start, min(n, start + _MOST_QUERIES))
            distances = squared_distances(points[rows], points)
            distances[rows - start, rows] = -1
            are_all_queries = n <= _MOST_QUERIES
            kept.append(distances if are_all_queries else distances[np.isin(rows, self._queries)])
            ordered.append(np.sort(kept[-1], axis=1))
            with np.errstate(invalid="ignore"):
                blocks.append(nearest(distances, count, ordered[-1] if are_all_queries else None))
        self.indices, self.distances = (np.concatenate(parts) for parts in zip(*blocks, strict=True))
        self.distances[:, 0] = 0
        self._from_queries, self._sorted = np.concatenate(kept), np.concatenate(ordered)

    def trustworthiness(self, picture: np.ndarray, k: int = 15) -> float:
        """1 if each point's k neighbours in the (N, 2) picture are among its k nearest here; 0.5 by chance."""
        n = len(picture)
        k = min(k, (n - 1) // 2)
        # One of these is the point itself, whose rank of 0 costs nothing.
        _, in_picture = KDTree(picture).query(picture[self._queries], k + 1)
        shown = np.take_along_axis(self._from_queries, in_picture, axis=1)
        ranks = np.array([row.searchsorted(values) for row, values in zip(self._sorted, shown, strict=True)])
        return float(1 - 2 * (ranks - k).clip(min=0).sum(axis=1).mean() / (k * (2 * n - 3 * k - 1)))
