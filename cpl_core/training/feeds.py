"""Batches of inputs on the device, with no wait for the device in between."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample

from cpl_core.runs.schema import ImageRecipe


def to_device(tensor: Tensor, device: torch.device) -> Tensor:
    """From pinned memory a copy to the GPU does not block."""
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


class Feed:
    device: torch.device
    sample_shape: tuple[int, ...]
    on_images: bool

    def batches(self, rows: np.ndarray, sizes: Sequence[int], augment: bool = False) -> Iterator[Tensor]:
        """The inputs of `rows`, in that order, cut into batches of these sizes."""
        raise NotImplementedError

    def in_order(self, rows: np.ndarray) -> Iterator[Tensor]:
        """Batches for evaluation, as large as is quick."""
        # On a CPU, what no longer fits the cache is slower.
        pixels, vectors = (2**24, 2048) if self.device.type == "cuda" else (2**21, 256)
        size = max(8, pixels // math.prod(self.sample_shape)) if self.on_images else vectors
        return self.batches(rows, [min(size, len(rows) - start) for start in range(0, len(rows), size)])


class VectorFeed(Feed):
    """(n, features), held whole on the device."""

    on_images = False

    def __init__(self, vectors: np.ndarray, device: torch.device, dtype: type = np.float32) -> None:
        self.device, self.sample_shape = device, vectors.shape[1:]
        self.vectors = torch.from_numpy(np.array(vectors, dtype)).to(device)

    def batches(self, rows: np.ndarray, sizes: Sequence[int], augment: bool = False) -> Iterator[Tensor]:
        for batch in to_device(torch.from_numpy(rows), self.device).split(list(sizes)):
            yield self.vectors.index_select(0, batch)


class ImageFeed(Feed):
    """(n, height, width, 3) bytes, which may lie on disk. They are scaled and augmented on the device."""

    on_images = True

    def __init__(self, pixels: np.ndarray, recipe: ImageRecipe, augment: str, device: torch.device) -> None:
        self.pixels, self.augment, self.device = pixels, augment, device
        self.sample_shape = (3, *reversed(recipe.input_size))
        self.mean, self.std = (
            255 * torch.tensor(v, device=device)[:, None, None] for v in (recipe.mean, recipe.std)
        )

    def batches(self, rows: np.ndarray, sizes: Sequence[int], augment: bool = False) -> Iterator[Tensor]:
        first, *rest = np.split(rows, np.cumsum(sizes)[:-1])
        with ThreadPoolExecutor(1) as pool:
            coming = pool.submit(self._gather, first)
            for batch in [*rest, None]:
                pixels = coming.result().to(self.device, non_blocking=self.device.type == "cuda")
                if batch is not None:
                    coming = pool.submit(self._gather, batch)
                images = (pixels.permute(0, 3, 1, 2).float() - self.mean) / self.std
                images = self._augmented(images) if augment else self._centre(images)
                yield images.contiguous(memory_format=torch.channels_last)

    def _gather(self, rows: np.ndarray) -> Tensor:
        pixels = torch.from_numpy(np.asarray(self.pixels[rows]))
        return pixels.pin_memory() if self.device.type == "cuda" else pixels

    def _centre(self, images: Tensor) -> Tensor:
        _, height, width = self.sample_shape
        top, left = (images.shape[2] - height) // 2, (images.shape[3] - width) // 2
        return images[:, :, top : top + height, left : left + width]

    def _augmented(self, images: Tensor) -> Tensor:
        for axis in {"none": (), "flips": (2, 3)}.get(self.augment, (3,)):
            mirrored = torch.rand(len(images), 1, 1, 1, device=self.device) < 0.5
            images = torch.where(mirrored, images.flip(axis), images)
        return self._random_crops(images) if self.augment == "crop" else images

    def _random_crops(self, images: Tensor) -> Tensor:
        """8% to all of the area, at proportions from 3:4 to 4:3, each image with its own."""
        area, shape, across, down = torch.rand(4, len(images), device=self.device)
        area = 0.08 + 0.92 * area
        ratio = (4 / 3) ** (2 * shape - 1) * images.shape[2] / images.shape[3]
        width, height = (area * ratio).sqrt().clamp_max(1), (area / ratio).sqrt().clamp_max(1)
        zero = torch.zeros_like(area)
        rows = [width, zero, (2 * across - 1) * (1 - width), zero, height, (2 * down - 1) * (1 - height)]
        grid = affine_grid(
            torch.stack(rows, 1).view(-1, 2, 3), [len(images), *self.sample_shape], align_corners=False
        )
        return grid_sample(images, grid, padding_mode="reflection", align_corners=False)
