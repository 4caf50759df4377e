"""From the rows that a stack's runs see to their (R, B, D) features."""

from collections.abc import Iterator, Sequence
from itertools import repeat

import numpy as np
import torch
from torch import Tensor

from cpl_core.devices import half_precision, reseed, to_device
from cpl_core.training.inputs.feeds import CodedFeed, VectorFeed
from cpl_core.training.learner import Learner
from cpl_core.training.order import step_seed
from cpl_core.training.stack.dropout import Dropout
from cpl_core.training.stack.packs import Pack, ParameterPack


def _pack(learners: Sequence[Learner], together: bool) -> ParameterPack:
    members = [
        {name: weight for name, weight in learner.model.network.named_parameters() if weight.requires_grad}
        for learner in learners
    ]
    return ParameterPack(members, [learner.network_rate for learner in learners], together)


class _StackedLayers:
    """A dense backbone's layers for one step of R runs. Each is one batched product."""

    def __init__(self, weights: dict[str, Tensor], kept: dict[str, Tensor]) -> None:
        self._weights, self._kept = weights, kept

    def product(self, layer: str, units: Tensor) -> Tensor:
        weight, bias = self._weights[f"{layer}.weight"], self._weights[f"{layer}.bias"]
        return torch.bmm(units, weight.mT).add_(bias[:, None])

    def linear(self, name: str, units: Tensor) -> Tensor:
        return self.product(f"body.{name}", units)

    def hidden(self, name: str, units: Tensor) -> Tensor:
        units = self.linear(name, units)
        return (units.mul_(self._kept[name]) if self._kept else units).relu_()


class StackedNetworks:
    """The dense backbones of R runs on vectors."""

    def __init__(self, learners: Sequence[Learner]) -> None:
        first = learners[0]
        assert first.stacked is not None
        self.pack, self._steps, self._backbone = (
            _pack(learners, together=True),
            first.steps_per_epoch,
            first.stacked,
        )
        scalings = [
            dict(learner.model.network.get_submodule("body.0").named_buffers()) for learner in learners
        ]
        self._scaling = Pack(scalings).stacked if scalings[0] else None
        any_dropout = any(learner.settings.dropout for learner in learners)
        self._dropout = Dropout(learners, len(self._backbone.layers)) if any_dropout else None
        # Each split scales the columns by its own training set, so runs can differ in their vectors.
        self._feeds = [run.feed for run in learners if isinstance(run.feed, VectorFeed)]
        self._starts, self._vectors = np.zeros(len(learners), int), None
        if not any(isinstance(feed, CodedFeed) for feed in self._feeds):
            tables = {feed: feed.vectors for feed in self._feeds}
            starts = dict(zip(tables, np.cumsum([0, *map(len, tables.values())]), strict=False))
            self._starts = np.array([starts[feed] for feed in self._feeds])
            self._vectors = (
                torch.cat(list(tables.values())) if len(tables) > 1 else next(iter(tables.values()))
            )

    def _inputs(self, places: Tensor) -> Tensor:
        """(R, B, width)"""
        if self._vectors is None:
            return torch.stack([feed.take(own) for feed, own in zip(self._feeds, places, strict=True)])
        return self._vectors.index_select(0, places.flatten()).unflatten(0, places.shape)

    def features(self, rows: np.ndarray, first_step: int) -> Iterator[Tensor]:
        """For (steps, R, B) rows, which lie within one epoch."""
        epoch, batch = divmod(first_step, self._steps)
        batches = slice(batch, batch + len(rows))
        masks = self._dropout.masks(epoch, batches, rows.shape[2]) if self._dropout else repeat([])
        places = to_device(torch.from_numpy(rows + self._starts[:, None]), self._feeds[0].device)
        for seen, kept in zip(places, masks, strict=False):
            units = self._inputs(seen)
            if self._scaling:
                units.sub_(self._scaling["mean"][:, None]).div_(self._scaling["scale"][:, None])
            layers = _StackedLayers(self.pack.stacked, dict(zip(self._backbone.layers, kept, strict=False)))
            yield layers.product("to_features", self._backbone.forward(layers, units))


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
