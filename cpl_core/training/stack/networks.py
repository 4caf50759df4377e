"""From the rows that a stack's runs see to their (R, B, D) features."""

from collections.abc import Iterator, Sequence
from itertools import repeat

import numpy as np
import torch
from torch import Tensor, nn

from cpl_core.training.devices import half_precision, reseed, to_device
from cpl_core.training.inputs.feeds import VectorFeed
from cpl_core.training.learner import Learner
from cpl_core.training.order import step_seed
from cpl_core.training.stack.dropout import Dropout
from cpl_core.training.stack.packs import Pack, ParameterPack


def _pack(learners: Sequence[Learner], together: bool) -> ParameterPack:
    members = [
        {name: one for name, one in learner.model.network.named_parameters() if one.requires_grad}
        for learner in learners
    ]
    return ParameterPack(members, [learner.network_rate for learner in learners], together)


class StackedMlps:
    """The MLPs of R runs on vectors. Each layer is one batched product."""

    def __init__(self, learners: Sequence[Learner]) -> None:
        first = learners[0]
        self.pack, self._steps = _pack(learners, together=True), first.steps_per_epoch
        self._layers = [
            name for name, one in first.model.network.named_modules() if isinstance(one, nn.Linear)
        ]
        scalings = [dict(learner.model.network.body[0].named_buffers()) for learner in learners]  # type: ignore[index]
        self._scaling = Pack(scalings).stacked if scalings[0] else None
        any_dropout = any(learner.settings.dropout for learner in learners)
        self._dropout = Dropout(learners, len(self._layers) - 1) if any_dropout else None
        # Each split scales the columns by its own training set, so runs can differ in their vectors.
        tables = {one.feed: one.feed.vectors for one in learners if isinstance(one.feed, VectorFeed)}
        starts = dict(zip(tables, np.cumsum([0, *map(len, tables.values())]), strict=False))
        self._starts = np.array([starts[learner.feed] for learner in learners])  # type: ignore[index]
        self._vectors = torch.cat(list(tables.values())) if len(tables) > 1 else next(iter(tables.values()))

    def features(self, rows: np.ndarray, first_step: int) -> Iterator[Tensor]:
        """For (steps, R, B) rows, which lie within one epoch."""
        epoch, batch = divmod(first_step, self._steps)
        batches = slice(batch, batch + len(rows))
        masks = self._dropout.masks(epoch, batches, rows.shape[2]) if self._dropout else repeat([])
        places = to_device(torch.from_numpy(rows + self._starts[:, None]), self._vectors.device)
        for seen, kept in zip(places, masks, strict=False):
            units = self._vectors.index_select(0, seen.flatten()).unflatten(0, seen.shape)
            if self._scaling:
                units.sub_(self._scaling["mean"][:, None]).div_(self._scaling["scale"][:, None])
            for depth, layer in enumerate(self._layers[:-1]):
                units = self._linear(layer, units)
                units = (units.mul_(kept[depth]) if kept else units).relu_()
            yield self._linear(self._layers[-1], units)

    def _linear(self, layer: str, inputs: Tensor) -> Tensor:
        weight, bias = self.pack.stacked[f"{layer}.weight"], self.pack.stacked[f"{layer}.bias"]
        return torch.bmm(inputs, weight.mT).add_(bias[:, None])


class SingleNetwork:
    """One run's network on images or text, whose step keeps a processor busy alone; or a user's own."""

    def __init__(self, learners: Sequence[Learner]) -> None:
        (self._learner,) = learners
        self.pack = _pack(learners, together=False)

    def features(self, rows: np.ndarray, first_step: int) -> Iterator[Tensor]:
        """For (steps, 1, B) rows."""
        feed, network = self._learner.feed, self._learner.model.train().network
        precision = half_precision(feed.device, feed.takes_half)
        batches = feed.batches(rows.ravel(), [rows.shape[2]] * len(rows), augment=True)
        for step in range(first_step, first_step + len(rows)):
            reseed(feed.device, step_seed(self._learner.seed, step))
            yield network(next(batches), precision)[None]
