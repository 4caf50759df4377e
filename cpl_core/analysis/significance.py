"""Whether a difference is more than noise: on overlapping folds, among many methods, and across data sets."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

LEVEL = 0.05
# More folds and repeats bring no new samples. Counted in full, they raise false alarms to 10% for a learner that
# depends much on its training set; benchmarks/false_alarms.py measures this.
_MOST_FREEDOM = 4


@dataclass(frozen=True)
class Estimate:
    """A mean, its 95% interval, and the two-sided p-value of its being zero."""

    mean: float
    low: float
    high: float
    p: float


def mean_gap(gaps: np.ndarray, folds: int | None = None) -> Estimate:
    """Student's t on at least two paired differences.

    With `folds`, the pairs come from repeats of so many folds. Their training sets overlap, so the variance
    gets Nadeau and Bengio's (2003) correction: the ratio of test to training samples, added to 1 / n.
    """
    mean, freedom = float(gaps.mean()), min(len(gaps) - 1, _MOST_FREEDOM) if folds else len(gaps) - 1
    error = float(np.sqrt(gaps.var(ddof=1) * (1 / len(gaps) + (1 / (folds - 1) if folds else 0))))
    margin = error * float(stdtrit(freedom, 1 - LEVEL / 2))
    p = 2 * float(stdtr(freedom, -abs(mean) / max(error, 1e-12))) if abs(mean) > 1e-12 else 1.0
    return Estimate(mean, mean - margin, mean + margin, p)


def holm(p: np.ndarray) -> np.ndarray:
    """Adjusted so that those under a level hold any false alarm with at most that chance (Holm 1979)."""
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return adjusted


def critical_difference(methods: int, data_sets: int) -> float:
    """Mean ranks that lie further apart than this differ, by Nemenyi's test (Demšar 2006)."""
    from scipy.stats import studentized_range

    spread = studentized_range.ppf(1 - LEVEL, methods, np.inf) / np.sqrt(2)
    return float(spread * np.sqrt(methods * (methods + 1) / (6 * data_sets)))
