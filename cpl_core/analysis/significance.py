"""Whether a difference is more than noise: on overlapping folds or seeds, among many methods, and across data sets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

LEVEL = 0.05
# More folds, repeats and seeds bring no new samples. Counted in full, they raise false alarms to 10% for a learner that
# depends much on its training set; benchmarks/false_alarms.py measures this.
_MOST_FREEDOM = 4


@dataclass(frozen=True)
class Estimate:
    """A mean, its 95% interval, and the two-sided p-value of its being zero."""

    mean: float
    low: float
    high: float
    p: float


def all_equal(gaps: np.ndarray) -> bool:
    """To the six digits that stored scores have."""
    return bool(np.ptp(gaps) < 2e-6)


def mean_gap(gaps: np.ndarray, folds: float | None = None, tested: float | None = None) -> Estimate:
    """Student's t on at least two paired differences.

    With `folds`, each pair tested one in so many samples of the same data, as a fold or as a seed's split. The
    pairs then overlap, and the variance gets Nadeau and Bengio's (2003) correction: the ratio of test to training
    samples, added to 1 / n.

    Errors are counted in whole classes, so gaps can be equal by luck, and then show nothing of the noise. Three
    or more get the least variance that such a gap has among `tested` samples. Others have no interval, and p is 1.
    """
    mean, variance = float(gaps.mean()), float(gaps.var(ddof=1))
    if all_equal(gaps):
        if not tested or len(gaps) < 3:
            return Estimate(mean, np.nan, np.nan, 1.0)
        variance = least_variance(mean, tested)
    error = standard_error(variance, len(gaps), folds)
    freedom = min(len(gaps) - 1, _MOST_FREEDOM) if folds else len(gaps) - 1
    margin = error * float(stdtrit(freedom, 1 - LEVEL / 2))
    return Estimate(mean, mean - margin, mean + margin, 2 * float(stdtr(freedom, -abs(mean) / error)))


def least_variance(mean: float, tested: float) -> float:
    """Of the mean of so many whole numbers: they take its two neighbouring values, and at least one differs."""
    share = abs(mean) % 1
    return max(share * (1 - share), 1 / tested) / tested


def standard_error(variance: float, pairs: int, folds: float | None) -> float:
    return float(np.sqrt(variance * (1 / pairs + (1 / (folds - 1) if folds else 0))))


def any_below_zero(families: Sequence[np.ndarray], folds: float, tested: float) -> bool:
    """Whether any of these paired differences has a mean below zero by more than the noise.

    Each gets at least the median of their variances, which two folds or seeds could not estimate alone.
    With single pairs, the sign alone decides.
    """
    if not (testable := [gaps for gaps in families if len(gaps) > 1]):
        return any(gaps[0] < 0 for gaps in families)
    typical = float(np.median([gaps.var(ddof=1) for gaps in testable]))
    freedom = min(sum(len(gaps) - 1 for gaps in testable), _MOST_FREEDOM)
    needed = stdtrit(freedom, LEVEL / len(families))
    for gaps in families:
        variance = max(typical, gaps.var(ddof=1) if len(gaps) > 1 else 0, least_variance(gaps.mean(), tested))
        if gaps.mean() < needed * standard_error(variance, len(gaps), folds):
            return True
    return False


def holm(p: np.ndarray) -> np.ndarray:
    """Adjusted so that those under a level hold any false alarm with at most that chance (Holm 1979)."""
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return adjusted


def family_p(gaps: Sequence[np.ndarray], p: np.ndarray) -> np.ndarray:
    """Holm's correction of these differences' p-values.

    Equal gaps other than zero say too little to count against the others, and themselves pay for the whole family.
    """
    is_apart = np.array([all_equal(own) and abs(own.mean()) > 1e-12 for own in gaps], bool)
    return np.where(is_apart, (p * len(p)).clip(max=1), holm(np.where(is_apart, 0, p)))


def critical_difference(methods: int, data_sets: int) -> float:
    """Mean ranks that lie further apart than this differ, by Nemenyi's test (Demšar 2006)."""
    from scipy.stats import studentized_range

    spread = studentized_range.ppf(1 - LEVEL, methods, np.inf) / np.sqrt(2)
    return float(spread * np.sqrt(methods * (methods + 1) / (6 * data_sets)))
