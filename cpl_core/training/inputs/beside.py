"""A table's columns beside text or images."""

import copy
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from cpl_core.backbones.network import Network, Paired
from cpl_core.settings import Settings
from cpl_core.training.inputs.feeds import Feed, VectorFeed


class PairedFeed(Feed):
    """For a backbone that trains. Its batches are `Paired`."""

    def __init__(self, main: Feed, columns: VectorFeed) -> None:
        self._main, self._columns = main, columns
        self.kind, self.device, self.sample_shape = main.kind, main.device, main.sample_shape
        self.on_images, self.is_heavy, self.takes_half = main.on_images, main.is_heavy, main.takes_half

    def batches(self, rows: np.ndarray, sizes: Sequence[int], augment: bool = False) -> Iterator[Tensor]:
        return map(Paired, self._main.batches(rows, sizes, augment), self._columns.batches(rows, sizes))  # type: ignore[arg-type]

    def evaluation_size(self) -> int:
        return self._main.evaluation_size()

    def descriptors(self, rows: np.ndarray) -> np.ndarray:
        return self._main.descriptors(rows)

    def network(self, settings: Settings, fetch_weights: bool) -> Network:
        return self._main.network(settings, fetch_weights).with_columns(self._columns.sample_shape[0])


def with_columns(feed: Feed, columns: np.ndarray) -> Feed:
    """`columns` are (n, width), as `encode_columns` gives them. A frozen model's features just get longer."""
    encoded = VectorFeed(columns, feed.device)
    if not isinstance(feed, VectorFeed):
        return PairedFeed(feed, encoded)
    longer = copy.copy(feed)
    longer.vectors, longer.beside_width = torch.cat([feed.vectors, encoded.vectors], dim=1), columns.shape[1]
    longer.sample_shape = longer.vectors.shape[1:]
    return longer


def paired(main: Tensor, columns: Tensor | None, is_frozen: bool) -> Tensor:
    """A batch as such a feed gives it."""
    if columns is None:
        return main
    return torch.cat([main, columns], dim=1) if is_frozen else Paired(main, columns)  # type: ignore[return-value]
