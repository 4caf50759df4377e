"""Images that lie in one array."""

import hashlib
from collections.abc import Iterator
from functools import cached_property
from typing import Self

import numpy as np
from PIL import Image

from cpl_core.common.errors import UserError
from cpl_core.data.images.levels import Levels, to_bytes, value_range
from cpl_core.data.images.sets import Images, Size, as_rgb


class ImageArray(Images):
    """From (n, H, W) or (n, H, W, C) values, or the same with channels first."""

    def __init__(self, array: np.ndarray) -> None:
        if array.ndim == 4 and array.shape[3] not in (1, 3, 4):
            array = array.transpose(0, 2, 3, 1)
        if array.ndim == 4 and array.shape[3] not in (1, 3, 4):
            raise UserError(f"Images need 1, 3 or 4 channels, but the array's shape is {array.shape}.")
        self.array = np.ascontiguousarray(array[..., 0] if array.ndim == 4 and array.shape[3] == 1 else array)
        self.size, digest = (array.shape[2], array.shape[1]), hashlib.sha256()
        self._usual_levels = None if array.dtype == np.uint8 else _usual_levels(array)
        top = self._usual_levels[1] if self._usual_levels and self._usual_levels[0] == 0 else None
        for values in self.array:
            # At 8 bits, so that an array and its copy in another type are the same data.
            digest.update((np.rint(values * (255 / top)).astype(np.uint8) if top else values).data)
        self.digest = digest.hexdigest() + str(self.array.shape)

    def __len__(self) -> int:
        return len(self.array)

    @cached_property
    def ranges(self) -> np.ndarray:
        if self._usual_levels is None:
            return super().ranges
        return np.array([value_range(values.astype(np.float32)) for values in self.array])

    def contents(self) -> Iterator[bytes]:
        return (values.tobytes() for values in self.array)

    def followed_by(self, others: Self) -> Self:
        if self.array.shape[1:] != others.array.shape[1:]:
            raise UserError(
                f"The test images are shaped {others.array.shape[1:]}, and the others {self.array.shape[1:]}."
            )
        return type(self)(np.concatenate([self.array, others.array]))

    def _open(self, index: int, size: Size) -> Image.Image:
        values = self.array[index]
        if self._usual_levels:
            values = to_bytes(values, self.levels or self._usual_levels)
        return as_rgb(Image.fromarray(values))


def _usual_levels(array: np.ndarray) -> Levels:
    low, high = float(array.min()), float(array.max())
    if not np.isfinite([low, high]).all():
        raise UserError("Some pixel values are not finite numbers. Replace them, or remove those images.")
    if low < 0 or high > 65535:
        return low, max(high, low + 1)
    return 0, next(top for top in (1, 255, 65535) if high <= top)
