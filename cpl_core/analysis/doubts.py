"""How likely a label is wrong, by probabilities from models that never saw it."""

import numpy as np

from cpl_core.analysis.calibration import expected_errors


def doubt(p: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(n,) from 0 to 1, for (n, K) probabilities. It is ½ where a neighbouring grade is as probable as the label.

    Against the label's own probability stand its strongest rival's, and how many grades it is expected to be off.
    """
    is_label = np.arange(p.shape[1]) == labels[:, None]
    against = np.sqrt(np.where(is_label, 0, p).max(axis=1) * expected_errors(p, labels))
    return against / (against + p[is_label])
