"""Batches of inputs on the device, with no wait for the device in between."""

import math
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d

from cpl_core.backbones import backbone_of
from cpl_core.backbones.activations import coarse
from cpl_core.backbones.network import Network, network_of
from cpl_core.data.tables.encoding import ColumnCode
from cpl_core.data.tensors import Tensors, same_draws
from cpl_core.devices import free_memory, image_memory_format
from cpl_core.devices import to_device as to_device
from cpl_core.runs.schema import CENTRE_SHARE, ImageRecipe
from cpl_core.settings import CROPPING, Settings
from cpl_core.training.inputs import augment as changes

_UPLOAD_BLOCK = 256


class Feed:
    # Of the inputs that its batches hold.
    kind = "vectors"
    device: torch.device
    sample_shape: tuple[int, ...]
    on_images: bool
    # Whether its network keeps every core busy, and whether it gains from half precision.
    is_heavy = takes_half = False

    def batches(self, rows: np.ndarray, sizes: Sequence[int], augment: bool = False) -> Iterator[Tensor]:
        """The inputs of `rows`, in that order, cut into batches of these sizes."""
        raise NotImplementedError

    def evaluation_size(self) -> int:
        """As large a batch as is quick."""
        # On a CPU, what no longer fits the cache is slower.
        values = 2**24 if self.device.type == "cuda" else 2**21
        size = max(8, values // max(1, math.prod(self.sample_shape)))
        return size if self.on_images else min(2048, size)

    def in_order(self, rows: np.ndarray) -> Iterator[Tensor]:
        """Batches for evaluation."""
        size = self.evaluation_size()
        return self.batches(rows, [min(size, len(rows) - start) for start in range(0, len(rows), size)])

    def frozen_layers(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """By name, (n, width) of the input and of each layer of any frozen model that made these samples."""
        return {}

    def descriptors(self, rows: np.ndarray) -> np.ndarray:
        """(n, d): what these samples look like, by nothing that training has shaped."""
        return np.concatenate([coarse(batch).cpu().numpy() for batch in self.in_order(rows)])

    def example(self) -> Tensor:
        """A batch of two, on the CPU, to build a network for."""
        return torch.zeros(2, *self.sample_shape)

    def network(self, settings: Settings, fetch_weights: bool) -> Network:
        """One that takes these batches."""
        return network_of(backbone_of(settings, self.kind), settings, self.example(), fetch_weights)


class VectorFeed(Feed):
    """(n, features), held whole on the device."""

    on_images = False
    # How many of the last features are a table's columns, beside those of a frozen model.
    beside_width = 0

    def __init__(self, vectors: np.ndarray, device: torch.device, dtype: type = np.float32) -> None:
        self.device, self.sample_shape = device, vectors.shape[1:]
        self.vectors = torch.from_numpy(np.require(vectors, dtype, ["WRITEABLE", "OWNDATA"])).to(device)

    def batches(self, rows: np.ndarray, sizes: Sequence[int], augment: bool = False) -> Iterator[Tensor]:
        for batch in to_device(torch.from_numpy(rows), self.device).split(list(sizes)):
            yield self.take(batch)

    def take(self, rows: Tensor) -> Tensor:
        """(B, features)"""
        return self.vectors.index_select(0, rows)

    def descriptors(self, rows: np.ndarray) -> np.ndarray:
        return self.take(torch.from_numpy(rows).to(self.device)).cpu().numpy()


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


class FrozenFeed(VectorFeed):
    """A frozen model's features. `layers` may lie on disk, and only the rows that are asked for are read."""

    def __init__(self, vectors: np.ndarray, layers: Mapping[str, np.ndarray], device: torch.device) -> None:
        super().__init__(vectors, device)
        self._layers = layers

    def frozen_layers(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        return {name: np.asarray(layer[rows], np.float32) for name, layer in self._layers.items()}

    def descriptors(self, rows: np.ndarray) -> np.ndarray:
        """The direction of an image model's last stage, or of a text's embedding."""
        *_, last = self._layers.values()
        end = self.sample_shape[0] - self.beside_width
        vectors = super().descriptors(rows)[:, max(0, end - last.shape[1]) : end]
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)


class TensorFeed(Feed):
    """A user's samples, read batch by batch."""

    kind, on_images, is_heavy = "tensors", False, True

    def __init__(self, tensors: Tensors, device: torch.device) -> None:
        self.tensors, self.device, self.sample_shape = tensors, device, tensors.shape

    def batches(self, rows: np.ndarray, sizes: Sequence[int], augment: bool = False) -> Iterator[Tensor]:
        for batch in np.split(rows, np.cumsum(sizes)[:-1]):
            with nullcontext() if augment else same_draws():
                values = self.tensors.batch(batch)
            yield to_device(torch.from_numpy(values), self.device)

    def evaluation_size(self) -> int:
        return min(256, max(8, 2**21 // math.prod(self.sample_shape)))

    def example(self) -> Tensor:
        return torch.from_numpy(np.zeros((2, *self.sample_shape), self.tensors.dtype))


class ImageFeed(Feed):
    """(n, height, width, 3) bytes, which may lie on disk. They are scaled and augmented on the device."""

    kind = "images"
    on_images = is_heavy = takes_half = True

    def __init__(
        self,
        pixels: np.ndarray,
        recipe: ImageRecipe,
        augment: str,
        device: torch.device,
        proportions: np.ndarray | None = None,
    ) -> None:
        """`proportions`, (n,), are each image's width over its height before it was resized."""
        self.pixels, self.augment, self.device, self._recipe = pixels, augment, device, recipe
        self.sample_shape = (3, *reversed(recipe.input_size))
        self.mean, self.std = (
            torch.tensor(v, device=device)[:, None, None] for v in (recipe.mean, recipe.std)
        )
        if proportions is None or not recipe.keeps_proportions:
            proportions = np.full(len(pixels), pixels.shape[2] / pixels.shape[1])
        self._proportions = proportions.astype(np.float32)
        # The CPU's copy is the system's file cache.
        fits = device.type != "cpu" and pixels.nbytes <= free_memory(device) / 4
        self._resident = self._upload() if fits else None

    def _upload(self) -> Tensor:
        resident = torch.empty(self.pixels.shape, dtype=torch.uint8, device=self.device)
        for start in range(0, len(resident), _UPLOAD_BLOCK):
            block = slice(start, start + _UPLOAD_BLOCK)
            resident[block].copy_(torch.tensor(self.pixels[block]))
        return resident

    def batches(self, rows: np.ndarray, sizes: Sequence[int], augment: bool = False) -> Iterator[Tensor]:
        """Augmentation draws from torch's generator on the CPU, only when the next batch is asked for."""
        batches = np.split(rows, np.cumsum(sizes)[:-1])
        for batch, pixels in zip(batches, self._pixels(batches), strict=True):
            yield self.prepared(pixels.permute(0, 3, 1, 2) / 255, batch, augment)

    def descriptors(self, rows: np.ndarray) -> np.ndarray:
        """The colours in a coarse grid, how they are spread, and how much they change from pixel to pixel."""
        found = []
        for block in np.split(rows, range(_UPLOAD_BLOCK, len(rows), _UPLOAD_BLOCK)):
            step = max(1, min(self.pixels.shape[1:3]) // 64)
            images = torch.from_numpy(self.pixels[block][:, ::step, ::step] / np.float32(255)).permute(
                0, 3, 1, 2
            )
            spread = images.flatten(2).quantile(torch.linspace(0.02, 0.98, 8), dim=2).permute(1, 0, 2)
            down, across = (adaptive_avg_pool2d(images.diff(dim=axis).abs(), 4) for axis in (2, 3))
            found.append(
                torch.cat(
                    [
                        part.flatten(1)
                        for part in (adaptive_avg_pool2d(images, 4), spread, 3 * (down + across))
                    ],
                    dim=1,
                )
            )
        return torch.cat(found).numpy()

    def prepared(self, images: Tensor, rows: np.ndarray, augment: bool = False) -> Tensor:
        """What the network takes, from these rows' (B, 3, height, width) at the stored size, from 0 to 1."""
        proportions, (_, height, width) = torch.from_numpy(self._proportions[rows]), self.sample_shape
        images = self._augmented(images, proportions) if augment else self._centre(images, proportions)
        images = (images - self.mean).div_(self.std)
        if augment and self.augment == "strong":
            images.masked_fill_(changes.erased_patches(len(images), height, width, self.device), 0)
        return images.contiguous(memory_format=image_memory_format(self.device))

    def _pixels(self, batches: list[np.ndarray]) -> Iterator[Tensor]:
        if self._resident is not None:
            for batch in batches:
                yield self._resident.index_select(0, to_device(torch.from_numpy(batch), self.device))
            return
        with ThreadPoolExecutor(1) as pool:
            coming = pool.submit(self._gather, batches[0])
            for following in batches[1:]:
                pixels, coming = coming.result(), pool.submit(self._gather, following)
                yield to_device(pixels, self.device)
            yield to_device(coming.result(), self.device)

    def _gather(self, rows: np.ndarray) -> Tensor:
        pixels = torch.from_numpy(np.asarray(self.pixels[rows]))
        return pixels.pin_memory() if self.device.type == "cuda" else pixels

    def _centre(self, images: Tensor, proportions: Tensor) -> Tensor:
        if self._recipe.keeps_proportions:
            return changes.cut_out(images, changes.centre_boxes(proportions, CENTRE_SHARE), self.sample_shape)
        _, height, width = self.sample_shape
        top, left = (images.shape[2] - height) // 2, (images.shape[3] - width) // 2
        return images[:, :, top : top + height, left : left + width]

    def _augmented(self, images: Tensor, proportions: Tensor) -> Tensor:
        if self.augment in CROPPING:
            images = changes.cut_out(images, changes.random_boxes(proportions), self.sample_shape)
        for axis in {"none": (), "flips": (2, 3)}.get(self.augment, (3,)):
            images = changes.mirror(images, axis)
        return changes.jitter_colours(images) if self.augment == "strong" else images
