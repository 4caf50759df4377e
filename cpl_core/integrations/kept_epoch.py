"""Which snapshot a recorded run keeps, by the rule of training/observers/best_epoch.py."""

import math

import numpy as np

from cpl_core.data.splits import VAL
from cpl_core.runs.schema import Measures, Tracked


class KeptEpoch:
    """The last whose validation MAE is within one standard error of the lowest until then.

    The MAE is of the whole validation set. The spread of the errors is that of its tracked samples, since only these
    are stored, and a run that resumes must choose as an unbroken one does.
    """

    def __init__(self, tracked: Tracked, validation_size: int) -> None:
        self._tracked, self._size = tracked, validation_size
        self._lowest_mae, self._lowest_errors = math.inf, np.zeros(0)

    def keeps(self, epoch: float, measures: Measures, predicted: np.ndarray) -> bool:
        """Asked of each snapshot in turn, with the tracked samples' (N,) predicted classes."""
        # A snapshot within the first epoch stands only until the next one, as does one that has no score.
        if epoch < 1 or (mae := measures.get("val", {}).get("mae")) is None:
            return True
        errors = np.abs(predicted.astype(np.int64) - self._tracked.labels)[self._tracked.parts == VAL]
        if mae <= self._lowest_mae:
            self._lowest_mae, self._lowest_errors = mae, errors
        spread = (errors - self._lowest_errors).std() if len(errors) else 0.0
        return mae <= self._lowest_mae + spread / math.sqrt(self._size)
