"""Tables as CSV in which text stays text."""

import re
from pathlib import Path

import pandas as pd

from cpl_core.runs.files import replacing

# A spreadsheet runs a cell that starts like this. A plain negative number is harmless.
_FORMULA = re.compile(r"(?![+-](?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?\Z)\s*[=+\-@]|[\t\r]")
_BLOCK = 50_000


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _safe(table: pd.DataFrame) -> pd.DataFrame:
    safe = table.apply(
        lambda column: column if pd.api.types.is_numeric_dtype(column) else column.map(_as_text)
    )
    return safe.rename(columns=_as_text)


def csv_bytes(table: pd.DataFrame) -> bytes:
    return stored_csv_bytes(_safe(table))


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """The same bytes, without ever holding them all."""
    texts = [
        table.columns,
        *(column.dropna() for _, column in table.items() if not pd.api.types.is_numeric_dtype(column)),
    ]
    encoding = "utf-8" if all(cells.astype("str").str.isascii().all() for cells in texts) else "utf-8-sig"
    with replacing(path) as temporary, temporary.open("w", encoding=encoding, newline="") as file:
        for start in range(0, len(table), _BLOCK):
            _safe(table.iloc[start : start + _BLOCK]).to_csv(
                file, index=False, header=not start, lineterminator="\n"
            )


def stored_csv_bytes(table: pd.DataFrame) -> bytes:
    """For cells that are safe already. UTF-8, with the byte-order mark that Excel needs only where it is not ASCII."""
    text = table.to_csv(index=False, lineterminator="\n")
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")
