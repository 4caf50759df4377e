"""The one training loop. It trains a stack: one or more runs of the same shape, which step together.

A run's randomness follows from its seed and the step alone. So it is the same run however often the loop
halts, whether or not it was resumed, and whichever runs share its stack.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import groupby

import numpy as np
import torch
from torch import Tensor

from cpl_core.devices import half_precision, to_device
from cpl_core.training.learner import Learner
from cpl_core.training.schedule import rate_factor
from cpl_core.training.stack.heads import Heads, head_kind
from cpl_core.training.stack.networks import SingleNetwork, StackedNetworks
from cpl_core.training.stack.optimizer import StackedOptimizer


class Stack:
    def __init__(self, learners: Sequence[Learner]) -> None:
        """They must agree in `grouping.stack_key`. Neighbours with the same method share its computation."""
        first, self.learners, self.step = learners[0], learners, 0
        self.settings, self.device = first.settings, first.feed.device
        self.steps_per_epoch = first.steps_per_epoch
        self.total_steps = self.settings.epochs * self.steps_per_epoch
        self.precision = half_precision(self.device, first.feed.takes_half)
        self._networks = StackedNetworks(learners) if first.stacked else SingleNetwork(learners)
        self._heads = [Heads(list(alike)) for _, alike in groupby(learners, head_kind)]
        self._averaging = [learner for learner in learners if learner.settings.average]
        self._is_weighted = any((learner.weights != 1).any() for learner in learners)
        packs = [self._networks.pack, *(pack for heads in self._heads for pack in heads.packs)]
        self._optimizer = StackedOptimizer(packs, self.settings.optimizer, self.precision == torch.float16)

    @property
    def epoch(self) -> float:
        return round(self.step / self.steps_per_epoch, 3)

    def advance(self, until: int, on_step: Callable[[], None] = lambda: None) -> list[dict[str, Tensor]]:
        """Train up to step `until`. Returns each run's mean loss terms, on the device: nothing waits for it."""
        count = until - self.step
        if count <= 0:
            return [{} for _ in self.learners]
        totals = [torch.zeros((), device=self.device)] * len(self._heads)
        while self.step < until:
            rows, labels, weights = self._batches(until)
            for place, features in enumerate(self._networks.features(rows, self.step)):
                losses = self._take_step(features, labels[place], None if weights is None else weights[place])
                totals = [total + loss.detach() for total, loss in zip(totals, losses, strict=True)]
                on_step()
        return [
            dict(zip(heads.names, means, strict=True))
            for heads, total in zip(self._heads, totals, strict=True)
            for means in total / count
        ]

    def _batches(self, until: int) -> tuple[np.ndarray, Tensor, Tensor | None]:
        """Rows, labels and any weights, each (steps, R, B), up to `until` or the end of the present epoch."""
        epoch, batch = divmod(self.step, self.steps_per_epoch)
        rows = {
            learner: learner.batches(epoch)[batch : batch + until - self.step] for learner in self.learners
        }

        def gathered(values: Callable[[Learner], np.ndarray]) -> Tensor:
            stacked = np.stack([values(learner)[own] for learner, own in rows.items()], axis=1)
            return to_device(torch.from_numpy(stacked), self.device)

        weights = gathered(lambda learner: learner.weights) if self._is_weighted else None
        return np.stack(list(rows.values()), axis=1), gathered(lambda learner: learner.labels), weights

    def _take_step(self, features: Tensor, labels: Tensor, weights: Tensor | None) -> list[Tensor]:
        sizes = [len(heads.learners) for heads in self._heads]
        shares = (
            features.split(sizes),
            labels.split(sizes),
            [None] * len(sizes) if weights is None else weights.split(sizes),
        )
        losses = [
            heads.losses(own, own_labels, own_weights, self.step)
            for heads, own, own_labels, own_weights in zip(self._heads, *shares, strict=True)
        ]
        # No weight is shared, so the sum's gradient is each run's own, and a loss that is not finite stays its own.
        total = torch.cat([loss.flatten() for loss in losses]).sum()
        self._optimizer.take_step(total, rate_factor(self.settings.schedule, self.step, self.total_steps))
        self.step += 1
        for learner in self._averaging:
            learner.update_average(self.step)
        return losses

    def optimizer_state(self, learner: Learner) -> dict[str, np.ndarray]:
        state = self._optimizer.state(learner.parameters())
        return {name: tensor.cpu().numpy().copy() for name, tensor in state.items()}

    def restore_optimizer(self, learner: Learner, stored: Mapping[str, np.ndarray]) -> None:
        """What is not stored keeps its first value: a run may resume on a device with another precision."""
        for name, tensor in self._optimizer.state(learner.parameters()).items():
            if name in stored:
                tensor.copy_(torch.tensor(stored[name]))
