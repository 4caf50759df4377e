"""How likely a label is wrong, by probabilities from models that never saw it."""

import numpy as np

from cpl_core.data.ratings import Ratings, Truth

# Chosen on simulated mistakes. Beside the label's own probability, the other two signs are weak.
_DISTANCE_POWER, _USUAL_POWER = 0.2, 0.1
# A grade's usual probability starts as if this many samples had shown ½.
_PRIOR_SAMPLES = 5


def doubt(p: np.ndarray, truth: Truth) -> np.ndarray:
    """(n,) from 0 to 1, for (n, K) probabilities.

    It grows as other grades outweigh the label, as one of them stands out, and as they lie further off.
    It shrinks for a grade that the models are unsure of in all its samples, as they are of rare ones.
    Where raters disagree, every grade from their lowest to their highest counts as the label.
    """
    ratings, grades = Ratings.of(truth), np.arange(p.shape[1])
    labels, (low, high) = ratings.medians, ratings.span
    beyond = np.maximum(low[:, None] - grades, grades - high[:, None]).clip(min=0)
    own, others = np.where(beyond, 0, p).sum(axis=1), np.where(beyond, p, 0)
    rest = np.maximum(others.sum(axis=1), np.finfo(float).tiny)
    distance = (p * beyond).sum(axis=1) / rest
    usual = (np.bincount(labels, own) + _PRIOR_SAMPLES / 2) / (np.bincount(labels) + _PRIOR_SAMPLES)
    against = np.sqrt(rest * others.max(axis=1)) * distance**_DISTANCE_POWER * usual[labels] ** _USUAL_POWER
    return against / (against + own)
