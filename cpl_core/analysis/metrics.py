"""How good a set of ordinal predictions is. A sample with several ratings counts once, by its mean over them."""

from typing import NamedTuple

import numpy as np

from cpl_core.data.ratings import Ratings, Truth


class Metric(NamedTuple):
    title: str
    factor: int
    digits: int
    higher_is_better: bool


METRICS = {
    "accuracy": Metric("Accuracy %", 100, 1, True),
    "mae": Metric("MAE", 1, 3, False),
    "class_mae": Metric("Class MAE", 1, 3, False),
    "kappa": Metric("Kappa", 1, 3, True),
    "unimodal": Metric("Unimodal %", 100, 1, True),
    "rps": Metric("RPS", 1, 4, False),
    "within_one": Metric("Within one %", 100, 1, True),
    "worst_class_mae": Metric("Worst class MAE", 1, 3, False),
    "least_sensitivity": Metric("Least sensitivity %", 100, 1, True),
    "far_misses": Metric("Far misses %", 100, 1, False),
}
# These end a table, after its verdict. What release 1.0 or 1.1 stored does not have them.
FURTHER_METRICS = tuple(METRICS)[6:]
_BLOCK = 2**16


def count_peaks(p: np.ndarray) -> np.ndarray:
    """Local maxima along the last axis of (..., K). A plateau is one peak, and rounding noise is none."""
    steps = np.diff(p, axis=-1)
    noise = 1e-7 + 1e-5 * p[..., 1:]
    peaks = np.ones(p.shape[:-1], np.int64)
    falling = np.zeros(p.shape[:-1], bool)
    ups, downs = np.moveaxis(steps > noise, -1, 0), np.moveaxis(steps < -noise, -1, 0)
    for rises, falls in zip(ups, downs, strict=True):
        peaks += falling & rises
        falling = falls | (falling & ~rises)
    return peaks


def between_peaks(p: np.ndarray) -> np.ndarray:
    """(n, K) with each dip filled up to the lower of the peaks around it."""
    return np.minimum(np.maximum.accumulate(p, axis=1), np.maximum.accumulate(p[:, ::-1], axis=1)[:, ::-1])


def second_peaks(p: np.ndarray) -> np.ndarray:
    """(n,): the height of the second highest peak in each row of (n, K), or 0 where there is only one."""
    padded = np.pad(p, ((0, 0), (1, 1)))
    heights = np.sort(np.where((p > padded[:, :-2]) & (p >= padded[:, 2:]), p, 0), axis=1)
    return heights[:, -2] * (count_peaks(p) > 1)


def kl_divergence(target: np.ndarray, model: np.ndarray) -> np.ndarray:
    """KL(target ‖ model) along the last axis, in nats."""
    tiny = np.finfo(np.float32).tiny
    ratios = np.log(np.maximum(target, tiny)) - np.log(np.maximum(model, tiny))
    return (target * ratios).sum(axis=-1).clip(min=0)


def median_class(p: np.ndarray) -> np.ndarray:
    """(n,): the median of each row of (n, K) probabilities. No other answer has a lower expected MAE."""
    return (p.cumsum(axis=1)[:, :-1] < 0.5).sum(axis=1)


def sample_rps(truth: Truth, p: np.ndarray) -> np.ndarray:
    """(n,): the mean squared error of the K - 1 chances "at most class k". 0 is perfect, and 1 the worst."""
    ratings = Ratings.of(truth)
    at_most = ratings.grades[:, None] <= np.arange(p.shape[1] - 1)
    return ratings.mean(np.square(p.cumsum(axis=1)[ratings.samples, :-1] - at_most).mean(axis=1))


def ranked_probability_score(truth: Truth, p: np.ndarray) -> float:
    return float(sample_rps(truth, p).mean())


def confusion_matrix(ratings: Ratings, answers: np.ndarray, n_classes: int) -> np.ndarray:
    """(K, K), a row a true class, for an answer to each of the (m,) entries. Each sample adds up to 1."""
    cells = ratings.grades * n_classes + answers
    return np.bincount(cells, ratings.shares, n_classes**2).reshape(n_classes, -1)


def score_confusion(confusion: np.ndarray) -> dict[str, float | None]:
    """The metrics that need no probabilities. Kappa is None where it is undefined."""
    distance, total = np.abs(np.subtract.outer(*[np.arange(len(confusion))] * 2)), confusion.sum()
    counts, errors = confusion.sum(axis=1), (confusion * distance).sum(axis=1)
    by_chance = (np.outer(counts, confusion.sum(axis=0) / total) * distance**2).sum()
    return {
        "accuracy": float(confusion.trace() / total),
        "mae": float(errors.sum() / total),
        "class_mae": float((errors[counts > 0] / counts[counts > 0]).mean()),
        "within_one": float(confusion[distance <= 1].sum() / total),
        "far_misses": float(confusion[distance > 1].sum() / total),
        "worst_class_mae": float((errors[counts > 0] / counts[counts > 0]).max()),
        "least_sensitivity": float((confusion.diagonal()[counts > 0] / counts[counts > 0]).min()),
        "kappa": float(1 - (confusion * distance**2).sum() / by_chance) if by_chance else None,
    }


def score(truth: Truth, predicted: np.ndarray, p: np.ndarray) -> dict[str, float | None]:
    """The metrics of (n,) predicted classes and (n, K) probabilities.

    Class distances count over all K classes, also those absent here.
    """
    pooled = truth.pooled if isinstance(truth, Ratings) else truth
    confusion, rps, unimodal = np.zeros((p.shape[1], p.shape[1])), 0.0, 0
    # A block at a time, since these make several copies of `p`, and ratings take more room than labels.
    for rows in (slice(start, start + _BLOCK) for start in range(0, len(p), _BLOCK)):
        ratings = Ratings.of(pooled[rows])
        confusion += confusion_matrix(ratings, predicted[rows][ratings.samples], p.shape[1])
        rps += float(sample_rps(ratings, p[rows]).sum())
        unimodal += int((count_peaks(p[rows]) == 1).sum())
    return score_confusion(confusion) | {"rps": rps / len(p), "unimodal": unimodal / len(p)}


def median_grade(truth: Truth) -> int:
    """Of all samples together. No other constant guess has a lower MAE."""
    ratings = Ratings.of(truth)
    return int(np.searchsorted(np.bincount(ratings.grades, ratings.shares).cumsum(), len(ratings) / 2 - 1e-6))


def score_guess(grade: int, truth: Truth, n_classes: int) -> dict[str, float | None]:
    """The metrics of always guessing this class, or none where there is no sample."""
    if not len(truth):
        return {}
    guess = np.full(len(truth), grade)
    return score(truth, guess, np.eye(n_classes, dtype=np.float32)[guess])
