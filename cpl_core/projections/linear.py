"""The linear view: the plane that best holds the proxies, and a third axis for depth."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from cpl_core.analysis.diagnostics import unit_rows
from cpl_core.projections.alignment import best_turn
from cpl_core.runs import schema
from cpl_core.runs.files import write_arrays
from cpl_core.runs.reader import Run, UnreadableRun, read_arrays

# From this many feature values on, reading a stored plane beats computing it again.
_WORTH_STORING = 100_000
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
    """Cosine similarity sees only directions. Up to D = 2 the space is drawn as it is, lengths included."""
    return unit_rows(vectors) if cosine and vectors.shape[1] > 2 else vectors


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


def fit_plane(features: np.ndarray, proxies: np.ndarray, cosine: bool) -> Plane:
    """From (N, D) features and (K, D) proxies. Axes that the proxies leave open follow the samples."""
    features, proxies = (_as_compared(array.astype(np.float64), cosine) for array in (features, proxies))
    dim = features.shape[1]
    centred_features, centred_proxies = features - features.mean(axis=0), proxies - proxies.mean(axis=0)
    origin = np.zeros(dim) if cosine or dim <= 2 else proxies.mean(axis=0)
    axes = np.eye(dim, 3)
    if dim > 2:
        axes = _main_directions(centred_proxies, 3, _FLAT * np.linalg.norm(centred_proxies))
        if axes.shape[1] < 3:
            rest = centred_features - centred_features @ axes @ axes.T
            more = _main_directions(rest, 3 - axes.shape[1], 1e-6 * np.linalg.norm(centred_features))
            axes = np.hstack([axes, more, np.zeros((dim, 3))])[:, :3]
    shares = np.stack([_held_shares(centred_features, axes), _held_shares(centred_proxies, axes)])
    parts = (origin, axes, (features - origin) @ axes, (proxies - origin) @ axes, shares)
    return Plane(*(part.astype(np.float32) for part in parts))


def _plane_path(run_path: Path, index: int) -> Path:
    return run_path / schema.PROJECTIONS / "linear-1" / f"{index:04d}.safetensors"


def store_plane(run_path: Path, index: int, arrays: Mapping[str, np.ndarray], cosine: bool) -> None:
    """Keep a large snapshot's view, so that the player need not read its features."""
    if arrays["features"].size >= _WORTH_STORING:
        write_arrays(
            _plane_path(run_path, index), asdict(fit_plane(arrays["features"], arrays["proxies"], cosine))
        )


def _plane_of(run: Run, index: int) -> Plane:
    try:
        return Plane(**read_arrays(_plane_path(run.path, index)))
    except UnreadableRun:
        return fit_plane(**run.arrays(index, ("features", "proxies")), cosine=run.info.similarity == "cosine")


def _in_depth(turn: np.ndarray, sign: float) -> np.ndarray:
    return np.block([[turn, np.zeros((2, 1))], [np.array([[0, 0, sign]])]])


def _upright(plane: Plane) -> Plane:
    """Classes rise to the right, and a bend opens downwards."""
    ranks = np.linspace(-1, 1, len(plane.proxies))
    arch = np.stack([ranks, 1e-3 * (np.mean(ranks**2) - ranks**2)], axis=1)
    flat = plane.proxies[:, :2]
    turns = [best_turn(flat, arch, mirror) for mirror in (False, True)]
    return plane.turned(_in_depth(max(turns, key=lambda turn: (flat @ turn * arch).sum()), 1))


def _following(plane: Plane, neighbour: Plane) -> Plane:
    """The proxies set the rotation; a line cannot tell its mirror image, so the samples help with that."""
    proxies, points = plane.proxies[:, :2], plane.points - plane.points.mean(axis=0)

    def agreement(turn: np.ndarray) -> float:
        on_proxies = (proxies @ turn * neighbour.proxies[:, :2]).mean()
        return on_proxies + (points[:, :2] @ turn * neighbour.points[:, :2]).mean()

    turn = max(
        (best_turn(proxies, neighbour.proxies[:, :2], mirror) for mirror in (False, True)), key=agreement
    )
    return plane.turned(_in_depth(turn, 1 if points[:, 2] @ neighbour.points[:, 2] >= 0 else -1))


def align_planes(planes: Sequence[Plane]) -> list[Plane]:
    """From the last backwards, each turned onto its successor. Up to D = 2 nothing is turned."""
    if len(planes[-1].origin) <= 2:
        return list(planes)
    aligned = [_upright(planes[-1])]
    for plane in reversed(planes[:-1]):
        aligned.append(_following(plane, aligned[-1]))
    return aligned[::-1]


def linear_view(run: Run, indices: Sequence[int]) -> list[Plane]:
    """The aligned planes of these snapshots."""
    return align_planes([_plane_of(run, index) for index in indices])
