"""The sentences of a table's rows, or of a file's lines."""

import re
from pathlib import Path

import pandas as pd

from cpl_core.common.errors import UserError
from cpl_core.data.tables.files import reading
from cpl_core.data.tables.formats.text import decoded
from cpl_core.data.tables.table import Table


def read_texts(table: Table, columns: list[str]) -> pd.Series:
    """Rows with none leave the table. Several columns are the lines of one text. "NA" is text like any other."""
    table.drop(table.cells[columns].isna().all(axis=1), f"have no {' or '.join(map(repr, columns))}")
    rows = table.cells
    for name in columns:
        if rows.empty or (rows[name].count() > 10 and table.reader.number_share(name) == 1):
            raise UserError(f"Column {name!r} holds no text. Check --text-column.")
    first, *others = (rows[name].astype("str") for name in columns)
    texts = first.str.cat(others, "\n", na_rep="").str.strip("\n") if others else first
    return texts.str.replace("\xa0", " ").str.replace("\r\n", "\n").rename(", ".join(columns))


def _is_header(lines: pd.Series, column: str) -> bool:
    """Whether the first line is the column's name, alone or among others whose separator the next lines have too."""
    first = lines.iloc[0].casefold()
    return first.strip('"') == column.casefold() or any(
        column.casefold() in (cell.strip(' "') for cell in first.split(separator))
        and lines.iloc[1:].str.contains(separator, regex=False).mean() > 0.5
        for separator in ",;|\t"
    )


def lines_as_table(path: Path, column: str, encoding: str | None, usual: str | None = None) -> Table | None:
    """One text a line. None where the first line is a table's header, which names `column`."""
    notes: list[str] = []
    with reading(path):
        text = decoded(path.read_bytes(), notes, encoding, usual)
    lines = pd.Series(re.split("\r\n?|\n", text), dtype="str").str.strip()
    lines = lines.set_axis(lines.index + 1)[(lines != "").to_numpy()]
    if lines.empty:
        raise UserError(f"{path.name} is empty. Check that it is the right file.")
    table = Table(path.stem, lines.to_frame(column), len(lines), notes, has_header=False)
    return None if _is_header(lines, column) else table
