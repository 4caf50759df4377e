"""The training loop for one run, as releases 1.0 and 1.1 offered it."""

from collections.abc import Callable, Mapping

import numpy as np
from torch import Tensor

from cpl_core.methods.spec import AskedMethod
from cpl_core.settings import Settings
from cpl_core.training.inputs.feeds import Feed
from cpl_core.training.learner import Learner
from cpl_core.training.loop import Stack
from cpl_core.training.schedule import snapshot_steps


class Trainer:
    """A stack of one run, for a caller that keeps the model itself. The arguments are `Learner`'s."""

    def __init__(
        self,
        method: AskedMethod,
        n_classes: int,
        feed: Feed,
        labels: np.ndarray,
        rows: np.ndarray,
        settings: Settings,
        seed: int,
    ) -> None:
        self.feed, self.labels, self.rows, self.settings, self.seed = feed, labels, rows, settings, seed
        self._learner = Learner(method, n_classes, feed, labels, rows, settings, seed)
        self._stack = stack = Stack([self._learner])
        self.model, self.precision = self._learner.judged, stack.precision
        self.steps_per_epoch, self.total_steps = stack.steps_per_epoch, stack.total_steps
        self.stops = snapshot_steps(settings.epochs, self.steps_per_epoch, settings.snapshots)

    @property
    def step(self) -> int:
        return self._stack.step

    @property
    def epoch(self) -> float:
        return self._stack.epoch

    def advance(self, until: int, on_step: Callable[[], None] = lambda: None) -> dict[str, Tensor]:
        """Train up to step `until`. Returns the mean loss terms, still on the device."""
        return self._stack.advance(until, on_step)[0]

    def optimizer_state(self) -> dict[str, np.ndarray]:
        return self._stack.optimizer_state(self._learner)

    def restore(
        self, step: int, weights: Mapping[str, np.ndarray], optimizer_state: Mapping[str, np.ndarray]
    ) -> None:
        self._stack.step = step
        self._learner.model.load_weights(weights)
        self._learner.judged.load_weights(weights)
        self._stack.restore_optimizer(self._learner, optimizer_state)
