"""Batches of a frozen part's cached output: vectors, or maps."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from cpl_core.training.inputs.array_cache import CachedRows
from cpl_core.training.inputs.feeds import Feed, VectorFeed
from cpl_core.training.inputs.image_feeds import Stored


def frozen_feed(cached: Mapping[str, np.ndarray | CachedRows], device: torch.device) -> Feed:
    """`cached` holds the "output", and then the layers that led to it, each (n, its width)."""
    output, layers = cached["output"], {name: own for name, own in cached.items() if name != "output"}
    feed = (
        MapFeed(output, device)
        if len(output.shape) > 2
        else EmbeddingFeed(output[np.arange(len(output))], device)
    )
    feed.layers = layers
    return feed


def _directions(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)


class EmbeddingFeed(VectorFeed):
    def descriptors(self, rows: np.ndarray) -> np.ndarray:
        """The direction of an image model's last stage, or of a text's embedding."""
        *_, last = self.layers.values()
        end = self.sample_shape[0] - self.beside_width
        return _directions(super().descriptors(rows)[:, max(0, end - last.shape[1]) : end])


class MapFeed(Feed):
    """(n, V, height, width, channels) in float16. Training sees one of an image's V views, and evaluation all."""

    kind = "images"
    on_images = is_heavy = True

    def __init__(self, maps: np.ndarray | CachedRows, device: torch.device) -> None:
        self.device, self.sample_shape, self._stored = device, maps.shape[1:], Stored(maps, device)

    def read(self, rows: np.ndarray, training: bool) -> Tensor:
        if not training:
            return self._stored.take(rows)
        return self._stored.take(rows, torch.randint(self.sample_shape[0], rows.shape).numpy())[:, None]

    def prepared(self, stored: Tensor, noise: dict[str, Tensor]) -> Tensor:
        return stored.float()

    def descriptors(self, rows: np.ndarray) -> np.ndarray:
        """The direction of the map's mean."""
        *_, last = self.layers.values()
        return _directions(last[rows].astype(np.float32))
