"""The images of a table's rows: files that a column names, or bytes that it holds."""

from pathlib import Path

import numpy as np
import pandas as pd

from cpl_core.common.errors import UserError, counted, listed
from cpl_core.data.images.files import Blob, ImageFiles
from cpl_core.data.images.finding import find_named_images, list_images
from cpl_core.data.ledger import leave_out, without_rows
from cpl_core.data.tables.cells import CellReader
from cpl_core.data.tables.files import Table


def read_named_images(
    cells: CellReader, column: str, folder: Path, notes: list[str]
) -> tuple[ImageFiles, np.ndarray]:
    """The images that a column names, and which rows have one that can be read."""
    names = cells.words(column).fillna("")
    paths = find_named_images(folder, names.tolist())
    found = np.array([path is not None for path in paths])
    if not found.any():
        raise UserError(
            f"None of {listed(names, 3)} is an image in {folder}. Check --images and --image-column."
        )
    absent = [name or f"row {row}" for row, name in names[~found].items()]
    leave_out(notes, absent, "row", f"whose image is not in {folder}")
    images, found[found] = ImageFiles.scan([path for path in paths if path], notes)
    return images, found


def _read_images(table: Table, cells: CellReader, column: str, folder: Path) -> tuple[ImageFiles, np.ndarray]:
    if column not in table.pictures:
        return read_named_images(cells, column, folder, table.notes)
    found = cells.table[column].notna().to_numpy(copy=True)
    rows = without_rows(cells.table, cells.table.index[~found], "have no image", table.notes).index
    blobs = [Blob(f"row {row}", table.pictures[column][row]) for row in rows]
    images, found[found] = ImageFiles.scan(blobs, table.notes)
    return images, found


def read_table_images(
    table: Table, cells: CellReader, column: str, folder: Path, test: tuple[pd.Index, Path] | None = None
) -> tuple[ImageFiles, CellReader]:
    """The images of a column of either kind, and the rows that have one. `test` is the last rows, and their folder."""
    is_test, folders = cells.table.index.isin(test[0] if test else ()), [folder.expanduser()]
    images, found = _read_images(table, cells.of(cells.table[~is_test]), column, folders[0])
    if test and is_test.any():
        folders.append(test[1].expanduser())
        tests, found_tests = _read_images(table, cells.of(cells.table[is_test]), column, folders[1])
        # A few are copies like any other. If all are, they were looked for in the wrong folder.
        shared = [] if column in table.pictures else sorted(set(map(Path.resolve, tests.paths)))
        if shared and set(map(Path.resolve, images.paths)).issuperset(shared):
            raise UserError(
                f"The test file names {counted(len(shared), 'image')} that would also train: {listed(shared, 3)}. "
                "Give the test images' own folder with --test-images, or remove those rows."
            )
        images, found = images.followed_by(tests), np.concatenate([found, found_tests])
    for place in () if column in table.pictures else dict.fromkeys(folders):
        if unnamed := sorted(set(list_images(place)) - set(images.paths)):
            names = listed(path.relative_to(place).as_posix() for path in unnamed)
            table.notes.append(
                f"Left out {counted(len(unnamed), 'image')} in {place} that no usable row names: {names}."
            )
    return images, cells.of(cells.table[found])
