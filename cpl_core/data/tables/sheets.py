"""A workbook's sheet to a grid of cells, whose index is the row number that the user sees."""

from collections import defaultdict
from contextlib import closing
from itertools import islice
from typing import IO, Any

import pandas as pd

from cpl_core.data.tables.headers import HEAD_ROWS
from cpl_core.data.tables.names import check_width
from cpl_core.errors import UserError, listed, unknown
from cpl_core.resources import require_memory

_BYTES_A_CELL = 24


def _rows(sheet: Any) -> Any:
    # With its declared size, one cell in a far corner would pad every row to that width.
    sheet.reset_dimensions()
    return sheet.iter_rows(values_only=True)


def _text(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def read_sheet_grid(file: IO[bytes], name: str, sheet: str | None) -> pd.DataFrame:
    """Only its filled rows and columns."""
    import openpyxl

    with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
        names = [sheet.title for sheet in book.worksheets]
        if sheet is None:
            filled = [title for title in names if any(map(any, islice(_rows(book[title]), HEAD_ROWS)))]
            if len(filled) > 1:
                raise UserError(f"{name} has several sheets: {listed(filled)}. Choose one with --sheet.")
            sheet = (filled or names)[0]
        elif sheet not in names:
            raise unknown("sheet", sheet, names)
        columns: dict[int, dict[int, str]] = defaultdict(dict)
        for number, row in enumerate(_rows(book[sheet]), start=1):
            for place, value in enumerate(row):
                if value is not None:
                    columns[place][number] = _text(value)
    check_width(len(columns))
    rows = sorted(set().union(*columns.values()))
    require_memory(_BYTES_A_CELL * len(rows) * len(columns), f"Reading {name}", "Use a sample of its rows.")
    return pd.DataFrame(
        {place: pd.Series(columns[place], dtype="str") for place in sorted(columns)}, index=rows
    )
