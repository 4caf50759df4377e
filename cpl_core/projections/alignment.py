"""Turning one picture to lie over another."""

import numpy as np


def _best_turn(moving: np.ndarray, fixed: np.ndarray, mirror: bool) -> np.ndarray:
    """The (2, 2) rotation, after a mirroring if asked for, that brings (n, 2) `moving` nearest to `fixed`."""
    flip = np.diag([1.0, -1.0 if mirror else 1.0])
    cross = (moving @ flip).T @ fixed
    angle = np.arctan2(cross[0, 1] - cross[1, 0], cross[0, 0] + cross[1, 1])
    return flip @ np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


def closest_turn(moving: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """The same with or without a mirroring, whichever brings them nearer."""
    turns = [_best_turn(moving, fixed, mirror) for mirror in (False, True)]
    return min(turns, key=lambda turn: np.square(moving @ turn - fixed).sum())


def lay_over(moving: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """(n, 2) `moving`, shifted, turned and perhaps mirrored onto `fixed`. It is never rescaled."""
    moving, centre = moving - moving.mean(axis=0), fixed.mean(axis=0)
    return moving @ closest_turn(moving, fixed - centre) + centre


def rising_turn(proxies: np.ndarray) -> np.ndarray:
    """The (2, 2) rotation after which (K, 2) proxies rise to the right, both on the whole and end to end."""
    ways = np.linspace(-1, 1, len(proxies)) @ proxies, proxies[-1] - proxies[0]
    x, y = np.sum([way / (np.linalg.norm(way) or 1) for way in np.array(ways, float)], axis=0)
    angle = np.arctan2(y, x)
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
