"""What every set of images offers, wherever its pixels lie."""

import copy
from collections.abc import Iterator
from typing import Self

import numpy as np
from PIL import Image

from cpl_core.data.images.levels import Levels, fit_levels, to_bytes

Size = tuple[int, int]


def is_deep(image: Image.Image) -> bool:
    return image.mode.startswith("I") or image.mode == "F"


def as_rgb(image: Image.Image, levels: Levels | None = None) -> Image.Image:
    """`levels` scale an image of more than 8 bits, which Pillow's own conversion would clip at 255."""
    if is_deep(image):
        values = np.asarray(image, dtype=np.float32)
        levels = levels or (0, 1 if image.mode == "F" and values.max() <= 1 else 65535)
        image = Image.fromarray(to_bytes(values, levels))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


class Images:
    """`digest` identifies their content, and `size` is the median width and height."""

    digest: str
    size: Size
    # Black and white, for images of more than 8 bits. With None their type's whole range is taken.
    levels: Levels | None = None

    def __len__(self) -> int:
        raise NotImplementedError

    @property
    def proportions(self) -> np.ndarray:
        """(n,): each image's width over its height."""
        return np.full(len(self), self.size[0] / self.size[1])

    @property
    def ranges(self) -> np.ndarray:
        """(n, 2): each image's darkest and brightest value, or NaN where it has 8 bits."""
        return np.full((len(self), 2), np.nan)

    def with_levels(self, levels: Levels | None) -> Self:
        scaled = copy.copy(self)
        scaled.levels = levels
        return scaled

    def fitted(self) -> Self:
        """With levels that suit them all, for looking at outside any run."""
        return self.with_levels(fit_levels(self.ranges))

    def contents(self) -> Iterator[bytes]:
        """For each image, bytes that only its copies share."""
        raise NotImplementedError

    def followed_by(self, others: Self) -> Self:
        raise NotImplementedError

    def _open(self, index: int, size: Size) -> Image.Image:
        raise NotImplementedError

    def pixels(self, index: int, size: Size) -> np.ndarray:
        """(height, width, 3) bytes, resized to `size`, which is (width, height)."""
        return np.asarray(self._open(index, size).resize(size, Image.Resampling.BILINEAR))
