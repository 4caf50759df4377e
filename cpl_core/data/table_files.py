"""A CSV, TSV, xlsx or Parquet file to a frame whose index is the row number that the user sees."""

import csv
import io
import unicodedata
from collections import Counter
from itertools import islice
from pathlib import Path
from zipfile import BadZipFile

import chardet
import clevercsv
import pandas as pd

from cpl_core.errors import UserError, listed, unknown
from cpl_core.limits import MAX_COLUMNS, MAX_TABLE_BYTES

TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".xlsx", ".parquet", ".pq")
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]
_SEPARATORS = ",;\t|"
# The header and the dialect are looked for in this many lines.
_HEAD_LINES = 60


def plain(text: object) -> str:
    """Text in one Unicode form, with single spaces inside and none around."""
    return " ".join(unicodedata.normalize("NFC", str(text)).split())


def find_column(table: pd.DataFrame, name: str) -> str:
    """The column called `name`, whatever its letter case."""
    for column in table.columns:
        if column.casefold() == plain(name).casefold():
            return column
    raise unknown("column", name, table.columns)


def read_table(path: Path, encoding: str | None = None, sheet: str | None = None) -> pd.DataFrame:
    """Cells are trimmed text, or numbers where the file stores them as such. Empty rows are left out."""
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise UserError(
            f"{path.name} is larger than {MAX_TABLE_BYTES // 1024**3} GB. Use a sample of its rows."
        )
    suffix = path.suffix.lower()
    try:
        if suffix in (".parquet", ".pq"):
            table = _read_parquet(path)
        else:
            table = _under_header(
                _read_sheet(path, sheet) if suffix == ".xlsx" else _read_text(path, encoding)
            )
    except UserError:
        raise
    except (ValueError, LookupError, csv.Error, BadZipFile) as error:
        raise UserError(
            f"{path.name} cannot be read as a table: {str(error).strip()}. "
            "Mend that place, name the --encoding, or save the file again as CSV in UTF-8."
        ) from error
    table = pd.DataFrame({name: _trimmed(column) for name, column in table.items()}).dropna(how="all")
    if table.empty:
        raise UserError(f"{path.name} has no rows under its header. Check that it is the right file.")
    return table


def _trimmed(column: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column):
        return column
    text = column.astype("str").str.strip()
    return text.mask(text == "")


def _check_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise UserError(f"The table has {width:,} columns; the limit is {MAX_COLUMNS:,}. Keep fewer.")


def _read_parquet(path: Path) -> pd.DataFrame:
    import pyarrow.parquet

    _check_width(len(pyarrow.parquet.read_schema(path)))
    table = pd.read_parquet(path)
    table = table.reset_index(drop=table.index.names == [None])
    return table.set_axis(_column_names(list(table.columns)), axis=1).set_axis(table.index + 1)


def _read_sheet(path: Path, sheet: str | None) -> pd.DataFrame:
    with pd.ExcelFile(path, engine="openpyxl") as book:
        names = [str(name) for name in book.sheet_names]
        if sheet is None:
            filled = [
                name for name in names if not pd.read_excel(book, name, header=None, nrows=_HEAD_LINES).empty
            ]
            if len(filled) > 1:
                raise UserError(f"{path.name} has several sheets: {listed(filled)}. Choose one with --sheet.")
            sheet = (filled or names)[0]
        elif sheet not in names:
            raise unknown("sheet", sheet, names)
        grid = pd.read_excel(book, sheet, header=None, dtype="str", keep_default_na=False)
    _check_width(grid.shape[1])
    return grid


def _read_text(path: Path, encoding: str | None) -> pd.DataFrame:
    raw = path.read_bytes()
    text = raw.decode(
        encoding
        or chardet.detect(raw, max_bytes=len(raw) + 1, include_encodings=_ENCODINGS)["encoding"]
        or "utf-8"
    )
    head = list(islice(io.StringIO(text[:4_000_000], newline=None), _HEAD_LINES))
    # Title lines mislead the sniffer, so it gets the end of the head.
    sample = "".join([line[:4000].rstrip("\n") + "\n" for line in head if line.strip()][-20:])
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=_SEPARATORS) if sample else None
    separator = dialect.delimiter if dialect and dialect.delimiter else ","
    width = max((len(row) for row in csv.reader(head, delimiter=separator, skipinitialspace=True)), default=1)
    _check_width(width)
    return pd.read_csv(
        io.StringIO(text, newline=None),
        sep=separator,
        header=None,
        names=range(max(width, 1)),
        dtype="str",
        keep_default_na=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )


def _under_header(grid: pd.DataFrame) -> pd.DataFrame:
    """Name the columns by the first row that is about as full as the data, and keep what is below it."""
    grid = grid.set_axis(grid.index + 1)
    head = {
        number: [plain(cell) if isinstance(cell, str) else "" for cell in row]
        for number, row in zip(grid.index, grid.head(_HEAD_LINES).to_numpy(), strict=False)
    }
    filled = {number: sum(map(bool, row)) for number, row in head.items() if any(row)}
    if not filled:
        raise UserError("The table is empty. Check that it is the right file.")
    usual = Counter(reversed(filled.values())).most_common(1)[0][0]
    # One cell short is a header too: pandas and R leave the index column unnamed.
    enough = min(usual, max(2, usual - 1))
    full = [number for number, count in filled.items() if count >= enough]
    header = full[0]
    if len(full) > 1 and filled[header] < filled[full[1]] and head[header][0] and _all_words(head[full[1]]):
        header = full[1]
    if (
        pd.to_numeric(pd.Series(head[header]).str.replace(",", "."), errors="coerce").count()
        == filled[header]
    ):
        raise UserError(f"Row {header} holds numbers, not column names. Add a header row above it.")
    body = grid.loc[header + 1 :].set_axis(_column_names(list(head[header])), axis=1)
    for place, name in enumerate(body.columns.tolist()):
        if head[header][place]:
            continue
        rows = _trimmed(body[name]).dropna().index
        if rows.empty:
            body = body.drop(columns=name)
        elif not any(head[header][place:]):
            raise UserError(
                f"Row {rows[0]} has more cells than the header in row {header}. "
                "Name that column, or put quotes around cells that hold the separator."
            )
    return body


def _all_words(row: list[str]) -> bool:
    return all(any(letter.isalpha() for letter in cell) for cell in row if cell)


def _column_names(cells: list[object]) -> list[str]:
    names = [plain(cell) or f"Unnamed: {place}" for place, cell in enumerate(cells)]
    repeated = [name for name, count in Counter(name.casefold() for name in names).items() if count > 1]
    if repeated:
        raise UserError(f"More than one column is called {listed(repeated)}. Give each its own name.")
    return names
