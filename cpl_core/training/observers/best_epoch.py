"""Which epoch a run keeps: the one with the lowest validation MAE, and the last of them on a tie."""

import math
from dataclasses import dataclass, field

import numpy as np

from cpl_core.training.model import Model


@dataclass
class BestEpoch:
    epoch: float = 0.0
    mae: float = math.inf
    losses: dict[str, float] = field(default_factory=dict)
    weights: dict[str, np.ndarray] = field(default_factory=dict)

    def consider(self, epoch: float, mae: float, losses: dict[str, float], model: Model) -> None:
        """For a whole epoch."""
        if mae <= self.mae:
            self.epoch, self.mae, self.losses, self.weights = epoch, mae, losses, model.weights()

    def stand_in(self, epoch: float, losses: dict[str, float], model: Model) -> None:
        """For a moment within the first epoch, which is kept only if the run diverges before its end."""
        self.epoch, self.losses, self.weights = epoch, losses, model.weights()
