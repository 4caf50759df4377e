"""Text as people type it, and the names of a table's columns."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from cpl_core.common.errors import UserError, listed, unknown
from cpl_core.common.limits import MAX_COLUMNS


def plain(text: object) -> str:
    """Text in one Unicode form, with single spaces inside and none around."""
    return " ".join(unicodedata.normalize("NFC", str(text)).split())


def number_name(value: float) -> str:
    """3.0 is "3", so that a grade has one name however it was stored."""
    return f"{value + 0.0:.{16 if 1e15 <= abs(value) < 1e16 else 15}g}"


def name_key(name: str) -> str:
    """Equal for the spellings of one value: any letter case, and 3 or 3.0."""
    text = plain(name).casefold()
    signed = text.replace("−", "-")
    is_number = re.fullmatch(r"[+-]?\d+([.,]\d+)?", signed)
    return number_name(float(signed.replace(",", "."))) if is_number else text


def _coded_names(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    codes, values = pd.factorize(column)
    return codes, list(map(number_name if pd.api.types.is_numeric_dtype(column) else plain, values))


def distinct_names(column: pd.Series) -> list[str]:
    """Each value in its commonest spelling, and the commonest first."""
    codes, names = _coded_names(column.dropna())
    spellings: dict[str, str] = {}
    for code in np.argsort(-np.bincount(codes), kind="stable"):
        spellings.setdefault(name_key(names[code]), names[code])
    return list(spellings.values())


def places_among(column: pd.Series, known: Sequence[str]) -> np.ndarray:
    """(rows,): each cell's place among these names, in any spelling, or -1."""
    places = {name_key(name): place for place, name in enumerate(known)}
    codes, names = _coded_names(column)
    # An empty cell has the code -1.
    return np.array([*(places.get(name_key(name), -1) for name in names), -1], np.int64)[codes]


def present_column(table: pd.DataFrame, name: str | None) -> str | None:
    """The column called `name`, whatever its letter case."""
    key = name and plain(name).casefold()
    return next((column for column in table.columns if column.casefold() == key), None)


def find_column(table: pd.DataFrame, name: str) -> str:
    if (column := present_column(table, name)) is None:
        raise unknown("column", name, table.columns)
    return column


def check_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise UserError(f"The table has {width:,} columns; the limit is {MAX_COLUMNS:,}. Keep fewer.")


def column_names(cells: Sequence[object], notes: list[str]) -> list[str]:
    """A name that repeats is numbered each time, so that no option can take the wrong one by its bare name."""
    names = [plain(cell) or f"Unnamed: {place}" for place, cell in enumerate(cells)]
    counts, seen, renamed = Counter(name.casefold() for name in names), Counter[str](), []
    taken = set(counts)
    for place, name in enumerate(names):
        key = name.casefold()
        while counts[key] > 1 and names[place].casefold() in taken:
            seen[key] += 1
            names[place] = f"{name} ({seen[key]})"
        if counts[key] > 1:
            renamed.append(names[place])
            taken.add(names[place].casefold())
    if renamed:
        notes.append(f"Columns that share a name are numbered from the left: {listed(renamed)}.")
    return names
