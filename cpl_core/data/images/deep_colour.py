"""Colour files of 16 bits, of which Pillow by itself keeps only the upper 8."""

import sys
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image, ImageOps

_OTHER_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
_LAYOUTS = ("RGB;16", "RGBA;16", "RGBX;16")


def _layout(tile: Any) -> str:
    """Pillow's raw mode, such as RGB;16B, whose last letter is the order of the bytes."""
    return str(tile.args[0] if isinstance(tile.args, tuple) and tile.args else tile.args)


def _has_planes(image: Any) -> bool:
    tags, names = getattr(image, "tag_v2", {}), ExifTags.Base
    return tags.get(names.PlanarConfiguration) == 2 and 16 in tags.get(names.BitsPerSample, ())


def is_deep_colour(image: Any) -> bool:
    """Of an image that is opened, and not yet loaded."""
    return image.mode in ("RGB", "RGBA") and (
        _has_planes(image) or any(_layout(tile).startswith(_LAYOUTS) for tile in getattr(image, "tile", ()))
    )


def deep_colours(file: IO[bytes]) -> tuple[np.ndarray, Image.Image | None]:
    """The upright (height, width, 3) values in uint16, and the opacity, if the file has any."""
    upper, lower = (ImageOps.exif_transpose(half) for half in _halves(file))
    values = 256 * np.asarray(upper, np.uint16) + np.asarray(lower)
    return values[..., :3], upper.getchannel("A") if upper.mode == "RGBA" else None


def _halves(file: IO[bytes]) -> list[Image.Image]:
    """Each value's upper and lower byte, as two images."""
    upper = Image.open(file)
    if _has_planes(upper):
        # Pillow has no way to the lower bytes of these.
        import tifffile

        exif = upper.getexif().tobytes()
        file.seek(0)
        values = np.moveaxis(tifffile.imread(file, key=0), 0, -1)[..., : len(upper.mode)]
        halves = [Image.fromarray(half.astype(np.uint8)) for half in np.divmod(values, 256)]
        for half in halves:
            half.info["exif"] = exif
        return halves
    upper.load()
    # Told that the bytes lie in the other order, its decoders keep the other byte.
    lower = Image.open(file)
    for place, tile in enumerate(lower.tile):
        swapped = _layout(tile)[:-1] + _OTHER_ORDER[_layout(tile)[-1]]
        lower.tile[place] = tile._replace(
            args=(swapped, *tile.args[1:]) if isinstance(tile.args, tuple) else swapped
        )
    return [upper, lower]
