"""The linear view: the plane that best holds the proxies, and a third axis for depth.

A run without proxies gets its samples' principal plane. In many dimensions, the plane of the class means would
separate classes that differ by noise alone.

The player and every export get their points from `linear_view`.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from cpl_core.analysis.geometry.proxies import unit_rows
from cpl_core.analysis.snapshots import held_out_means
from cpl_core.projections.alignment import rising_turn
from cpl_core.runs import schema
from cpl_core.runs.files import write_arrays
from cpl_core.runs.reader import Run, UnreadableRun, read_arrays

# A direction along which the proxies spread less than this, relative to their main one, is rounding noise.
_FLAT = 1e-4


@dataclass(frozen=True)
class Plane:
    """One snapshot's view."""

    origin: np.ndarray  # (D,)
    axes: np.ndarray  # (D, 3), orthonormal or zero
    points: np.ndarray  # (N, 3)
    proxies: np.ndarray  # (K, 3)
    # (2, 2): the share of the samples' and of the proxies' variance that two and three axes hold.
    shares: np.ndarray

    def turned(self, turn: np.ndarray) -> "Plane":
        turn = turn.astype(np.float32)
        return replace(self, axes=self.axes @ turn, points=self.points @ turn, proxies=self.proxies @ turn)

    def place(self, features: np.ndarray, cosine: bool) -> np.ndarray:
        """(n, D) new features to (n, 3) in this view."""
        return (_as_compared(features, cosine) - self.origin) @ self.axes


def _as_compared(vectors: np.ndarray, cosine: bool) -> np.ndarray:
    """Cosine similarity sees only directions. At D = 1 that would leave two points, so lengths stay."""
    return unit_rows(vectors) if cosine and vectors.shape[1] > 1 else vectors


def _main_directions(centred: np.ndarray, most: int, floor: float) -> np.ndarray:
    """(D, at most `most`): the principal axes whose spread is above `floor`."""
    if len(centred) <= centred.shape[1]:
        _, spreads, rows = np.linalg.svd(centred, full_matrices=False)
        return rows[:most][spreads[:most] > floor].T
    variances, columns = np.linalg.eigh(centred.T @ centred)
    return columns[:, ::-1][:, :most][:, variances[::-1][:most] > floor**2]


def _held_shares(centred: np.ndarray, axes: np.ndarray) -> np.ndarray:
    total = np.square(centred).sum()
    return np.square(centred @ axes).sum(axis=0).cumsum()[1:] / total if total else np.ones(2)


def fit_plane(features: np.ndarray, proxies: np.ndarray, cosine: bool, are_learned: bool = True) -> Plane:
    """From (N, D) features and (K, D) proxies. Learned proxies choose the axes; any left open follow the samples."""
    features, proxies = (_as_compared(array.astype(np.float64), cosine) for array in (features, proxies))
    dim = features.shape[1]
    centred_features, centred_proxies = features - features.mean(axis=0), proxies - proxies.mean(axis=0)
    origin = np.zeros(dim) if cosine or dim <= 2 else proxies.mean(axis=0)
    axes = np.eye(dim, 3)
    if dim > 2:
        axes = _main_directions(
            centred_proxies, 3 if are_learned else 0, _FLAT * np.linalg.norm(centred_proxies)
        )
        if axes.shape[1] < 3:
            rest = centred_features - centred_features @ axes @ axes.T
            more = _main_directions(rest, 3 - axes.shape[1], 1e-6 * np.linalg.norm(centred_features))
            axes = np.hstack([axes, more, np.zeros((dim, 3))])[:, :3]
    shares = np.stack([_held_shares(centred_features, axes), _held_shares(centred_proxies, axes)])
    parts = (origin, axes, (features - origin) @ axes, (proxies - origin) @ axes, shares)
    return Plane(*(part.astype(np.float32) for part in parts))


def _plane_path(run: Run, index: int) -> Path:
    """The folder's name holds the method and its version, so a plane that was fitted otherwise is never found."""
    method = "linear-1" if run.info.has_proxies else "principal-1"
    return run.path / schema.PROJECTIONS / method / f"{index:04d}.safetensors"


def _fitted(run: Run, arrays: Mapping[str, np.ndarray]) -> Plane:
    cosine = run.info.similarity == "cosine"
    return fit_plane(arrays["features"], arrays["proxies"], cosine, run.info.has_proxies)


def store_plane(run: Run, index: int, arrays: Mapping[str, np.ndarray]) -> None:
    """Keep a large snapshot's view, so that the player need not read its features."""
    write_arrays(_plane_path(run, index), asdict(_fitted(run, arrays)))


def _plane_of(run: Run, index: int) -> Plane:
    try:
        return Plane(**read_arrays(_plane_path(run, index)))
    except UnreadableRun:
        return _fitted(run, run.arrays(index, ("features", "proxies")))


def _turned_after(before: Plane | None, plane: Plane) -> Plane:
    """Grades rise to the right. That leaves open which way is up, and there it follows the plane `before`."""
    turn = np.eye(3)
    turn[:2, :2] = rising_turn(plane.proxies[:, :2])
    plane = plane.turned(turn)
    if len(plane.origin) <= 2:
        # The space itself is only turned: a mirroring would show as a jump.
        return plane
    proxies, points = (array - array.mean(axis=0) for array in (plane.proxies, plane.points))
    if before is None:
        # A bend opens downwards. A line has none, and there the samples' longer tail points up.
        ranks = np.linspace(-1, 1, len(proxies))
        bend = -(ranks**2) @ proxies
        is_bent = np.abs(bend) > _FLAT * np.linalg.norm(proxies)
        agreement = np.where(is_bent, bend, (points**3).sum(axis=0))
    else:
        agreement = (proxies * before.proxies).mean(axis=0) + (points * before.points).mean(axis=0)
    return plane.turned(np.diag([1, *np.where(agreement[1:] < 0, -1, 1)]))


def aligned(planes: Iterable[Plane]) -> Iterator[Plane]:
    before = None
    for plane in planes:
        yield (before := _turned_after(before, plane))


def linear_view(run: Run, indices: Sequence[int]) -> list[Plane]:
    """The planes of these snapshots. Each is the same whichever others are asked for.

    Where a run has no proxies, the held-out class means take their place.
    """
    wanted = [range(len(run.epochs))[index] for index in indices]
    every = aligned(_plane_of(run, index) for index in range(max(wanted) + 1))
    planes = {index: plane for index, plane in enumerate(every) if index in wanted}
    if not run.info.has_proxies:
        for index, plane in planes.items():
            means = held_out_means(plane.points, run.tracked, len(plane.proxies))
            planes[index] = replace(plane, proxies=means)
    return [planes[index] for index in wanted]
