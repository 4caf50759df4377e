"""How tight and how ordered the classes are, in all dimensions. docs/method.md defines the measures."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from cpl_core.analysis.geometry.order import measure_order
from cpl_core.analysis.geometry.proxies import unit_rows
from cpl_core.data.splits import TRAIN
from cpl_core.runs import schema
from cpl_core.runs.reader import Run
from cpl_core.runs.schema import Measures, Tracked

Geometry = dict[str, float | None]


@dataclass(frozen=True)
class Measure:
    title: str
    description: str
    # None where neither direction is the better one.
    higher_is_better: bool | None = None


# Each is of the held-out samples, and with TRAINING before its name, of the training samples.
OF_SAMPLES = {
    "within_between": Measure(
        "Within / between",
        "The spread within the classes, divided by that between their means. Lower means tighter classes.",
        False,
    ),
    "overlap": Measure(
        "Overlap", "The share of a class's samples that lie nearer to another class's mean.", False
    ),
    "first_axis_share": Measure(
        "First axis's share", "The share of the variance on the main axis. At 1, the samples lie on a line."
    ),
    "sample_order": Measure(
        "Sample order", "How closely the distance of two samples follows that of their grades, up to 1.", True
    ),
    "neighbour_gap": Measure(
        "Neighbour gap", "The mean difference in grade between a sample and its five nearest.", False
    ),
    "means_on_line": Measure(
        "Means on a line", "The share of the class means' spread on one line. At 1, they all lie on it."
    ),
    "means_in_order": Measure(
        "Means in order", "How well the class means follow the grades along that line. At 1, all do.", True
    ),
}
GEOMETRY = OF_SAMPLES | {
    "q_peak": Measure("Q's peak", "The mean share that Q gives to the true grade. At 1, Q is no longer soft.")
}
TRAINING = "train_"
GEOMETRY_NAMES = [*OF_SAMPLES, *(TRAINING + name for name in OF_SAMPLES), "q_peak"]

# A spread below this share of the vectors' squared length is the rounding of float32.
_ROUNDING = 1e-13
# A run that trains is looked at again every second, with only its last snapshots new.
_known: dict[tuple[Path, int, int], Geometry] = {}
_MOST_KNOWN = 10_000


def measure_title(name: str) -> str:
    """Of any of GEOMETRY_NAMES. It says which samples are meant."""
    title = GEOMETRY[name.removeprefix(TRAINING)].title
    return (
        title if name == "q_peak" else f"{title}, {'training' if name.startswith(TRAINING) else 'held out'}"
    )


def _overlap(centred: np.ndarray, means: np.ndarray, places: np.ndarray, sizes: np.ndarray) -> float | None:
    """Each sample is left out of its own class's mean, which in many dimensions would else always be the nearest."""
    if (has_others := sizes > 1).sum() < 2:
        return None
    lengths, own = np.einsum("nd,nd->n", centred, centred), (np.arange(len(places)), places)
    squares = lengths[:, None] - 2 * centred @ means.T + np.square(means).sum(axis=1)
    to_own = squares[own] * np.square(sizes / np.maximum(sizes - 1, 1))[places]
    squares[own] = np.inf
    return float((np.bincount(places, squares.min(axis=1) <= to_own) / sizes)[has_others].mean())


def _line_of_means(means: np.ndarray, sizes: np.ndarray) -> Geometry:
    """Of centred (K, D) means. Each counts by its size, since a rare class's mean is mostly noise."""
    weighted = means * np.sqrt(sizes)[:, None]
    variances, axes = np.linalg.eigh(weighted @ weighted.T)
    along = axes[:, -1] / np.sqrt(sizes)
    rises = np.sign(along - along[:, None])[np.triu_indices(len(means), 1)]
    return {
        "means_on_line": float(variances[-1] / variances.sum()),
        "means_in_order": abs(float(rises.mean())),
    }


def _measure_samples(points: np.ndarray, labels: np.ndarray) -> Geometry:
    found: Geometry = dict.fromkeys(OF_SAMPLES) | measure_order(points, labels)
    if len(points) < 2:
        return found
    centred = points - points.mean(axis=0)
    floor, total = _ROUNDING * np.vdot(points, points), np.vdot(centred, centred)
    if total <= floor:
        return found
    products = centred @ centred.T if len(centred) < centred.shape[1] else centred.T @ centred
    found["first_axis_share"] = float(np.linalg.eigvalsh(products)[-1] / total)
    _, places, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    means = (places == np.arange(len(sizes))[:, None]) @ centred / sizes[:, None]
    found["overlap"] = _overlap(centred, means, places, sizes)
    if (between := sizes @ np.square(means).sum(axis=1)) > floor:
        found["within_between"] = float(max(total - between, 0) / between)
        found |= _line_of_means(means, sizes) if len(sizes) > 2 else {}
    return found


def measure_geometry(vectors: np.ndarray, tracked: Tracked, cosine: bool = False) -> Geometry:
    """All but q_peak, of the tracked samples' (N, width) vectors. None marks a measure that is undefined."""
    points, found = vectors.astype(np.float64), Geometry()
    points = unit_rows(points) if cosine else points
    for prefix, side in (("", tracked.parts != TRAIN), (TRAINING, tracked.parts == TRAIN)):
        measured = _measure_samples(points[side], tracked.labels[side].astype(int))
        found |= {prefix + name: value for name, value in measured.items()}
    return found


def snapshot_geometry(features: np.ndarray, q: np.ndarray, tracked: Tracked, cosine: bool) -> Geometry:
    return measure_geometry(features, tracked, cosine) | {"q_peak": float(q.diagonal().mean(dtype=float))}


def snapshot_measures(run: Run, index: int) -> Measures:
    """The stored ones, with the group "geometry". Only a large snapshot stores that, since it would slow training."""
    measures = run.measures(index)
    if "geometry" in measures:
        return measures
    written = (run.path / schema.snapshot_name(index)).stat().st_mtime_ns
    if (found := _known.get(key := (run.path, index, written))) is None:
        arrays, cosine = run.arrays(index, ["features", "q"]), run.info.similarity == "cosine"
        found = snapshot_geometry(arrays["features"], arrays["q"], run.tracked, cosine)
        if len(_known) > _MOST_KNOWN:
            _known.clear()
        _known[key] = found
    return measures | {"geometry": found}


def measures_at(run: Run, indices: Iterable[int]) -> list[Measures]:
    """The same for many snapshots, on several cores."""
    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
        return list(pool.map(partial(snapshot_measures, run), indices))


def geometry_curves(run: Run, indices: Sequence[int] | None = None) -> dict[str, np.ndarray]:
    """(T,) for each of GEOMETRY_NAMES, of these snapshots or of all. NaN marks what is undefined."""
    measures = measures_at(run, range(len(run.epochs)) if indices is None else indices)
    return {name: np.array([own["geometry"][name] for own in measures], float) for name in GEOMETRY_NAMES}


def best_geometry(run: Run) -> Geometry:
    """Of the kept epoch, for which it reads one snapshot."""
    if run.progress.best is None:
        return dict.fromkeys(GEOMETRY_NAMES)
    return snapshot_measures(run, run.progress.best)["geometry"]
