"""A table's columns beside text or images."""

import copy

import numpy as np
import torch
from torch import Tensor

from cpl_core.backbones.network import Network, Paired
from cpl_core.settings import Settings
from cpl_core.training.inputs.feeds import Feed, VectorFeed


class PairedFeed(Feed):
    """For a backbone that trains. Its batches are `Paired`."""

    def __init__(self, main: Feed, columns: VectorFeed) -> None:
        self._main, self._columns, self.layers = main, columns, main.layers
        self.kind, self.device, self.sample_shape = main.kind, main.device, main.sample_shape
        self.on_images, self.is_heavy, self.takes_half = main.on_images, main.is_heavy, main.takes_half

    @property
    def main(self) -> Feed:
        return self._main

    def read(self, rows: np.ndarray, training: bool) -> list[Tensor]:
        return [self._main.read(rows, training), self._columns.read(rows, training)]

    def noise(self, rows: np.ndarray, training: bool) -> dict[str, Tensor]:
        return self._main.noise(rows, training)

    def prepared(self, stored: list[Tensor], noise: dict[str, Tensor]) -> Tensor:
        return paired(self._main.prepared(stored[0], noise), stored[1])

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


def paired(main: Tensor, columns: Tensor | None) -> Tensor:
    """A batch as such a feed gives it."""
    if columns is None:
        return main
    is_vectors = main.ndim == 2 and main.is_floating_point()
    return torch.cat([main, columns], dim=1) if is_vectors else Paired(main, columns)  # type: ignore[return-value]
