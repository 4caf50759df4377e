"""Batches of images, which may lie on disk. They are scaled and augmented on the device."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d

from cpl_core.devices import free_memory, image_memory_format, to_device
from cpl_core.runs.schema import CENTRE_SHARE, ImageRecipe
from cpl_core.training.inputs import augment as changes
from cpl_core.training.inputs.array_cache import CachedRows
from cpl_core.training.inputs.feeds import Feed

_BLOCK = 256


class Stored:
    """An array that a GPU holds whole if it fits, once for all the runs that share the feed."""

    def __init__(self, array: np.ndarray | CachedRows, device: torch.device) -> None:
        self._array, self._device, self.resident = array, device, None
        # The CPU's copy is the system's file cache.
        if device.type != "cpu" and array.nbytes <= free_memory(device) / 4:
            self.resident = torch.empty(array.shape, dtype=getattr(torch, array.dtype.name), device=device)
            for rows in np.split(np.arange(len(array)), range(_BLOCK, len(array), _BLOCK)):
                self.resident[rows[0] : rows[-1] + 1].copy_(torch.from_numpy(array[rows]))

    def take(self, *places: np.ndarray) -> Tensor:
        """As the array gives them for this index."""
        if self.resident is None:
            return to_device(torch.from_numpy(self._array[places]), self._device)
        return self.resident[tuple(to_device(torch.from_numpy(np.stack(places)), self._device))]


class ImageFeed(Feed):
    """(n, height, width, 3) bytes."""

    kind = "images"
    on_images = is_heavy = takes_half = True

    def __init__(
        self,
        pixels: np.ndarray | CachedRows,
        recipe: ImageRecipe,
        augment: str | None,
        device: torch.device,
        proportions: np.ndarray | None = None,
    ) -> None:
        """`proportions`, (n,), are each image's width over its height before it was resized."""
        self.pixels, self.augment, self.device, self._recipe = pixels, augment, device, recipe
        self.sample_shape, self._stored = (3, *reversed(recipe.input_size)), Stored(pixels, device)
        self.mean, self.std = (
            torch.tensor(v, device=device)[:, None, None] for v in (recipe.mean, recipe.std)
        )
        if proportions is None or not recipe.keeps_proportions:
            proportions = np.full(len(pixels), pixels.shape[2] / pixels.shape[1])
        self._proportions = proportions.astype(np.float32)

    def read(self, rows: np.ndarray, training: bool) -> Tensor:
        return self._stored.take(rows)

    def noise(self, rows: np.ndarray, training: bool) -> dict[str, Tensor]:
        proportions = torch.from_numpy(self._proportions[rows])
        noise = changes.drawn(self.augment, proportions, self.sample_shape) if training else {}
        if self._recipe.keeps_proportions and "boxes" not in noise:
            noise["boxes"] = changes.centre_boxes(proportions, CENTRE_SHARE)
        return {name: to_device(numbers, self.device) for name, numbers in noise.items()}

    def prepared(self, stored: Tensor, noise: dict[str, Tensor]) -> Tensor:
        return self.changed(stored.permute(0, 3, 1, 2) / 255, noise)

    def changed(self, images: Tensor, noise: dict[str, Tensor]) -> Tensor:
        """The same from (B, 3, height, width) at the stored size, from 0 to 1."""
        _, height, width = self.sample_shape
        if "boxes" in noise:
            images = changes.cut_out(images, noise["boxes"], self.sample_shape)
        top, left = (images.shape[2] - height) // 2, (images.shape[3] - width) // 2
        images = images[:, :, top : top + height, left : left + width]
        for name, axis in (("down", 2), ("across", 3)):
            images = torch.where(noise[name], images.flip(axis), images) if name in noise else images
        if "colours" in noise:
            images = changes.jitter_colours(images, noise["colours"])
        images = (images - self.mean).div_(self.std)
        if "patches" in noise:
            images.masked_fill_(changes.inside(noise["patches"], height, width), 0)
        return images.contiguous(memory_format=image_memory_format(self.device))

    def descriptors(self, rows: np.ndarray) -> np.ndarray:
        """The colours in a coarse grid, how they are spread, and how much they change from pixel to pixel."""
        found = []
        for block in np.split(rows, range(_BLOCK, len(rows), _BLOCK)):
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
