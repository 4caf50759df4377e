"""UMAP's gradient descent, started from a given picture.

umap-learn rescales any starting picture and keeps its own optimiser private, so that step is written here.
"""

from collections.abc import Callable
from functools import lru_cache

import numba
import numpy as np
from scipy import sparse

_REPULSIONS = 5
_LONGEST_PULL = np.float32(4)


def _compiled(function: Callable) -> Callable:
    try:
        return numba.njit(function, fastmath=True, nogil=True, cache=True)
    except RuntimeError:
        # Neither the package's folder nor the user's cache can be written.
        return numba.njit(function, fastmath=True, nogil=True)


@lru_cache(maxsize=4)
def _forces(a: float, b: float) -> np.ndarray:
    """(2, 2¹⁵): pull and push per unit of distance, by the upper 16 bits of a float32 squared distance.

    They are right to 0.5%, and the power would otherwise take most of the descent's time.
    """
    middles = np.arange(1 << 15, dtype=np.int32) << 16 | 1 << 15
    squared = np.minimum(middles, np.finfo(np.float32).max.view(np.int32)).view(np.float32).astype(float)
    power = a * squared**b
    return (2 * b / (1 + power) * np.stack([-power / squared, 1 / (0.001 + squared)])).astype(np.float32)


@_compiled
def _sweep(
    picture: np.ndarray,
    edges: np.ndarray,
    weights: np.ndarray,
    forces: np.ndarray,
    sweep: int,
    step: float,
    pinned: int,
) -> None:
    """Each of the (E, 2) edges that is due pulls its ends together, and then its head and random points push apart."""
    n, state = np.uint64(len(picture)), np.uint64(sweep)
    for edge in range(len(edges)):
        if int((sweep + 1) * weights[edge]) == int(sweep * weights[edge]):
            continue
        head, other = edges[edge, 0], edges[edge, 1]
        x, y = picture[head, 0], picture[head, 1]
        for push in range(_REPULSIONS + 1):
            if push:
                state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                other = np.uint32((state >> np.uint64(32)) * n >> np.uint64(32))
                if other == head:
                    continue
            dx, dy = x - picture[other, 0], y - picture[other, 1]
            force = forces[min(push, 1), np.float32(dx * dx + dy * dy).view(np.uint32) >> 16 & 0x7FFF]
            # umap-learn gives the head all of a push. A cluster's inner pushes then do not cancel, and it drives off.
            share = np.float32(step / 2 if push else step)
            dx = share * min(_LONGEST_PULL, max(-_LONGEST_PULL, force * dx))
            dy = share * min(_LONGEST_PULL, max(-_LONGEST_PULL, force * dy))
            x, y = x + dx, y + dy
            if other >= pinned:
                picture[other, 0] -= dx
                picture[other, 1] -= dy
        picture[head, 0], picture[head, 1] = x, y


def descend(
    picture: np.ndarray,
    graph: sparse.csr_array,
    sweeps: int,
    rate: float,
    hold: float = 0.0,
    pinned: int = 0,
    kernel: tuple[float, float] = (1, 1),
    check: Callable[[], None] = lambda: None,
) -> np.ndarray:
    """The (N, 2) picture, moved. An edge of weight w in the (N, N) graph is visited in a share w of the sweeps.

    After each sweep a point goes back towards where it began, by at most `hold` times the step.
    Then `check` is called, which may raise to stop the descent. The first `pinned` points, which head no edge, stay.
    """
    listed, forces = graph.tocoo(), _forces(*kernel)
    # Always these types, so that one compiled version serves.
    moving, weights = np.array(picture, np.float32, order="C"), np.array(listed.data, np.float32)
    edges = np.column_stack([listed.row, listed.col]).astype(np.uint32)
    for sweep in range(sweeps):
        step = rate * (1 - sweep / sweeps)
        _sweep(moving, edges, weights, forces, sweep, step, pinned)
        if reach := hold * step:
            back = picture - moving
            moving += back * reach / np.maximum(reach, np.hypot(*back.T))[:, None]
        check()
    return moving.astype(picture.dtype)


def compile_descent() -> None:
    """Leaves the compiled sweep in numba's cache, if it is not there."""
    descend(np.eye(2), sparse.csr_array([[0, 1], [0, 0]]), sweeps=1, rate=1)
