"""How likely a label is wrong, by probabilities from models that never saw it."""

import numpy as np

from cpl_core.analysis.calibration import expected_errors

# Chosen on simulated mistakes. Beside the label's own probability, the other two signs are weak.
_DISTANCE_POWER, _USUAL_POWER = 0.2, 0.1
# A grade's usual probability starts as if this many samples had shown ½.
_PRIOR_SAMPLES = 5


def doubt(p: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(n,) from 0 to 1, for (n, K) probabilities.

    It grows as other grades outweigh the label, as one of them stands out, and as they lie further off.
    It shrinks for a grade that the models are unsure of in all its samples, as they are of rare ones.
    """
    is_label = np.arange(p.shape[1]) == labels[:, None]
    own, others = p[is_label], np.where(is_label, 0, p)
    rest = np.maximum(others.sum(axis=1), np.finfo(float).tiny)
    distance = expected_errors(p, labels) / rest
    usual = (np.bincount(labels, own) + _PRIOR_SAMPLES / 2) / (np.bincount(labels) + _PRIOR_SAMPLES)
    against = np.sqrt(rest * others.max(axis=1)) * distance**_DISTANCE_POWER * usual[labels] ** _USUAL_POWER
    return against / (against + own)
