"""What people are shown of a sample: its id, its cells or a thumbnail."""

import io
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from PIL import Image
from pydantic import BaseModel

from cpl_core.data.images.files import DECODING_THREADS, Images

THUMBNAIL_SIDE = 80
SHOWN_COLUMNS = 40
SHOWN_CHARACTERS = 200
SHOWN_PROSE = 2000


class SampleTexts(BaseModel):
    """What the player shows of each tracked sample."""

    ids: list[str]
    columns: list[str] = []
    cells: list[list[str]] = []
    # Whether the one column holds sentences.
    is_prose: bool = False
    # A thumbnail's width and height, and how many make one row of the sheet.
    tile: tuple[int, int, int] | None = None


def thumbnail_sheet(images: Images, rows: np.ndarray) -> tuple[tuple[int, int, int], bytes]:
    """One JPEG with all thumbnails, row by row."""
    shrink = min(1.0, THUMBNAIL_SIDE / math.sqrt(math.prod(images.size)))
    # Whole JPEG blocks, so that no thumbnail bleeds into its neighbour.
    width, height = (16 * min(12, max(1, round(side * shrink / 16))) for side in images.size)
    across = math.ceil(math.sqrt(len(rows)))
    sheet = Image.new("RGB", (across * width, math.ceil(len(rows) / across) * height))
    with ThreadPoolExecutor(DECODING_THREADS) as pool:
        for place, pixels in enumerate(pool.map(lambda row: images.pixels(row, (width, height)), rows)):
            sheet.paste(Image.fromarray(pixels), (place % across * width, place // across * height))
    file = io.BytesIO()
    sheet.save(file, "JPEG", quality=82)
    return (width, height, across), file.getvalue()
