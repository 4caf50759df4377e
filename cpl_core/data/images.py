"""Images of any mode and size, opened one at a time as upright RGB."""

import copy
import hashlib
import io
import warnings
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO, NamedTuple, Self

import numpy as np
from PIL import ExifTags, Image, ImageOps

from cpl_core.data.dicom import open_dicom
from cpl_core.data.ledger import leave_out
from cpl_core.data.levels import Levels, fit_levels, to_bytes, value_range
from cpl_core.errors import UserError, counted, listed
from cpl_core.limits import MAX_PIXELS

DICOM_SUFFIXES = (".dcm", ".dicom")
IMAGE_SUFFIXES = (
    ".jpg",
    ".jpeg",
    ".jfif",
    ".png",
    ".bmp",
    ".gif",
    ".tif",
    ".tiff",
    ".webp",
    ".avif",
    ".ppm",
    ".pgm",
    ".heic",
    *DICOM_SUFFIXES,
)
# Few, because each holds one full-size image.
DECODING_THREADS = 4
Size = tuple[int, int]
_UNREADABLE = (OSError, ValueError, SyntaxError, ImportError)
_DICOM_FAULTS = (
    "A DICOM file needs pydicom, a single frame, and one of pydicom's decoders if it is compressed."
)

# MAX_PIXELS is the limit here, and it is checked with a message of its own.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def _is_deep(image: Image.Image) -> bool:
    return image.mode.startswith("I") or image.mode == "F"


def as_rgb(image: Image.Image, levels: Levels | None = None) -> Image.Image:
    """`levels` scale an image of more than 8 bits, which Pillow's own conversion would clip at 255."""
    if _is_deep(image):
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

    def followed_by(self, others: Self) -> Self:
        raise NotImplementedError

    def _open(self, index: int, size: Size) -> Image.Image:
        raise NotImplementedError

    def pixels(self, index: int, size: Size) -> np.ndarray:
        """(height, width, 3) bytes, resized to `size`, which is (width, height)."""
        return np.asarray(self._open(index, size).resize(size, Image.Resampling.BILINEAR))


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


@dataclass(frozen=True)
class Blob:
    """An image file that lies inside a table."""

    name: str
    content: bytes = field(repr=False)

    def open(self, mode: str) -> IO[bytes]:
        return io.BytesIO(self.content)

    def __str__(self) -> str:
        return self.name


class _Facts(NamedTuple):
    digest: bytes
    size: Size
    range: Levels


@dataclass
class ImageFiles(Images):
    # Or blobs, which open alike.
    paths: list[Path]
    digest: str
    size: Size
    facts: Sequence[_Facts] = field(default=(), compare=False, repr=False)

    @classmethod
    def scan(cls, paths: Sequence[Path | Blob], notes: list[str]) -> tuple[Self, np.ndarray]:
        """Decode every file once. Returns the readable ones, and a mask of them; `notes` names the rest."""
        with ThreadPoolExecutor(DECODING_THREADS) as pool:
            found = list(pool.map(_inspect, paths))
        readable = np.array([facts is not None for facts in found])
        unread = [path for path, ok in zip(paths, readable, strict=True) if not ok]
        names = [
            f"{path.parent.name}/{path.name}" if isinstance(path, Path) else path.name for path in unread
        ]
        advice = _DICOM_FAULTS if any(name.lower().endswith(DICOM_SUFFIXES) for name in names) else ""
        if not readable.any():
            raise UserError(f"No image can be read: {listed(names)}. {advice or 'Save them as JPEG or PNG.'}")
        leave_out(notes, names, "unreadable image", advice=advice)
        images = cls._of(
            [path for path, ok in zip(paths, readable, strict=True) if ok], list(filter(None, found))
        )
        if repeats := len(images) - len({one.digest for one in images.facts}):
            notes.append(
                f"Found {counted(repeats, 'duplicate image')}. Copies across the split flatter the result."
            )
        return images, readable

    @classmethod
    def _of(cls, paths: list, facts: list[_Facts]) -> Self:
        width, height = np.median([one.size for one in facts], axis=0).astype(int).tolist()
        return cls(
            paths, hashlib.sha256(b"".join(one.digest for one in facts)).hexdigest(), (width, height), facts
        )

    def __len__(self) -> int:
        return len(self.paths)

    @property
    def proportions(self) -> np.ndarray:
        return (
            np.array([one.size[0] / one.size[1] for one in self.facts]) if self.facts else super().proportions
        )

    @property
    def ranges(self) -> np.ndarray:
        return np.array([one.range for one in self.facts]) if self.facts else super().ranges

    def followed_by(self, others: Self) -> Self:
        return self._of(self.paths + others.paths, [*self.facts, *others.facts])

    def _open(self, index: int, size: Size) -> Image.Image:
        with self.paths[index].open("rb") as file, _decode(file) as image:
            # A JPEG decodes several times faster at a fraction of its size.
            image.draft(None, (2 * max(size), 2 * max(size)))
            return as_rgb(ImageOps.exif_transpose(image), self.levels)


def _decode(file: IO[bytes]) -> Image.Image:
    is_dicom = file.read(132)[128:] == b"DICM"
    file.seek(0)
    return open_dicom(file) if is_dicom else Image.open(file)


def holds_images(blobs: Iterable[bytes]) -> bool:
    """By the first bytes of any of them."""
    for content in blobs:
        with suppress(*_UNREADABLE, Image.DecompressionBombError), _decode(io.BytesIO(content)):
            return True
    return False


def _inspect(path: Path | Blob) -> _Facts | None:
    """Its size is the upright one. None if it does not decode."""
    try:
        with path.open("rb") as file, _decode(file) as image:
            width, height = image.size
            if width * height > MAX_PIXELS:
                raise Image.DecompressionBombError
            turned = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
            image.draft(None, (1, 1))
            image.load()
            values = value_range(np.asarray(image)) if _is_deep(image) else (np.nan, np.nan)
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").digest()  # type: ignore[call-overload]
        return _Facts(digest, (height, width) if turned else (width, height), values)
    except Image.DecompressionBombError:
        raise UserError(
            f"{path} has over {MAX_PIXELS // 10**6} million pixels, which is the limit. Shrink it."
        ) from None
    except _UNREADABLE:
        return None
