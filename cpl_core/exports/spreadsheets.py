"""Tables as CSV in which text stays text."""

import re

import pandas as pd

# A spreadsheet runs a cell that starts like this. A plain negative number is harmless.
_FORMULA = re.compile(r"(?![+-]\d*\.?\d+$)\s*[=+\-@]|[\t\r]")


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def csv_bytes(table: pd.DataFrame) -> bytes:
    """UTF-8. A byte-order mark, which Excel needs to see that, is added only where the text is not ASCII."""
    safe = table.apply(
        lambda column: column if pd.api.types.is_numeric_dtype(column) else column.map(_as_text)
    )
    text = safe.rename(columns=_as_text).to_csv(index=False, lineterminator="\n")
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")
