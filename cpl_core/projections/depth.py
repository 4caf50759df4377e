"""The pictures of a network's layers: each in its own main plane, and laid over the next."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from cpl_core.analysis.geometry.samples import best_geometry, measure_geometry
from cpl_core.analysis.snapshots import held_out_means
from cpl_core.projections.alignment import closest_turn
from cpl_core.projections.linear import Plane
from cpl_core.runs.layers import Layers, read_layers
from cpl_core.runs.reader import Run
from cpl_core.runs.schema import Tracked

# Of the power iteration, which is far quicker than a whole decomposition: its spare directions, and its rounds.
_DIRECTIONS, _ROUNDS = 10, 4


def _main_plane(centred: np.ndarray) -> np.ndarray:
    """(width, 2): the first two principal axes. Two columns stay as they are."""
    if (width := centred.shape[1]) <= 2:
        return np.eye(width, 2)
    axes = np.random.default_rng(0).normal(size=(width, min(width, _DIRECTIONS)))
    for _ in range(_ROUNDS):
        axes = np.linalg.qr(centred.T @ (centred @ axes)).Q
    within = centred @ axes
    return axes @ np.linalg.eigh(within.T @ within).eigenvectors[:, :-3:-1]


def _radius(centred: np.ndarray) -> float:
    return float(np.sqrt(np.square(centred).sum(axis=1).mean())) or 1.0


def project_layers(activations: Mapping[str, np.ndarray], tracked: Tracked) -> Layers:
    """From each layer's (N, width). The pictures are centred, with a mean square radius of 1."""
    described = []
    for units in activations.values():
        centred = units - units.mean(axis=0, dtype=np.float64)
        points, total = centred @ _main_plane(centred), np.square(centred).sum()
        shown = {"points": points / _radius(points), "share": np.square(points).sum() / total if total else 1}
        described.append(shown | measure_geometry(units, tracked))
    arrays = {name: np.array([layer[name] for layer in described], np.float32) for name in described[0]}
    return Layers(list(activations), arrays)


def with_regions(
    layers: Layers, inputs: np.ndarray, columns: list[str], regions: np.ndarray, frame: np.ndarray
) -> Layers:
    """`frame` is the regions' corner and two sides, in the units of the (N, 2) `inputs`."""
    centre = inputs.mean(axis=0)
    frame = (frame - [centre, (0, 0), (0, 0)]) / _radius(inputs - centre)
    added = {"regions": regions.astype(np.uint8), "region_frame": frame.astype(np.float32)}
    return replace(layers, arrays=layers.arrays | added, columns=columns)


def depth_view(run: Run, best: Plane) -> Layers | None:
    """The stored layers and then the features, in the place and at the size of `best`, the best epoch's plane.

    It adds proxies (L, K, 2), for which the held-out class means stand in before the features.
    A measure that the run did not store is NaN before the features.
    """
    if (stored := read_layers(run.path)) is None:
        return None
    features, arrays = best.points[:, :2], dict(stored.arrays)
    centre = features.mean(axis=0)
    pictures, size = [features], _radius(features - centre)
    for points in arrays["points"][::-1]:
        turn = size * closest_turn(points, pictures[0] - centre)
        pictures.insert(0, points @ turn + centre)
    if "region_frame" in arrays:
        arrays["region_frame"] = arrays["region_frame"] @ turn + [centre, (0, 0), (0, 0)]
    means = [held_out_means(points, run.tracked, len(best.proxies)) for points in pictures[:-1]]
    arrays |= {"points": np.stack(pictures), "proxies": np.stack([*means, best.proxies[:, :2]])}
    last, unmeasured = best_geometry(run) | {"share": best.shares[0, 0]}, np.full(len(stored.names), np.nan)
    del last["q_peak"]
    arrays |= {name: np.append(arrays.get(name, unmeasured), np.array(last[name], float)) for name in last}
    arrays = {
        name: array if name == "regions" else array.astype(np.float32) for name, array in arrays.items()
    }
    return Layers([*stored.names, "features"], arrays, stored.columns)
