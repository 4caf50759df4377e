"""The images of a table's rows: files that a column names, or bytes that it holds."""

from pathlib import Path

import numpy as np
import pandas as pd

from cpl_core.data.images.files import Blob, ImageFiles
from cpl_core.data.images.finding import find_named_images, list_images
from cpl_core.data.ledger import leave_out, without_rows
from cpl_core.data.tables.cells import CellReader
from cpl_core.data.tables.files import Table
from cpl_core.errors import UserError, counted, listed


def read_named_images(
    cells: CellReader, column: str, folder: Path, notes: list[str], note_unnamed: bool = False
) -> tuple[ImageFiles, np.ndarray]:
    """The images that a column names, and which rows have one that can be read."""
    names, folder = cells.words(column).fillna(""), folder.expanduser()
    present = list_images(folder)
    paths = find_named_images(folder, names.tolist(), present)
    found = np.array([path is not None for path in paths])
    if not found.any():
        raise UserError(
            f"None of {listed(names, 3)} is an image in {folder}. Check --images and --image-column."
        )
    absent = [name or f"row {row}" for row, name in names[~found].items()]
    leave_out(notes, absent, "row", f"whose image is not in {folder}")
    images, readable = ImageFiles.scan([path for path in paths if path], notes)
    found[found] = readable
    if note_unnamed:
        _note_unnamed(present, set(paths), folder, notes)
    return images, found


def _note_unnamed(present: list[Path], named: set[Path | None], folder: Path, notes: list[str]) -> None:
    if unnamed := [path.relative_to(folder).as_posix() for path in present if path not in named]:
        notes.append(
            f"Left out {counted(len(unnamed), 'image')} in {folder} that no usable row names: {listed(unnamed)}."
        )


def read_table_images(
    table: Table, cells: CellReader, column: str, folder: Path, note_unnamed: bool = True
) -> tuple[ImageFiles, np.ndarray]:
    """The same for a column of either kind."""
    if column not in table.pictures:
        return read_named_images(cells, column, folder, table.notes, note_unnamed)
    found = cells.table[column].notna().to_numpy(copy=True)
    rows = without_rows(cells.table, cells.table.index[~found], "have no image", table.notes).index
    images, readable = ImageFiles.scan(
        [Blob(f"row {row}", table.pictures[column][row]) for row in rows], table.notes
    )
    found[found] = readable
    return images, found


def with_test_images(
    table: Table, cells: CellReader, column: str, folders: tuple[Path, Path], test_rows: pd.Index
) -> tuple[ImageFiles, np.ndarray]:
    """Where the last rows are a test file's, whose images may have their own folder."""
    is_test = cells.table.index.isin(test_rows)
    (images, found), (tests, found_tests) = (
        read_table_images(table, cells.of(cells.table[rows]), column, folder, note_unnamed=False)
        for rows, folder in zip((~is_test, is_test), folders, strict=True)
    )
    if column not in table.pictures:
        if shared := sorted(
            {path.resolve() for path in images.paths} & {path.resolve() for path in tests.paths}
        ):
            raise UserError(
                f"The test file names {counted(len(shared), 'image')} that would also train: {listed(shared, 3)}. "
                "Give the test images' own folder with --test-images, or remove those rows."
            )
        for folder in dict.fromkeys(place.expanduser() for place in folders):
            _note_unnamed(list_images(folder), {*images.paths, *tests.paths}, folder, table.notes)
    return images.followed_by(tests), np.concatenate([found, found_tests])
