"""Probabilities that mean what they say: P raised to a fitted power, which keeps its peaks where they are."""

import numpy as np

from cpl_core.analysis.metrics import between_peaks, count_peaks, ranked_probability_score
from cpl_core.data.ratings import Ratings, Truth
from cpl_core.data.splits import TEST, VAL
from cpl_core.runs.calibration import Calibration, LabelledPredictions

# Of each part, so that a run's folder does not grow with its data.
MOST_KEPT = 5000
BINS = 10
# A prior on the power's logarithm. Without it, a few dozen samples can make good probabilities worse.
_PRIOR_DEVIATION = 0.35
_LOG_POWERS = (-4.0, 8.0)


def _log(p: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(p, np.finfo(np.float32).tiny), dtype=np.float64)


def _log_sharpened(log_p: np.ndarray, sharpness: float) -> np.ndarray:
    scaled = sharpness * (log_p - log_p.max(axis=1, keepdims=True))
    return scaled - np.log(np.exp(scaled).sum(axis=1, keepdims=True))


def sharpened(p: np.ndarray, sharpness: float) -> np.ndarray:
    """(n, K) probabilities to that power, scaled to sum to 1. Its inverse is known as the temperature."""
    # A dip too faint to count could grow into one.
    p = np.where(count_peaks(p)[:, None] == 1, between_peaks(p), p)
    return np.exp(_log_sharpened(_log(p), sharpness))


def fit_sharpness(p: np.ndarray, truth: Truth) -> float:
    """The most probable one, given these (n, K) probabilities and the truth. Each sample counts once."""
    from scipy.optimize import minimize_scalar

    log_p, ratings = _log(p), Ratings.of(truth).pooled

    def cost(power: float) -> float:
        of_truth = _log_sharpened(log_p, np.exp(power))[ratings.samples, ratings.grades]
        return (power / _PRIOR_DEVIATION) ** 2 / 2 - (of_truth * ratings.shares).sum()

    return float(np.exp(minimize_scalar(cost, bounds=_LOG_POWERS, method="bounded").x))


def kept_rows(rows: np.ndarray, most: int = MOST_KEPT) -> np.ndarray:
    """A random choice where there are too many."""
    return rows if len(rows) <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def calibrated_on(fitted: LabelledPredictions, test: LabelledPredictions) -> Calibration:
    return Calibration(fitted, test, fit_sharpness(fitted.p, fitted.truth))


def calibrate_parts(
    graded: LabelledPredictions, parts: np.ndarray, most: int = MOST_KEPT
) -> Calibration | None:
    """On the validation set. None where there is none."""
    fitted, test = (graded.rows(kept_rows(np.flatnonzero(parts == part), most)) for part in (VAL, TEST))
    return calibrated_on(fitted, test) if len(fitted) else None


def reliability(p: np.ndarray, truth: Truth) -> np.ndarray:
    """(bins that hold samples, 3): the mean of the highest probability, how often its class is right, and the count."""
    highest, right = p.max(axis=1), Ratings.of(truth).hits(p.argmax(axis=1))
    bins = np.minimum(BINS - 1, (highest * BINS).astype(int))
    counts = np.bincount(bins)
    sums = np.stack([np.bincount(bins, highest), np.bincount(bins, right)], axis=1)
    return np.column_stack([sums[counts > 0] / counts[counts > 0, None], counts[counts > 0]])


def probability_scores(p: np.ndarray, truth: Truth) -> dict[str, float]:
    """Lower is better in each."""
    (said, right, counts), ratings = reliability(p, truth).T, Ratings.of(truth)
    return {
        "rps": ranked_probability_score(truth, p),
        "log_loss": float(-ratings.mean(_log(p[ratings.samples, ratings.grades])).mean()),
        "calibration_error": float(np.abs(said - right) @ counts / len(p)),
    }


def errors_after_handing_over(
    graded: LabelledPredictions, sharpness: float, shares: np.ndarray
) -> np.ndarray:
    """The MAE of the samples that are left, once each share with the highest expected error has gone to a person."""
    p = sharpened(graded.p, sharpness)
    expected = (p * np.abs(np.arange(p.shape[1]) - graded.predicted[:, None])).sum(axis=1)
    totals = graded.errors[np.argsort(expected, kind="stable")].cumsum()
    left = np.maximum(1, np.rint((1 - shares) * len(graded)).astype(int))
    return totals[left - 1] / left
