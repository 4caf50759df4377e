"""The images of a table's rows: files that a column names, or bytes that it holds."""

from pathlib import Path

import numpy as np
import pandas as pd

from cpl_core.common.errors import UserError, counted, listed
from cpl_core.data.images.files import Blob, ImageFiles
from cpl_core.data.images.finding import find_named_images, list_images
from cpl_core.data.ledger import leave_out
from cpl_core.data.tables.table import Table


def read_named_images(column: pd.Series, folder: Path, notes: list[str]) -> tuple[ImageFiles, np.ndarray]:
    """The images that a column names, and which rows have one that can be read."""
    names = column.fillna("")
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


def _held_images(table: Table, column: str) -> tuple[ImageFiles, np.ndarray]:
    table.drop(table.cells[column].isna(), "have no image")
    blobs = [Blob(f"row {row}", table.pictures[column][row]) for row in table.cells.index]
    return ImageFiles.scan(blobs, table.notes)


def _named_images(
    table: Table, column: str, folder: Path, test_folder: Path
) -> tuple[ImageFiles, np.ndarray]:
    names, is_test = table.reader.words(column), table.is_test
    images, found = read_named_images(names[~is_test], folder, table.notes)
    if is_test.any():
        tests, found_tests = read_named_images(names[is_test], test_folder, table.notes)
        # A few are copies like any other. If all are, they were looked for in the wrong folder.
        shared = sorted(set(map(Path.resolve, tests.paths)))
        if set(map(Path.resolve, images.paths)).issuperset(shared):
            raise UserError(
                f"The test file names {counted(len(shared), 'image')} that would also train: {listed(shared, 3)}. "
                "Give the test images' own folder with --test-images, or remove those rows."
            )
        images, found = images.followed_by(tests), np.concatenate([found, found_tests])
    for place in dict.fromkeys([folder, test_folder if is_test.any() else folder]):
        if unnamed := sorted(set(list_images(place)) - set(images.paths)):
            files = listed(path.relative_to(place).as_posix() for path in unnamed)
            table.notes.append(
                f"Left out {counted(len(unnamed), 'image')} in {place} that no usable row names: {files}."
            )
    return images, found


def read_table_images(table: Table, column: str, folder: Path, test_folder: Path | None = None) -> ImageFiles:
    """Of a column of either kind. Rows with no image that can be read leave the table."""
    if column in table.pictures:
        images, found = _held_images(table, column)
    else:
        images, found = _named_images(
            table, column, folder.expanduser(), (test_folder or folder).expanduser()
        )
    table.cells = table.cells[found]
    return images
