"""A workbook's sheet to a grid of cells, whose index is the row number that the user sees."""

import re
from collections import defaultdict
from contextlib import closing
from datetime import timedelta
from itertools import islice
from typing import IO, Any

import pandas as pd

from cpl_core.common.errors import UserError, listed, unknown
from cpl_core.common.resources import require_memory
from cpl_core.data.tables.formats.headers import HEAD_ROWS
from cpl_core.data.tables.names import check_width

_BYTES_A_CELL = 24
# In a cell's format, what is only printed, and does not scale the number.
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')


def _rows(sheet: Any, values_only: bool = True) -> Any:
    # With its declared size, one cell in a far corner would pad every row to that width.
    sheet.reset_dimensions()
    return sheet.iter_rows(values_only=values_only)


def _text(cell: Any) -> str:
    value = cell.value
    if cell.data_type == "n" and "%" in cell.number_format and "%" in _LITERAL.sub("", cell.number_format):
        return f"{100 * value:.15g}%"
    if isinstance(value, timedelta):
        return str(pd.Timedelta(value))
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def read_sheet_grid(file: IO[bytes], name: str, sheet: str | None, usual: str | None = None) -> pd.DataFrame:
    """Only its filled rows and columns. The `usual` sheet is taken where none is named and the book has it."""
    import openpyxl

    with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
        names = [sheet.title for sheet in book.worksheets]
        if sheet is None and usual in names:
            sheet = usual
        elif sheet is None:
            filled = [title for title in names if any(map(any, islice(_rows(book[title]), HEAD_ROWS)))]
            if len(filled) > 1:
                raise UserError(f"{name} has several sheets: {listed(filled)}. Choose one with --sheet.")
            sheet = (filled or names)[0]
        elif sheet not in names:
            raise unknown("sheet", sheet, names)
        columns: dict[int, dict[int, str]] = defaultdict(dict)
        for number, row in enumerate(_rows(book[sheet], values_only=False), start=1):
            for place, cell in enumerate(row):
                if cell.value is not None:
                    columns[place][number] = _text(cell)
    check_width(len(columns))
    rows = sorted(set().union(*columns.values()))
    require_memory(_BYTES_A_CELL * len(rows) * len(columns), f"Reading {name}", "Use a sample of its rows.")
    return pd.DataFrame(
        {place: pd.Series(columns[place], dtype="str") for place in sorted(columns)}, index=rows
    )
