"""A model's outputs at one moment, to the snapshot that a run stores."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from cpl_core.analysis.geometry.proxies import diagnose_layout
from cpl_core.analysis.geometry.samples import snapshot_geometry
from cpl_core.analysis.metrics import score
from cpl_core.data.ratings import Truth
from cpl_core.data.splits import PARTS, TRAIN
from cpl_core.runs import schema
from cpl_core.runs.schema import Measures, Snapshot, Tracked


@dataclass
class Outputs:
    """For some n samples: p (n, K) and predicted (n,); features (n, D) only where they were asked for."""

    p: np.ndarray
    predicted: np.ndarray
    features: np.ndarray


@dataclass
class Answers:
    """One model's (n, K) probabilities and (n,) classes, for a split's validation and test samples in their order."""

    val_p: np.ndarray
    val_predicted: np.ndarray
    test_p: np.ndarray
    test_predicted: np.ndarray


def class_means(features: np.ndarray, labels: np.ndarray, n_classes: int) -> np.ndarray:
    """(K, D) stand-ins for proxies. A class with no sample lies between its neighbours."""
    present = np.unique(labels)
    means = np.stack([features[labels == label].mean(axis=0) for label in present])
    weights = np.stack(
        [np.interp(np.arange(n_classes), present, unit) for unit in np.eye(len(present))], axis=1
    )
    return (weights @ means).astype(np.float32)


def held_out_means(points: np.ndarray, tracked: Tracked, n_classes: int) -> np.ndarray:
    """(K, D), from the tracked samples' (N, D). A class with none held out gets its training samples' mean."""
    labels, is_held_out = tracked.labels, tracked.parts != TRAIN
    counted = is_held_out | ~np.isin(labels, labels[is_held_out])
    return class_means(points[counted], labels[counted], n_classes)


def euclidean_shares(points: np.ndarray, proxies: np.ndarray) -> np.ndarray:
    """(n, K): the softmax of the Euclidean similarity, which is 1 / (1 + d²) scaled to sum to one."""
    closeness = 1 / (1 + cdist(points, proxies, "sqeuclidean"))
    return (closeness / closeness.sum(axis=1, keepdims=True)).astype(np.float32)


def measure_parts(outputs: Outputs, truth: Truth, parts: np.ndarray) -> Measures:
    """The metrics of each part that has samples."""
    return {
        name: score(truth[inside], outputs.predicted[inside], outputs.p[inside])
        for part, name in enumerate(PARTS)
        if (inside := parts == part).any()
    }


def make_snapshot(
    epoch: float,
    outputs: Outputs,
    tracked: Tracked,
    layout: dict[str, np.ndarray],
    cosine: bool,
    measures: Measures,
) -> Snapshot:
    """`outputs` are the tracked samples'. `layout` holds whichever of proxies, q and u the method has."""
    arrays = {"features": outputs.features, "p": outputs.p, **layout}
    if "proxies" not in arrays:
        arrays["proxies"] = class_means(outputs.features, tracked.labels, outputs.p.shape[1])
    if "q" not in arrays:
        arrays["q"] = euclidean_shares(arrays["proxies"], arrays["proxies"])
    arrays = {name: array.astype(np.float32) for name, array in arrays.items()}
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise FloatingPointError("the model's outputs")
    arrays["predicted"] = outputs.predicted.astype(np.uint8)
    measures = measures | {"layout": diagnose_layout(arrays["proxies"], cosine)}
    if arrays["features"].size >= schema.LARGE_FEATURES:
        measures["geometry"] = snapshot_geometry(arrays["features"], arrays["q"], tracked, cosine)
    return Snapshot(epoch, arrays, measures)
