"""What calibrates a run. The kept epoch flatters the samples that chose it, so their ranges would be too narrow.

Each validation sample is therefore graded at the epoch that the others choose: those outside its group, if it has one.
"""

import numpy as np

from cpl_core.analysis.confidence.calibration import kept_rows
from cpl_core.runs.calibration import LabelledPredictions
from cpl_core.training.observers import RunObserver
from cpl_core.training.observers.best_epoch import BestEpoch


class ChosenByOthers(RunObserver):
    """For each sample that calibrates, `state` holds the others' least error, and its answer at their epoch."""

    def __init__(self, best: BestEpoch, groups: np.ndarray | None, n_classes: int) -> None:
        """`groups` cover the whole feed."""
        self.learner, self.halts, self._best, self._groups = best.learner, best.halts, best, groups
        self._units = np.unique(best.rows if groups is None else groups[best.rows], return_inverse=True)[1]
        self._kept = np.searchsorted(best.rows, kept_rows(best.rows))
        count = len(self._kept)
        self.state = {
            "error": np.full(count, np.inf),
            "p": np.zeros((count, n_classes), np.float32),
            "predicted": np.zeros(count, np.int64),
        }

    def look(self, epoch: float, losses: dict[str, float]) -> None:
        seen, errors = self._best.latest[epoch], self._best.errors
        others = (errors.sum() - np.bincount(self._units, errors)[self._units])[self._kept]
        least = self.state["error"] = np.minimum(others, self.state["error"])
        is_chosen = others <= least + self._best.allowance * len(errors)
        for name, now in (("p", seen.p), ("predicted", seen.predicted)):
            self.state[name][is_chosen] = now[self._kept[is_chosen]]

    def graded(self) -> LabelledPredictions | None:
        """None unless it has seen the kept epoch, as where the run diverged within its first."""
        if not self.state["error"].max() < self._best.lowest.sum() + 0.5:
            return None
        rows = self._best.rows[self._kept]
        groups = None if self._groups is None else self._groups[rows]
        return LabelledPredictions(
            self.state["p"], self.state["predicted"], self.learner.truth[rows], groups, rows
        )
