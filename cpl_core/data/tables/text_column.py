"""The sentences of a table's rows, or of a file's lines."""

from pathlib import Path

import pandas as pd

from cpl_core.data.ledger import without_rows
from cpl_core.data.tables.cells import CellReader
from cpl_core.data.tables.files import Table
from cpl_core.errors import UserError


def read_texts(cells: CellReader, column: str, notes: list[str]) -> pd.Series:
    """Of the rows that have any. A word such as "NA" or "none" is text like any other."""
    rows = without_rows(
        cells.table, cells.table.index[cells.table[column].isna()], f"have no {column!r}", notes
    )
    if rows.empty or (len(rows) > 10 and cells.number_share(column) == 1):
        raise UserError(f"Column {column!r} holds no text. Check --text-column.")
    return rows[column].astype("str").str.replace("\xa0", " ").str.replace("\r\n", "\n")


def lines_as_table(path: Path, column: str, encoding: str | None) -> Table | None:
    """One text a line. None where the first line names `column`, as a table's header does."""
    try:
        lines = pd.Series(path.read_text(encoding or "utf-8-sig").split("\n"), dtype="str").str.strip()
    except (UnicodeError, LookupError) as error:
        raise UserError(f"{path.name} cannot be read: {error}. Name its --encoding.") from error
    lines = lines.set_axis(lines.index + 1)[(lines != "").to_numpy()]
    if lines.empty:
        raise UserError(f"{path.name} is empty. Check that it is the right file.")
    if lines.head(1).str.casefold().str.split(r'\s*[",;|\t]\s*').explode().eq(column.casefold()).any():
        return None
    return Table(path.stem, lines.to_frame(column), len(lines), has_header=False)
