"""Which epoch a run keeps: the one with the lowest validation MAE, and the last of them on a tie."""

import math
from collections.abc import Iterable

import numpy as np
from torch import Tensor

from cpl_core.analysis.snapshots import Outputs
from cpl_core.training.learner import Learner
from cpl_core.training.observers import RunObserver


class BestEpoch(RunObserver):
    """The validation set always passes through the model alone, so that its result never depends on recording."""

    def __init__(
        self, learner: Learner, rows: np.ndarray, epochs: Iterable[int], is_tracked: np.ndarray
    ) -> None:
        """It validates on `rows` after these epochs. `is_tracked` masks those whose features `latest` holds."""
        self.learner, self.rows, self._is_tracked = learner, rows, is_tracked
        self.halts = {epoch * learner.steps_per_epoch for epoch in epochs}
        self.maes: list[float | None] = []
        self.latest: dict[float, Outputs] = {}
        self.epoch, self.mae, self.losses = 0.0, math.inf, dict[str, float]()
        self.weights: dict[str, Tensor] = {}

    def validate(self) -> Outputs:
        return self.learner.outputs(self.rows, self._is_tracked)

    def look(self, epoch: float, losses: dict[str, float]) -> None:
        self.latest = {epoch: self.validate()}
        self.maes.append(
            mae := float(np.abs(self.latest[epoch].predicted - self.learner.labels[self.rows]).mean())
        )
        if mae <= self.mae:
            self.mae = mae
            self.keep(epoch, losses)

    def keep(self, epoch: float, losses: dict[str, float]) -> None:
        """The model as it is now."""
        self.epoch, self.losses, self.weights = epoch, losses, self.learner.judged.copied_state()

    def restore(self) -> None:
        self.learner.judged.load_state_dict(self.weights)
