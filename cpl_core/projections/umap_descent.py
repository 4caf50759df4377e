"""UMAP's gradient descent, started from a given picture.

umap-learn rescales any starting picture and keeps its own optimiser private, so that step is written here.
"""

import numba
import numpy as np

_REPULSIONS = 5
_LONGEST_PULL = 4.0


@numba.njit(fastmath=True)
def descend(
    picture: np.ndarray,
    heads: np.ndarray,
    tails: np.ndarray,
    weights: np.ndarray,
    a: float,
    b: float,
    sweeps: int,
    rate: float,
    hold: float = 0.0,
) -> None:
    """Moves the (N, 2) picture in place. An edge of weight w is visited in a share w of the sweeps.

    After each sweep a point goes back towards where it began, by at most `hold` times the step.
    """
    n, start = len(picture), picture.copy()
    state = np.uint64(1)
    for sweep in range(sweeps):
        step = rate * (1 - sweep / sweeps)
        for edge in range(len(heads)):
            if int((sweep + 1) * weights[edge]) == int(sweep * weights[edge]):
                continue
            head, other = heads[edge], tails[edge]
            for push in range(_REPULSIONS + 1):
                if push:
                    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                    other = np.int32((state >> np.uint64(32)) * np.uint64(n) >> np.uint64(32))
                dx, dy = picture[head, 0] - picture[other, 0], picture[head, 1] - picture[other, 1]
                squared = dx * dx + dy * dy
                if squared == 0:
                    continue
                power = a * np.float32(squared) ** np.float32(b)
                force = 2 * b / (1 + power) * (1 / (0.001 + squared) if push else -power / squared)
                dx = step * min(_LONGEST_PULL, max(-_LONGEST_PULL, force * dx))
                dy = step * min(_LONGEST_PULL, max(-_LONGEST_PULL, force * dy))
                picture[head, 0] += dx
                picture[head, 1] += dy
                if not push:
                    picture[other, 0] -= dx
                    picture[other, 1] -= dy
        for point in range(n if hold else 0):
            dx, dy = start[point, 0] - picture[point, 0], start[point, 1] - picture[point, 1]
            share = min(1.0, hold * step / (1e-9 + np.sqrt(dx * dx + dy * dy)))
            picture[point, 0] += share * dx
            picture[point, 1] += share * dy
