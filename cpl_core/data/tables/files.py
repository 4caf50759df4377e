"""A table's file, in any format, to a frame whose index is the row number that the user sees."""

import bz2
import csv
import gzip
import io
import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import pandas as pd

from cpl_core.common.errors import UserError, listed
from cpl_core.common.limits import MAX_TABLE_BYTES
from cpl_core.data.frames import CODES, LONG_INTEGER, VALUE_LABELS
from cpl_core.data.images.files import holds_images
from cpl_core.data.images.finding import is_clutter
from cpl_core.data.tables.formats import typed
from cpl_core.data.tables.formats.headers import under_header
from cpl_core.data.tables.formats.sheets import read_sheet_grid
from cpl_core.data.tables.formats.text import decoded, read_text_grid
from cpl_core.data.tables.names import check_width, column_names, plain
from cpl_core.data.tables.table import Table, names_images
from cpl_core.own_code.reference import Reference
from cpl_core.settings import DataSpec

_DELIMITED = (".csv", ".tsv", ".tab", ".txt", ".data", ".dat")
_UNPACKED = (*_DELIMITED, ".xlsx", *typed.READERS, *typed.TEXT_READERS)
_STREAMS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
TABLE_SUFFIXES = (*_UNPACKED, *_STREAMS, ".zip")
_BAD_PACKING = (EOFError, BadZipFile, gzip.BadGzipFile, lzma.LZMAError, zlib.error)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except (ValueError, LookupError, csv.Error, *_BAD_PACKING) as error:
        line = error.object.count(b"\n", 0, error.start) + 1 if isinstance(error, UnicodeDecodeError) else 0
        raise UserError(
            f"{path.name} cannot be read{f' at line {line}' if line else ''}: {str(error).strip()}. "
            "Correct that place, name the --encoding, or save the file again as CSV in UTF-8."
        ) from error


def open_table(
    path: Path,
    encoding: str | None = None,
    sheet: str | None = None,
    header: bool | None = None,
    trained: DataSpec | None = None,
) -> Table:
    """`header` says whether a text file or a sheet has one; None leaves it to be seen.

    What a run was `trained` with holds where these and the file leave it open.
    """
    usual = trained or DataSpec(source="")
    header = usual.header if header is None else header
    with reading(path):
        name, file = _unpacked(path)
        table, suffix = Table(name.stem), name.suffix.lower()
        decode = partial(decoded, notes=table.notes, encoding=encoding, usual=usual.encoding)
        with file:
            if suffix in typed.READERS:
                _take_columns(table, typed.READERS[suffix](file))
            elif suffix == ".xlsx":
                _check_size(path, sum(member.file_size for member in ZipFile(file).infolist()))
                _take_grid(table, read_sheet_grid(file, path.name, sheet, usual.sheet), header)
                table.percent = 1
            elif read := typed.TEXT_READERS.get(suffix):
                _take_columns(table, read(decode(file.read())))
            else:
                grid, table.separator = read_text_grid(decode(file.read()))
                _take_grid(table, grid, header)
    if table.cells.empty:
        raise UserError(f"{path.name} has no rows under its header. Check that it is the right file.")
    return table


def frame_rows(frame: pd.DataFrame) -> pd.Index:
    """What its rows are called: by its index, or by their places where that repeats."""
    rows = frame.index if frame.index.dtype.kind in "iu" else frame.index.to_flat_index().map(str)
    return rows.rename(None) if rows.is_unique else pd.RangeIndex(len(frame))


def open_source(source: str | Reference, spec: DataSpec, trained: DataSpec | None = None) -> Table:
    """A table's file, or a DataFrame that was handed over."""
    if isinstance(source, str):
        table = open_table(Path(source).expanduser(), spec.encoding, spec.sheet, spec.header, trained)
    else:
        table = _frame_table(str(source), source.value)
    table.decimal = spec.decimal
    return table


def _frame_table(name: str, frame: pd.DataFrame) -> Table:
    table, names = Table(name), column_names(list(frame.columns), [])
    _take_columns(table, frame.reset_index(drop=True), frame_rows(frame))
    if table.cells.empty:
        raise UserError("The DataFrame has no filled rows.")
    table.categorical = {name for name, kind in zip(names, frame.dtypes, strict=True) if kind == "category"}
    return table


def _check_size(path: Path, size: int) -> None:
    if size > MAX_TABLE_BYTES:
        raise UserError(
            f"{path.name} holds more than {MAX_TABLE_BYTES // 1024**3} GB. Use a sample of its rows."
        )


