"""Dropout for a stack. Drawing a number for each unit would cost as much as the rest of the step.

So each run draws one pool of kept and dropped units, and a sample's mask is a window on it, at a random place.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from cpl_core.devices import to_device
from cpl_core.training.learner import Learner
from cpl_core.training.schedule import DROPOUT_PLACES, DROPOUT_POOL

_WINDOWS = 2**14


def _pool(seed: int, rate: float, length: int) -> np.ndarray:
    kept = np.random.default_rng([seed, DROPOUT_POOL]).permutation(length) >= round(rate * length)
    return (kept / (1 - rate)).astype(np.float32)


class Dropout:
    def __init__(self, learners: Sequence[Learner], layers: int) -> None:
        first = learners[0]
        self._layers, self._steps, self._device = layers, first.steps_per_epoch, first.feed.device
        self._seeds, width = [learner.seed for learner in learners], first.settings.width
        kinds = [(learner.seed, learner.settings.dropout or 0.0) for learner in learners]
        starts = {kind: place * (_WINDOWS + width) for place, kind in enumerate(dict.fromkeys(kinds))}
        self._starts = np.array([starts[kind] for kind in kinds])
        pools = np.concatenate([_pool(seed, rate, _WINDOWS + width) for seed, rate in starts])
        self._windows = to_device(torch.from_numpy(pools), self._device).unfold(0, width, 1)

    def masks(self, epoch: int, batches: slice, batch_size: int) -> Iterator[list[Tensor]]:
        """For each of these batches of the epoch, and each layer: (R, B, width) factors."""
        shape = self._steps, self._layers, batch_size
        drawn = {
            seed: np.random.default_rng([seed, DROPOUT_PLACES, epoch]).integers(_WINDOWS, size=shape)[batches]
            for seed in set(self._seeds)
        }
        places = np.stack([drawn[seed] for seed in self._seeds], axis=2) + self._starts[:, None]
        for layers in to_device(torch.from_numpy(places), self._device):
            yield [
                self._windows.index_select(0, starts.flatten()).unflatten(0, starts.shape)
                for starts in layers
            ]
