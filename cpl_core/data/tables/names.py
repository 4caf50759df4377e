"""Text as people type it, and the names of a table's columns."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

import pandas as pd

from cpl_core.common.errors import UserError, listed, unknown
from cpl_core.common.limits import MAX_COLUMNS


def plain(text: object) -> str:
    """Text in one Unicode form, with single spaces inside and none around."""
    return " ".join(unicodedata.normalize("NFC", str(text)).split())


def number_name(value: float) -> str:
    """3.0 is "3", so that a grade has one name however it was stored."""
    return f"{value + 0.0:.{16 if 1e15 <= abs(value) < 1e16 else 15}g}"


def find_column(table: pd.DataFrame, name: str) -> str:
    """The column called `name`, whatever its letter case."""
    for column in table.columns:
        if column.casefold() == plain(name).casefold():
            return column
    raise unknown("column", name, table.columns)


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
