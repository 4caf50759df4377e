"""One DICOM file as a Pillow image. pydicom comes with the dicom extra."""

from typing import IO

import numpy as np
from PIL import Image

from cpl_core.limits import MAX_PIXELS


def open_dicom(file: IO[bytes]) -> Image.Image:
    """Grey values of more than 8 bits stay as the modality gives them, with the brightest highest."""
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
        if kind == "MONOCHROME1":
            pixels = ~pixels if stored.PixelRepresentation else 2**stored.BitsStored - 1 - pixels
        pixels = apply_modality_lut(pixels, stored)
    except (InvalidDicomError, AttributeError, RuntimeError, EOFError, KeyError, TypeError) as error:
        raise ValueError(error) from error
    return Image.fromarray(pixels if pixels.dtype == np.uint8 else pixels.astype(np.float32))
