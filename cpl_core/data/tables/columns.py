"""A table's columns as inputs: numbers or categories. Those that are neither are left out, with a note."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from cpl_core.common.errors import UserError, listed, quoted
from cpl_core.common.limits import MAX_CATEGORIES, MAX_COLUMNS
from cpl_core.data.tables.cells import CellReader
from cpl_core.data.tables.markers import note_markers
from cpl_core.data.tables.spellings import ValueLabels, as_figures, holds_durations

# A column with a few words among this many distinct numbers is a damaged number column, not categories.
_FEW_VALUES = 12
_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_DAY, _YEAR = r"[0-3]?\d(?:st|nd|rd|th|\.)?", r"(?:\d{4}|\d{2})"
_TIME = r"[0-2]?\d:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?\s?(?:[ap]m)?\s?(?:z|utc|[+-]\d\d:?\d\d)?"
_DATES = (
    r"\d{4}[-/.][01]?\d[-/.][0-3]?\d",
    rf"[0-3]?\d[-/.][0-3]?\d[-/.]{_YEAR}",
    r"(?:19|20)\d\d[-/](?:0[1-9]|1[0-2])",
    rf"{_DAY}[ -]?{_MONTH}[ -]?{_YEAR}",
    rf"{_MONTH}[ -](?:{_DAY},? )?{_YEAR}",
    r"\d{4}年\d{1,2}月\d{1,2}日",
)
_DATE = rf"(?:[a-z]{{3,9}},? )?(?:{'|'.join(_DATES)})(?:[ t,]+{_TIME})?"
_DATE_NAME = re.compile(r"date|day|datum|dob|birth", re.IGNORECASE)
# 1927 to 2064, in days since 1900.
_SPREADSHEET_DAYS = (10_000, 60_000)
_STRAIGHT = str.maketrans("‘’“”–—", "''\"\"--")


def read_inputs(
    cells: CellReader, names: list[str], notes: list[str], categorical: Collection[str] = ()
) -> pd.DataFrame:
    """The `categorical` columns are categories even where they hold numbers."""
    read = ((name, _read_column(cells, name, notes, name in categorical)) for name in names)
    columns = {name: column for name, column in read if column is not None}
    if not columns:
        raise UserError(
            "No column is left as an input. If the table holds sentences, add --text-column. "
            "If it names images, add --images and --image-column."
        )
    width = sum(1 if pd.api.types.is_float_dtype(column) else column.nunique() for column in columns.values())
    if width > MAX_COLUMNS:
        raise UserError(
            f"With their categories the columns make {width:,} inputs; the limit is {MAX_COLUMNS:,}. --drop some."
        )
    if constant := [name for name, column in columns.items() if (column.values == column.values[0]).all()]:
        notes.append(f"Every row has the same {listed(constant)}, which therefore plays no part.")
    single = {name for name, kind in cells.table.dtypes.items() if kind == "float32"} - set(categorical)
    values = {
        name: column.to_numpy(np.float32) if name in single else column.values
        for name, column in columns.items()
    }
    return pd.DataFrame(values, cells.table.index)


def has_other_words(cells: CellReader, name: str, labels: Mapping[str, ValueLabels]) -> bool:
    """Whether a column has only a few values, some of which are words that stand for no number."""
    if cells.number_share(name) == 1 or cells.table[name].nunique() > _FEW_VALUES:
        return False
    return CellReader(as_figures(cells.table[name], labels.get(name, {})).to_frame()).number_share(name) < 1


def _typographic_twins(words: list[str]) -> list[str]:
    """Curly quotes, long dashes, full-width letters and a last full stop are easily typed unseen."""
    keys = {word: unicodedata.normalize("NFKC", word).translate(_STRAIGHT).rstrip(".\0") for word in words}
    counts = Counter(keys.values())
    return sorted(word for word, key in keys.items() if counts[key] > 1)


def _read_column(cells: CellReader, name: str, notes: list[str], is_categorical: bool) -> pd.Series | None:
    share = 0.0 if is_categorical else cells.number_share(name)
    if share < 1 and not is_categorical and holds_durations(cells.table[name]):
        notes.append(f"Column {name!r} holds durations, which are read in seconds.")
        return CellReader(as_figures(cells.table[name], {}).to_frame(), ".").numbers(name)
    is_numbers = share == 1 or (share > 0.8 and cells.table[name].nunique() > _FEW_VALUES)
    column = cells.numbers(name) if is_numbers else cells.categories(name)
    if not column.count():
        notes.append(f"Left out column {name!r}, which is empty.")
        return None
    if is_numbers:
        if len(column) > 10 and (np.diff(column.to_numpy()) == 1).all():
            notes.append(f"Column {name!r} counts the rows and looks like a row id. If it is one, --drop it.")
        if _DATE_NAME.search(name) and column.dropna().between(*_SPREADSHEET_DAYS).all():
            notes.append(
                f"Column {name!r} looks like a spreadsheet's dates, and is used as numbers. If unwanted, --drop it."
            )
        if unit := cells.unit(name):
            notes.append(f"Column {name!r} is read as numbers, without their unit {unit!r}.")
        note_markers(column, name, notes)
        return column
    kinds = pd.Series(column.dropna().unique())
    if kinds.str.fullmatch(_DATE).mean() > 0.8:
        notes.append(
            f"Left out column {name!r}, which holds dates. To use them, make a column of numbers, such as the year."
        )
        return None
    is_free = len(kinds) > _FEW_VALUES and len(kinds) > 0.9 * column.count()
    if len(kinds) > MAX_CATEGORIES and not is_free and kinds.str.count(" ").mean() < 3:
        notes.append(
            f"Left out column {name!r}: it has {len(kinds):,} different values, and the limit for categories is "
            f'{MAX_CATEGORIES}. To use it, give the rarer ones one name, such as "other".'
        )
        return None
    if len(kinds) > MAX_CATEGORIES or is_free:
        notes.append(
            f"Left out column {name!r}: with {len(kinds):,} different texts it looks like a row id or free text. "
            f"To train on its sentences, add --text-column {quoted(name)}"
        )
        return None
    if twins := _typographic_twins(kinds.tolist()):
        notes.append(
            f"Column {name!r} has {listed(twins)} as different categories. If they are one, write it one way."
        )
    if is_categorical:
        return column
    if len(kinds) > _FEW_VALUES and kinds.str.count(" ").mean() >= 3:
        notes.append(
            f"Column {name!r} is read as {len(kinds)} categories. "
            f"If it holds sentences, add --text-column {quoted(name)}"
        )
    if share > 0.5 or (len(kinds) > _FEW_VALUES and kinds.str.match(r"[<>~-]?\d").mean() > 0.5):
        notes.append(
            f"Column {name!r} mixes numbers and words, so it is read as categories: {listed(kinds)}."
        )
    return column
