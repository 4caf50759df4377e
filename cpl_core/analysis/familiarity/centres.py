"""Samples in small groups of neighbours, whose means show where they lie and give none of them away."""

import numpy as np

FEWEST = 5


def neighbour_groups(points: np.ndarray) -> list[np.ndarray]:
    """Places among (n, d) points, five to nine to a group. Fewer than five points make one group.

    Copies count once, since the mean of copies is the sample itself.
    """
    left, groups = np.sort(np.unique(points.round(4), axis=0, return_index=True)[1]), []
    while len(left) >= 2 * FEWEST:
        rest = points[left]
        # From the outside in, so that the last group is not made of scattered leftovers.
        outermost = rest[np.square(rest - rest.mean(axis=0)).sum(axis=1).argmax()]
        order = np.square(rest - outermost).sum(axis=1).argsort(kind="stable")
        groups.append(left[order[:FEWEST]])
        left = left[order[FEWEST:]]
    return [*groups, left]


def group_means(values: np.ndarray, groups: list[np.ndarray]) -> np.ndarray:
    """(groups, d), from (n, d)."""
    return np.stack([values[group].mean(axis=0) for group in groups])
