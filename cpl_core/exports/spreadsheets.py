"""Tables as CSV in which text stays text."""

import re

import pandas as pd

# A spreadsheet runs a cell that starts like this. A plain negative number is harmless.
_FORMULA = re.compile(r"(?![+-](?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?\Z)\s*[=+\-@]|[\t\r]")


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def csv_bytes(table: pd.DataFrame) -> bytes:
    safe = table.apply(
        lambda column: column if pd.api.types.is_numeric_dtype(column) else column.map(_as_text)
    )
    return stored_csv_bytes(safe.rename(columns=_as_text))


def stored_csv_bytes(table: pd.DataFrame) -> bytes:
    """For cells that are safe already. UTF-8, with the byte-order mark that Excel needs only where it is not ASCII."""
    text = table.to_csv(index=False, lineterminator="\n")
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")
