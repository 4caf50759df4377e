"""What some runs of one method did with each class of held-out samples, each run at its best epoch."""

from collections.abc import Sequence

import numpy as np

from cpl_core.data.splits import PARTS
from cpl_core.runs.calibration import Graded, read_calibration
from cpl_core.runs.reader import Run


def best_snapshot(run: Run) -> int:
    return len(run.epochs) - 1 if run.progress.best is None else run.progress.best


def graded_in(run: Run, part: str) -> Graded:
    """The test samples that the run keeps for calibration, which are up to 5,000; else the tracked ones."""
    run.require_predictions()
    if part == "test" and (calibration := read_calibration(run.path)) and len(calibration.test):
        return calibration.test
    stored, tracked = run.arrays(best_snapshot(run), ("p", "predicted")), run.tracked
    return Graded(stored["p"], stored["predicted"], tracked.labels).rows(tracked.parts == PARTS.index(part))


def class_tables(runs: Sequence[Run], part: str) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Three (K, K) arrays, a row a true class: the counts of predictions, the mean P, and Q if there are proxies.

    The mean P of a class with no sample is NaN.
    """
    n_classes = len(runs[0].info.classes)
    counts, p = np.zeros((n_classes, n_classes), np.int64), np.zeros((n_classes, n_classes))
    for graded in (graded_in(run, part) for run in runs):
        np.add.at(counts, (graded.labels, graded.predicted), 1)
        np.add.at(p, graded.labels, graded.p)
    q = np.mean([run.arrays(best_snapshot(run), ["q"])["q"] for run in runs], axis=0)
    with np.errstate(invalid="ignore"):
        return counts, p / counts.sum(axis=1, keepdims=True), q if runs[0].info.has_proxies else None
