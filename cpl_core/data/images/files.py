"""Image files of any mode and size, opened one at a time as upright RGB."""

import hashlib
import io
import warnings
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path
from typing import IO, NamedTuple, Self

import numpy as np
from PIL import ExifTags, Image, ImageOps

from cpl_core.common.errors import UserError, listed
from cpl_core.common.limits import MAX_PIXELS
from cpl_core.data.images.deep_colour import deep_colours, is_deep_colour
from cpl_core.data.images.dicom import is_dicom, open_dicom
from cpl_core.data.images.levels import Levels, ModalityLevels, to_bytes, value_range
from cpl_core.data.images.sets import Images, Size, as_rgb, is_deep
from cpl_core.data.ledger import leave_out

DICOM_SUFFIXES = (".dcm", ".dicom")
USUAL_SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff")
IMAGE_SUFFIXES = (*USUAL_SUFFIXES, ".webp", ".avif", ".ppm", ".pgm", ".heic", *DICOM_SUFFIXES)
# Few, because each holds one full-size image.
DECODING_THREADS = 4
_UNREADABLE = (OSError, ValueError, SyntaxError, ImportError)
_DICOM_FAULTS = (
    "A DICOM file needs pydicom, a single frame, and one of pydicom's decoders if it is compressed."
)

# MAX_PIXELS is the limit here, and it is checked with a message of its own.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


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


class ImageFiles(Images):
    def __init__(self, paths: list, facts: list[_Facts]) -> None:
        """`paths` may be blobs, which open alike."""
        self.paths, self._facts = paths, facts
        self.digest = hashlib.sha256(b"".join(self.contents())).hexdigest()
        self.size = tuple(np.median([image.size for image in facts], axis=0).astype(int).tolist())

    @classmethod
    def scan(cls, paths: Sequence[Path | Blob], notes: list[str]) -> tuple[Self, np.ndarray]:
        """Decode every file once. Returns the readable ones, and a mask of them; `notes` names the rest."""
        with ThreadPoolExecutor(DECODING_THREADS) as pool:
            found = list(pool.map(_inspect, paths))
        readable = np.array([facts is not None for facts in found])
        unread = compress(paths, ~readable)
        names = [
            f"{path.parent.name}/{path.name}" if isinstance(path, Path) else path.name for path in unread
        ]
        advice = _DICOM_FAULTS if any(name.lower().endswith(DICOM_SUFFIXES) for name in names) else ""
        if not readable.any():
            raise UserError(f"No image can be read: {listed(names)}. {advice or 'Save them as JPEG or PNG.'}")
        leave_out(notes, names, "unreadable image", advice=advice)
        return cls(list(compress(paths, readable)), list(filter(None, found))), readable

    def __len__(self) -> int:
        return len(self.paths)

    @property
    def proportions(self) -> np.ndarray:
        return np.array([image.size[0] / image.size[1] for image in self._facts])

    @property
    def ranges(self) -> np.ndarray:
        return np.array([image.range for image in self._facts])

    def contents(self) -> Iterator[bytes]:
        return (image.digest for image in self._facts)

    def followed_by(self, others: Self) -> Self:
        return type(self)(self.paths + others.paths, self._facts + others._facts)

    def _open(self, index: int, size: Size) -> Image.Image:
        as_modality = isinstance(self.levels, ModalityLevels)
        with self.paths[index].open("rb") as file, _decode(file, as_modality) as image:
            if is_deep_colour(image):
                values, opacity = deep_colours(file)
                scaled = Image.fromarray(to_bytes(values, self.levels or (0, 65535)))
                return as_rgb(Image.merge("RGBA", (*scaled.split(), opacity)) if opacity else scaled)
            # A JPEG decodes several times faster at a fraction of its size.
            image.draft(None, (2 * max(size), 2 * max(size)))
            return as_rgb(ImageOps.exif_transpose(image), self.levels)


def _decode(file: IO[bytes], as_modality: bool = False) -> Image.Image:
    return open_dicom(file, as_modality) if is_dicom(file) else Image.open(file)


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
            has_deep_colour = is_deep_colour(image)
            # Pillow gives a TIFF's size upright already.
            turned = image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
            if has_deep_colour:
                values = value_range(deep_colours(file)[0])
            else:
                image.draft(None, (1, 1))
                image.load()
                values = value_range(np.asarray(image)) if is_deep(image) else (np.nan, np.nan)
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").digest()  # type: ignore[call-overload]
        return _Facts(digest, (height, width) if turned else (width, height), values)
    except Image.DecompressionBombError:
        raise UserError(
            f"{path} has over {MAX_PIXELS // 10**6} million pixels, which is the limit. Shrink it."
        ) from None
    except _UNREADABLE:
        return None
