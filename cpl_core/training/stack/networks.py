"""From the rows that a stack's runs see to their (R, B, D) features.

Each kind has two halves: `inputs`, which the host runs before a step, and the call, which is part of the step.
"""

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cpl_core.devices import SideBySide, reseed, to_device
from cpl_core.training.inputs.feeds import CodedFeed, VectorFeed
from cpl_core.training.learner import Learner
from cpl_core.training.schedule import step_seed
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


class DenseNetworks:
    """The dense backbones of R runs on vectors, as one batched model."""

    def __init__(self, learners: Sequence[Learner]) -> None:
        first = learners[0]
        assert first.dense is not None
        self.pack, self._steps, self._backbone = (
            _pack(learners, together=True),
            first.steps_per_epoch,
            first.dense,
        )
        scalings = [dict(run.model.network.get_submodule("body.0").named_buffers()) for run in learners]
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
            self._vectors = torch.cat(list(tables.values())) if len(tables) > 1 else self._feeds[0].vectors

    def inputs(self, rows: np.ndarray, first_step: int) -> Iterator[tuple[Tensor, list[Tensor]]]:
        """For (steps, R, B) rows within one epoch: each step's (R, B, width) vectors, and its dropout masks."""
        epoch, batch = divmod(first_step, self._steps)
        masks = self._dropout and self._dropout.masks(epoch, slice(batch, batch + len(rows)), rows.shape[2])
        places = to_device(torch.from_numpy(rows + self._starts[:, None]), self._feeds[0].device)
        for seen, kept in zip(places, masks or repeat([]), strict=False):
            if self._vectors is None:
                yield torch.stack([feed.take(own) for feed, own in zip(self._feeds, seen, strict=True)]), kept
            else:
                yield self._vectors.index_select(0, seen.flatten()).unflatten(0, seen.shape), kept

    def __call__(self, units: Tensor, kept: list[Tensor]) -> Tensor:
        if self._scaling:
            units = (units - self._scaling["mean"][:, None]).div_(self._scaling["scale"][:, None])
        layers = _StackedLayers(self.pack.stacked, dict(zip(self._backbone.layers, kept, strict=False)))
        return layers.product("to_features", self._backbone.forward(layers, units))


class SeparateNetworks:
    """R networks of any other kind, each computed by itself. Runs that see the same samples share one batch."""

    def __init__(self, learners: Sequence[Learner]) -> None:
        self.pack, self._learners = _pack(learners, together=False), learners
        orders = [
            (run.feed, run.seed, run.settings.balance, run.rows.tobytes(), run.labels.tobytes())
            for run in learners
        ]
        # For each run, the place of the first that sees what it sees.
        self._leaders = [orders.index(order) for order in orders]
        self._side_by_side = SideBySide(learners[0].feed.device, len(learners))

    def inputs(self, rows: np.ndarray, first_step: int) -> Iterator[tuple[dict[int, Any], dict[int, Any]]]:
        """For (steps, R, B) rows: by leader, each step's samples as they are stored, and their noise."""
        for step, seen in enumerate(rows, start=first_step):
            stored, noise = {}, {}
            for place in dict.fromkeys(self._leaders):
                feed = self._learners[place].feed
                # A network that draws for itself is alone in its stack, and goes on from this seed.
                reseed(feed.device, step_seed(self._learners[place].seed, step))
                stored[place], noise[place] = feed.read(seen[place], True), feed.noise(seen[place], True)
            yield stored, noise

    def __call__(self, stored: dict[int, Any], noise: dict[int, Any]) -> Tensor:
        # Held beyond the backward pass, since other streams read them.
        self._batches = {
            place: self._learners[place].feed.prepared(stored[place], noise[place]) for place in stored
        }

        def features(place: int) -> Tensor:
            network, feed = self._learners[place].model.network, self._learners[place].feed
            return (network if network.training else network.train())(
                self._batches[self._leaders[place]], feed.precision
            )

        return torch.stack(self._side_by_side(features))
