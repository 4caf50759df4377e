"""Rows to batches, with no wait for the device. The host reads them and draws their noise; a step prepares them."""

import math
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from cpl_core.backbones import backbone_of
from cpl_core.backbones.activations import coarse
from cpl_core.backbones.network import Network
from cpl_core.data.tables.encoding import ColumnCode
from cpl_core.data.tensors import Tensors, same_draws
from cpl_core.devices import half_precision, to_device
from cpl_core.settings import Settings


class Feed:
    # Of the inputs that its batches hold.
    kind = "vectors"
    device: torch.device
    sample_shape: tuple[int, ...]
    on_images: bool
    # Whether its network keeps every core busy, and whether it gains from half precision.
    is_heavy = takes_half = False
    # Those of any frozen part. They lie on disk.
    layers: Mapping[str, Any] = {}

    @property
    def main(self) -> "Feed":
        """Without any columns that are paired with it."""
        return self

    @property
    def precision(self) -> torch.dtype | None:
        return half_precision(self.device, self.takes_half)

    def read(self, rows: np.ndarray, training: bool) -> Any:
        """These samples as they are stored."""
        raise NotImplementedError

    def noise(self, rows: np.ndarray, training: bool) -> dict[str, Tensor]:
        """What else `prepared` needs. In training it is drawn from torch's generator on the CPU."""
        return {}

    def prepared(self, stored: Any, noise: dict[str, Tensor]) -> Tensor:
        """What the network takes."""
        return stored

    def evaluation_size(self) -> int:
        """As large a batch as is quick."""
        # On a CPU, what no longer fits the cache is slower.
        values = 2**24 if self.device.type == "cuda" else 2**21
        size = max(8, values // max(1, math.prod(self.sample_shape)))
        return size if self.on_images else min(2048, size)

    def in_order(self, rows: np.ndarray) -> Iterator[Tensor]:
        """Batches for evaluation."""
        for start in range(0, len(rows), size := self.evaluation_size()):
            batch = rows[start : start + size]
            yield self.prepared(self.read(batch, False), self.noise(batch, False))

    def frozen_layers(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """By name, (n, width) of the input and of each layer of any frozen model that made these samples."""
        return {name: layer[rows].astype(np.float32) for name, layer in self.layers.items()}

    def descriptors(self, rows: np.ndarray) -> np.ndarray:
        """(n, d): what these samples look like, by nothing that training has shaped."""
        return np.concatenate([coarse(batch).cpu().numpy() for batch in self.in_order(rows)])

    def example(self) -> Tensor:
        """A batch of two, on the CPU, to build a network for."""
        return torch.zeros(2, *self.sample_shape)

    def network(self, settings: Settings, fetch_weights: bool) -> Network:
        """One that takes these batches."""
        return backbone_of(settings, self.kind).network(settings, self.example(), fetch_weights)


class VectorFeed(Feed):
    """(n, features), held whole on the device."""

    on_images = False
    # How many of the last features are a table's columns, beside those of a frozen model.
    beside_width = 0

    def __init__(self, vectors: np.ndarray, device: torch.device, dtype: type = np.float32) -> None:
        self.device, self.sample_shape = device, vectors.shape[1:]
        self.vectors = torch.from_numpy(np.require(vectors, dtype, ["WRITEABLE", "OWNDATA"])).to(device)

    def read(self, rows: np.ndarray, training: bool) -> Tensor:
        return self.take(to_device(torch.from_numpy(rows), self.device))

    def take(self, rows: Tensor) -> Tensor:
        """(B, features)"""
        return self.vectors.index_select(0, rows)

    def descriptors(self, rows: np.ndarray) -> np.ndarray:
        return self.read(rows, False).cpu().numpy()


class CodedFeed(VectorFeed):
    """A large table. Each category is held as its place among the inputs, and expanded a batch at a time."""

    def __init__(self, table: pd.DataFrame, codes: list[ColumnCode], device: torch.device) -> None:
        *starts, width = np.cumsum([0, *(code.width for code in codes)]).tolist()
        numbers, number_places, places = [np.empty((len(table), 0), np.float32)], list[int](), []
        for code, start in zip(codes, starts, strict=True):
            if code.categories is None:
                numbers.append(code.encode(table[code.name]))
                number_places += range(start, start + code.width)
            else:
                # An unknown one goes to a spare place at the end.
                places.append(
                    np.where((own := code.places(table[code.name])) < 0, width, start + own).astype(np.int32)
                )
        self.device, self.sample_shape = device, (width,)
        self._numbers, self._places, self._number_places = (
            torch.from_numpy(array).to(device)
            for array in (np.hstack(numbers), np.column_stack(places), np.array(number_places, np.int64))
        )

    def take(self, rows: Tensor) -> Tensor:
        inputs = torch.zeros(len(rows), self.sample_shape[0] + 1, device=self.device)
        inputs.index_copy_(1, self._number_places, self._numbers.index_select(0, rows))
        return inputs.scatter_(1, self._places.index_select(0, rows).long(), 1.0)[:, :-1]


class TensorFeed(Feed):
    """A user's samples, read batch by batch."""

    kind, on_images, is_heavy = "tensors", False, True

    def __init__(self, tensors: Tensors, device: torch.device) -> None:
        self.tensors, self.device, self.sample_shape = tensors, device, tensors.shape

    def read(self, rows: np.ndarray, training: bool) -> Tensor:
        with nullcontext() if training else same_draws():
            return to_device(torch.from_numpy(self.tensors.batch(rows)), self.device)

    def evaluation_size(self) -> int:
        return min(256, max(8, 2**21 // math.prod(self.sample_shape)))

    def example(self) -> Tensor:
        return torch.from_numpy(np.zeros((2, *self.sample_shape), self.tensors.dtype))
