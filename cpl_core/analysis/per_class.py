"""What some runs of one method did with each class of held-out samples."""

from collections.abc import Sequence

import numpy as np

from cpl_core.analysis.metrics import confusion_matrix
from cpl_core.data.ratings import Ratings
from cpl_core.data.splits import PARTS, TRAIN
from cpl_core.runs.calibration import LabelledPredictions, read_calibration
from cpl_core.runs.reader import Run


def nearest_snapshot(run: Run, epoch: float) -> int:
    return int(np.abs(np.subtract(run.epochs, epoch)).argmin())


def _graded_in(run: Run, part: str) -> LabelledPredictions:
    """The test samples that the run keeps for calibration, which are up to 5,000; else the tracked ones."""
    run.require_predictions()
    if part == "test" and (calibration := read_calibration(run.path)) and len(calibration.test):
        return calibration.test
    best = -1 if run.progress.best is None else run.progress.best
    stored, is_inside = run.arrays(best, ("p", "predicted")), run.tracked.parts == PARTS.index(part)
    return LabelledPredictions(stored["p"], stored["predicted"], run.tracked.truth).rows(is_inside)


def confusion_counts(runs: Sequence[Run], part: str) -> np.ndarray:
    """(K, K), with a row for each true class. Each run is at its best epoch.

    A sample is split among its ratings, and the sums are rounded.
    """
    counts = np.zeros((len(runs[0].info.classes),) * 2)
    for graded in (_graded_in(run, part) for run in runs):
        counts += confusion_matrix(ratings := graded.ratings, graded.predicted[ratings.samples], len(counts))
    return counts.round().astype(np.int64)


def held_out_distributions(runs: Sequence[Run], epoch: float) -> tuple[np.ndarray, np.ndarray | None]:
    """The tracked samples' mean P, and Q if there are proxies. Each is (K, K), with a row for each true class.

    Each run is at its snapshot nearest to `epoch`. A sample is split among its ratings. The mean P of a class with no
    sample is NaN.
    """
    n_classes, stored = len(runs[0].info.classes), []
    sums, counts = np.zeros((n_classes, n_classes)), np.zeros((n_classes, 1))
    for run in runs:
        stored.append(run.arrays(nearest_snapshot(run, epoch), ("p", "q")))
        votes = Ratings.of(run.tracked.truth).votes(n_classes).T
        members = votes / votes.sum(axis=0) * (run.tracked.parts != TRAIN) * run.has_predictions
        sums, counts = sums + members @ stored[-1]["p"], counts + members.sum(axis=1, keepdims=True)
    q = np.mean([own["q"] for own in stored], axis=0) if runs[0].info.has_proxies else None
    with np.errstate(invalid="ignore"):
        return sums / counts, q
