"""Images of any mode and size, opened one at a time as upright RGB."""

import hashlib
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
from PIL import ExifTags, Image, ImageOps

from cpl_core.errors import UserError, counted, listed
from cpl_core.limits import MAX_PIXELS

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
)
# Few, because each holds one full-size image.
DECODING_THREADS = 4
Size = tuple[int, int]

# MAX_PIXELS is the limit here, and it is checked with a message of its own.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I") or image.mode == "F":
        # Pillow's own conversion clips these at 255 instead of scaling them.
        values = np.asarray(image, dtype=np.float32)
        top = 1 if image.mode == "F" and values.max() <= 1 else 65535
        image = Image.fromarray(np.rint(values.clip(0, top) * (255 / top)).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


class Images:
    """`digest` identifies their content, and `size` is the median width and height."""

    digest: str
    size: Size

    def __len__(self) -> int:
        raise NotImplementedError

    @property
    def proportions(self) -> np.ndarray:
        """(n,): each image's width over its height."""
        return np.full(len(self), self.size[0] / self.size[1])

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
        if array.dtype != np.uint8:
            low, high = float(array.min()), float(array.max())
            if not 0 <= low <= high <= 65535:
                raise UserError(
                    f"Pixel values run from {low:g} to {high:g}. Store them from 0 to 1, or 0 to 255."
                )
            top = next(top for top in (1, 255, 65535) if high <= top)
            array = np.rint(array * (255 / top)).astype(np.uint8)
        self.array = np.ascontiguousarray(array[..., 0] if array.ndim == 4 and array.shape[3] == 1 else array)
        self.digest = hashlib.sha256(self.array.data).hexdigest() + str(self.array.shape)
        self.size = (array.shape[2], array.shape[1])

    def __len__(self) -> int:
        return len(self.array)

    def _open(self, index: int, size: Size) -> Image.Image:
        return as_rgb(Image.fromarray(self.array[index]))


@dataclass
class ImageFiles(Images):
    paths: list[Path]
    digest: str
    size: Size
    # (n, 2): each image's own width and height.
    sizes: np.ndarray | None = field(default=None, compare=False)

    @classmethod
    def scan(cls, paths: list[Path], notes: list[str]) -> tuple[Self, np.ndarray]:
        """Decode every file once. Returns the readable ones, and a mask of them; `notes` names the rest."""
        with ThreadPoolExecutor(DECODING_THREADS) as pool:
            found = list(pool.map(_inspect, paths))
        readable = np.array([facts is not None for facts in found])
        if not readable.all():
            names = [
                f"{path.parent.name}/{path.name}" for path, ok in zip(paths, readable, strict=True) if not ok
            ]
            if not readable.any():
                raise UserError(f"No image can be read: {listed(names)}. Save them as JPEG or PNG.")
            notes.append(f"Left out {counted(len(names), 'unreadable image')}: {listed(names, len(names))}.")
        digests, sizes = zip(*filter(None, found), strict=True)
        if repeats := len(digests) - len(set(digests)):
            notes.append(
                f"Found {counted(repeats, 'duplicate image')}. Copies across the split flatter the result."
            )
        width, height = np.median(sizes, axis=0).astype(int).tolist()
        kept = [path for path, ok in zip(paths, readable, strict=True) if ok]
        digest = hashlib.sha256(b"".join(digests)).hexdigest()
        return cls(kept, digest, (width, height), np.array(sizes)), readable

    @property
    def proportions(self) -> np.ndarray:
        return super().proportions if self.sizes is None else self.sizes[:, 0] / self.sizes[:, 1]

    def __len__(self) -> int:
        return len(self.paths)

    def _open(self, index: int, size: Size) -> Image.Image:
        with Image.open(self.paths[index]) as image:
            # A JPEG decodes several times faster at a fraction of its size.
            image.draft(None, (2 * max(size), 2 * max(size)))
            return as_rgb(ImageOps.exif_transpose(image))


def _inspect(path: Path) -> tuple[bytes, Size] | None:
    """A file's digest and upright size, or None if it does not decode."""
    try:
        with Image.open(path) as image:
            width, height = image.size
            if width * height > MAX_PIXELS:
                raise Image.DecompressionBombError
            turned = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
            image.draft(None, (1, 1))
            image.load()
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").digest()
        return digest, (height, width) if turned else (width, height)
    except Image.DecompressionBombError:
        raise UserError(
            f"{path} has over {MAX_PIXELS // 10**6} million pixels, which is the limit. Shrink it."
        ) from None
    except (OSError, ValueError, SyntaxError):
        return None
