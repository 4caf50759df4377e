"""What people are shown of a sample: its id, its cells or a thumbnail."""

import io
import math
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
from PIL import Image
from pydantic import BaseModel

from cpl_core.data.images.files import DECODING_THREADS
from cpl_core.data.images.sets import Images
from cpl_core.data.tables.names import plain

THUMBNAIL_SIDE = 80
SHOWN_COLUMNS = 40
# Of a user's own table, by whose columns the samples can be coloured and grouped.
KEPT_COLUMNS = 100
SHOWN_CHARACTERS = 200
SHOWN_PROSE = 2000


class SampleTexts(BaseModel):
    """What the player shows of each tracked sample."""

    ids: list[str]
    # The column that the ids are from, if any is known.
    id_column: str = ""
    columns: list[str] = []
    cells: list[list[str]] = []
    # Whether the first column holds sentences.
    is_prose: bool = False
    # Whether each stands for a group of samples, as in a kept winner.
    are_centres: bool = False
    # A thumbnail's width and height, and how many make one row of the sheet.
    tile: tuple[int, int, int] | None = None

    def add_columns(self, table: pd.DataFrame) -> None:
        """`table` has a row for each sample."""
        added = [[cell_text(cell) for cell in row] for row in table.to_numpy(dtype=object)]
        self.cells = [[*own, *more] for own, more in zip(self.cells or [[]] * len(added), added, strict=True)]
        self.columns = [*self.columns, *map(str, table.columns)]

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.cells or None, range(len(self.ids)), self.columns, "str")


def are_named(columns: Iterable[object], names: Iterable[str | None]) -> list[bool]:
    """For each column, whether it is among the names as a user typed them."""
    keys = {plain(name).casefold() for name in names if name}
    return [column is not None and plain(column).casefold() in keys for column in columns]


def cell_text(cell: object) -> str:
    if isinstance(cell, float):
        # A whole number may be a code, whose every digit counts.
        return "" if math.isnan(cell) else f"{cell:.15g}" if cell.is_integer() else f"{cell:.7g}"
    return "" if cell is None or cell is pd.NA else str(cell)[:SHOWN_CHARACTERS]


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
