"""What a run keeps of its tracked samples for people to look at: ids, cells and thumbnails."""

import io
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
from PIL import Image

from cpl_core.data.dataset import Inputs
from cpl_core.data.images.files import DECODING_THREADS, Images
from cpl_core.data.kind import kind_of
from cpl_core.runs.schema import SampleTexts, Tracked

THUMBNAIL_SIDE = 80
SHOWN_COLUMNS = 40
SHOWN_CHARACTERS = 200


def describe_samples(
    rows: np.ndarray,
    labels: np.ndarray,
    parts: np.ndarray,
    ids: pd.Series,
    shown: Inputs | None,
) -> Tracked:
    """`rows` picks the tracked samples; the other arguments cover all samples."""
    texts = SampleTexts(ids=ids.iloc[rows].astype("str").tolist())
    thumbnails = None if shown is None else kind_of(shown).preview(shown, rows, texts)
    return Tracked(rows, labels[rows], parts[rows], texts, thumbnails)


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
