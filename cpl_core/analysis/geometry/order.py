"""How well samples, and not proxies, are ordered by their grades. docs/method.md defines both measures."""

from functools import lru_cache

import numpy as np

NEIGHBOURS = 5
# The pairs grow with the square of this.
MOST_SAMPLES = 1000
_FEWEST_SAMPLES = 3
# So many rows of distances stay in the processor's cache.
_BLOCK = 64


def at_most(places: np.ndarray, most: int) -> np.ndarray:
    """The same ones at every call."""
    return places if len(places) <= most else np.sort(np.random.default_rng(0).permutation(places)[:most])


def squared_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(n, m) in float32, by one matrix product."""
    centre, is_symmetric = others.mean(axis=0, dtype=np.float64), points is others
    points, others = points - centre, others - centre
    left = np.c_[-2 * points, np.square(points).sum(axis=1), np.ones(len(points))]
    right = np.c_[others, np.ones(len(others)), np.square(others).sum(axis=1)]
    squares, noise = np.empty((len(points), len(others)), np.float32), 1e-12 * right[:, -1].max()
    for start in range(0, len(points), _BLOCK):
        rows, columns = slice(start, start + _BLOCK), slice(start if is_symmetric else 0, None)
        # Equal points are then exactly as far apart as any other such pair, whatever the rounding.
        np.maximum(left[rows] @ right[columns].T, noise, out=squares[rows, columns])
        if is_symmetric:
            squares[rows, :start] = squares[:start, rows].T
    return squares


def _centred_ranks(counts: np.ndarray) -> np.ndarray:
    """The rank that each group of ties shares, less the mean rank."""
    return counts.cumsum() - (counts + counts.sum()) / 2


@lru_cache(maxsize=4)
def _pairs(labels: bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Which cells of (n, n) are pairs, each pair's gap in grade, each gap's centred rank, and their sum of squares."""
    grades = np.frombuffer(labels, np.uint8).astype(np.int16)
    is_pair = ~np.tri(len(grades), dtype=bool)
    gaps = np.abs(grades[:, None] - grades)[is_pair].astype(np.uint8)
    ranks = _centred_ranks(counts := np.bincount(gaps))
    return is_pair, gaps, ranks, counts @ ranks**2


def _correlation(squares: np.ndarray, labels: np.ndarray) -> float | None:
    """Spearman's. This runs at every snapshot, so each pair is packed into one integer, which sorts quickest."""
    is_pair, gaps, gap_ranks, gap_spread = _pairs(labels.astype(np.uint8).tobytes())
    # Positive floats are in the order of their bits. The last ten hold the gap, so distances within 0.01% tie.
    packed = squares[is_pair].view(np.uint32)
    packed &= ~np.uint32(1023)
    packed |= gaps
    packed.sort()
    gaps = packed.astype(np.uint8)
    packed >>= 10
    starts = np.flatnonzero(np.r_[True, packed[1:] != packed[:-1]])
    ranks = _centred_ranks(counts := np.diff(starts, append=len(packed)))
    spread = np.sqrt(counts @ ranks**2 * gap_spread)
    return float(ranks @ np.add.reduceat(gap_ranks[gaps], starts) / spread) if spread else None


def _neighbour_gap(squares: np.ndarray, labels: np.ndarray) -> float:
    """Neighbours that tie share their places, so that the order of the rows does not matter."""
    np.fill_diagonal(squares, np.inf)
    count = min(NEIGHBOURS, len(labels) - 1)
    reach = np.partition(squares, count - 1, axis=1)[:, count - 1]
    rows, others = np.divmod(np.flatnonzero(squares <= reach[:, None]), len(labels))
    is_inside = squares[rows, others] < reach[rows]
    left = (count - np.bincount(rows, is_inside)) / np.bincount(rows, ~is_inside)
    return float(
        np.average(np.abs(labels[rows] - labels[others]), weights=np.where(is_inside, 1, left[rows]))
    )


def measure_order(points: np.ndarray, labels: np.ndarray) -> dict[str, float | None]:
    """Of (n, width) points. None marks a measure that is undefined."""
    rows = at_most(np.arange(len(points)), MOST_SAMPLES)
    if len(rows) < _FEWEST_SAMPLES:
        return {"sample_order": None, "neighbour_gap": None}
    points, labels = points[rows], labels[rows]
    squares = squared_distances(points, points)
    return {"sample_order": _correlation(squares, labels), "neighbour_gap": _neighbour_gap(squares, labels)}
