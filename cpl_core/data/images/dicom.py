"""One DICOM file as a Pillow image. pydicom comes with the dicom extra."""

from typing import IO, Any

import numpy as np
from PIL import Image

from cpl_core.common.limits import MAX_PIXELS

_WHITE = 65535
# The usual twelve bits of Hounsfield units, however a CT scanner stores them.
_HOUNSFIELD = (-1024, 3071)


def is_dicom(file: IO[bytes]) -> bool:
    found = file.read(132)[128:] == b"DICM"
    file.seek(0)
    return found


def _displayed(stored: Any) -> np.ndarray:
    """From 0 to 1: through the file's window, or else over its declared depth."""
    from pydicom.pixels import apply_modality_lut, apply_voi_lut

    pixels, bits = stored.pixel_array, stored.BitsStored
    if stored.get("VOILUTSequence") or (stored.get("WindowWidth") and stored.get("WindowCenter") is not None):
        values = apply_modality_lut(pixels, stored)
        # A table takes only whole numbers. The farthest values give the window's black and white.
        values = np.rint(values).astype(np.int64) if stored.get("VOILUTSequence") else values
        with np.errstate(over="ignore"):
            values, ends = (apply_voi_lut(own, stored) for own in (values, np.array([-(2**30), 2**30])))
        black, white = sorted(map(float, ends))
    elif stored.get("Modality") == "CT" and "RescaleIntercept" in stored:
        values, (black, white) = apply_modality_lut(pixels, stored), _HOUNSFIELD
    else:
        values, black = pixels, -(2 ** (bits - 1)) * stored.PixelRepresentation
        white = black + 2**bits - 1
    shares = ((values.astype(np.float32) - black) / ((white - black) or 1)).clip(0, 1)
    return 1 - shares if stored.PhotometricInterpretation == "MONOCHROME1" else shares


def open_dicom(file: IO[bytes], as_modality: bool = False) -> Image.Image:
    """Grey values of more than 8 bits get the range of 16, or stay `as_modality` gives them.

    The brightest is highest.
    """
    import pydicom
    from pydicom.errors import InvalidDicomError
    from pydicom.pixels import apply_color_lut, apply_modality_lut

    try:
        stored = pydicom.dcmread(file)
        if stored.Rows * stored.Columns > MAX_PIXELS:
            raise Image.DecompressionBombError
        if int(stored.get("NumberOfFrames") or 1) > 1:
            raise ValueError("a series of frames is not one image")
        pixels, kind = stored.pixel_array, stored.PhotometricInterpretation
        if kind == "PALETTE COLOR":
            pixels = apply_color_lut(pixels, stored)[..., :3]
        if pixels.ndim == 3:
            bits = 8 * pixels.itemsize if kind == "PALETTE COLOR" else stored.BitsStored
            return Image.fromarray((pixels >> max(0, bits - 8)).astype(np.uint8))
        if not as_modality and pixels.itemsize > 1 and pixels.dtype.kind != "f":
            return Image.fromarray(_WHITE * _displayed(stored))
        if kind == "MONOCHROME1":
            pixels = ~pixels if stored.PixelRepresentation else 2**stored.BitsStored - 1 - pixels
        pixels = apply_modality_lut(pixels, stored)
    except (InvalidDicomError, AttributeError, RuntimeError, EOFError, KeyError, TypeError) as error:
        raise ValueError(error) from error
    return Image.fromarray(pixels if pixels.dtype == np.uint8 else pixels.astype(np.float32))
