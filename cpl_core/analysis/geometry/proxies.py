"""How ordered a layout is, measured in the full feature space."""

import numpy as np
from scipy.spatial.distance import pdist, squareform


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def _mean_ranks(values: np.ndarray) -> np.ndarray:
    """Ranks in which values within rounding noise of each other tie."""
    order = np.argsort(values)
    tie = np.concatenate([[0], np.cumsum(np.diff(values[order]) > 1e-5 * values.max())])
    sizes = np.bincount(tie)
    ranks = np.empty(len(values))
    ranks[order] = (sizes.cumsum() - sizes / 2)[tie]
    return ranks


def diagnose_layout(proxies: np.ndarray, cosine: bool) -> dict[str, float | None]:
    """Diagnostics of (K, D) proxies; docs/method.md defines them. None marks one that is undefined."""
    points = unit_rows(proxies.astype(np.float64)) if cosine else proxies.astype(np.float64)
    pairs = pdist(points)
    distances, ranks = squareform(pairs), np.arange(len(points))
    gaps = distances.diagonal(1)
    # Each step to the next class, seen from each proxy: away from it, the distance should grow.
    outwards = np.where(ranks[1:] > ranks[:, None], 1, -1)
    proxy_ranks, class_ranks = _mean_ranks(pairs), _mean_ranks(pdist(ranks[:, None]))
    correlation = float(np.corrcoef(proxy_ranks, class_ranks)[0, 1]) if np.ptp(proxy_ranks) else None
    return {
        "order_violations": float((np.diff(distances, axis=1) * outwards <= 0).mean()),
        "rank_correlation": correlation,
        "straightness": float(distances[0, -1] / gaps.sum()) if gaps.any() else None,
        "spacing": float(gaps.min() / gaps.max()) if gaps.any() else None,
        "mean_gap": float(gaps.mean()),
    }