def _unpacked(path: Path) -> tuple[PurePosixPath, IO[bytes]]:
    """The table's own name, and its content. Its size is known before any of it is held."""
    _check_size(path, path.stat().st_size)
    suffix = path.suffix.lower()
    if suffix in _STREAMS:
        if path.stem.lower().endswith(".tar"):
            raise UserError(
                f"{path.name} is an archive of files. Unpack it, and name the table or the folder."
            )
        with _STREAMS[suffix](path) as stream:
            _check_size(path, stream.seek(MAX_TABLE_BYTES + 1))
            stream.seek(0)
            return PurePosixPath(path.stem), io.BytesIO(stream.read())
    if suffix != ".zip":
        return PurePosixPath(path.name), path.open("rb")
    with ZipFile(path) as archive:
        files = {PurePosixPath(file.filename): file for file in archive.infolist() if not file.is_dir()}
        names = [name for name in files if not any(map(is_clutter, name.parts))]
        if len(names) != 1 or names[0].suffix.lower() not in _UNPACKED or files[names[0]].flag_bits & 1:
            raise UserError(
                f"{path.name} holds {listed(names) or 'nothing'}, and not just one table with no password. "
                "Unpack it, and name the table or the folder."
            )
        _check_size(path, files[names[0]].file_size)
        return names[0], io.BytesIO(archive.read(files[names[0]]))


def _trimmed(column: pd.Series) -> pd.Series:
    is_long = column.dtype.kind in "iu" and (column.dropna().abs() >= LONG_INTEGER).any()
    if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column) and not is_long:
        return column
    if column.dtype.kind == "m":
        return column.dt.total_seconds()
    text = column.astype("str").str.strip()
    return text.mask(text == "")


def _take_grid(table: Table, grid: pd.DataFrame, header: bool | None) -> None:
    if is_wide := grid.shape[1] > len(grid):
        # As one block, since pandas takes its time over each of thousands of columns.
        cells = _trimmed(pd.Series(grid.to_numpy(object).ravel())).to_numpy(object).reshape(grid.shape)
        grid = pd.DataFrame(cells, grid.index, grid.columns, object)
    else:
        for name in grid:
            grid[name] = _trimmed(grid[name])
    if (is_empty := grid.isna().all(axis=1)).any():
        grid = grid[~is_empty]
    if grid.empty:
        raise UserError("The table is empty. Check that it is the right file.")
    # No header is a file's name, so such a list needs no option.
    table.has_header = not names_images(grid.iloc[:, 0]) if header is None else header
    table.found = len(grid) - table.has_header
    body = under_header(grid, header if table.has_header else False, table.notes, bool(table.separator))
    table.cells = _as_text_columns(body) if is_wide else body.astype("str")


def _as_text_columns(block: pd.DataFrame) -> pd.DataFrame:
    """Converted once, and then cut into columns."""
    cells, rows = pd.array(block.to_numpy(object).ravel("F"), "str"), len(block)
    columns = {name: cells[place * rows : (place + 1) * rows] for place, name in enumerate(block.columns)}
    return pd.DataFrame(columns, block.index, copy=False)


def _take_columns(table: Table, stored: pd.DataFrame, rows: pd.Index | None = None) -> None:
    check_width(stored.shape[1])
    # Taken out, since pandas would copy them at every step.
    table.value_labels, table.codes = (
        {plain(name): own for name, own in stored.attrs.pop(key, {}).items()} for key in (VALUE_LABELS, CODES)
    )
    stored = stored.set_axis(column_names(list(stored.columns), table.notes), axis=1)
    stored.index = stored.index + 1 if rows is None else rows
    blocks = [block for _, column in stored.items() if (block := _plain_cells(table, column)) is not None]
    cells = pd.concat([stored[[]], *blocks], axis=1)
    check_width(cells.shape[1])
    table.cells, table.found = cells, len(cells)
    table.drop(cells.isna().all(axis=1), "are empty")


def _plain_cells(table: Table, column: pd.Series) -> pd.Series | pd.DataFrame | None:
    """A stored column as text or numbers, or None where it holds neither."""
    name = str(column.name)
    if order := typed.own_order(column):
        table.orders[name] = order
    if column.dtype == "category" and column.cat.categories.dtype.kind == "f":
        column = column.cat.rename_categories(lambda value: repr(value).removesuffix(".0"))
    if column.dtype != object or not any(map(_is_nested, column)):
        return _trimmed(column)
    if (vectors := typed.as_vectors(column)) is not None:
        return vectors
    if (blobs := typed.as_bytes(column)) is not None:
        if holds_images(blobs.head(20)):
            table.pictures[name] = blobs
            return pd.Series("image", blobs.index, name=name).reindex(column.index)
        with suppress(UnicodeDecodeError):
            if (text := blobs.str.decode("utf-8")).map(str.isprintable).all():
                return _trimmed(text.reindex(column.index))
    table.notes.append(
        f"Left out column {name!r}, which holds neither text, numbers, images nor vectors of one length."
    )
    return None


def _is_nested(cell: object) -> bool:
    return isinstance(cell, bytes) or (not pd.api.types.is_scalar(cell) and pd.api.types.is_list_like(cell))
