"""What a column's cells mean: numbers as people write them, categories, and missing values."""

import re
from typing import Self

import numpy as np
import pandas as pd

from cpl_core.data.tables.names import number_name as number_name
from cpl_core.data.tables.names import plain
from cpl_core.errors import UserError

# In a column of words these may be real values, such as the grade "none".
_MISSING_NUMBER = ["none", "-", "--", "–", "—", ".", "missing", "unknown", "nil"]
_MISSING = ["na", "n/a", "n.a.", "nan", "null", "?", "#n/a", "<na>", "#div/0!", "#value!", "#num!"]
_MISSING += ["#null!", "#ref!", "#name?", "\\n"]
MISSING_MARKS = frozenset(_MISSING + _MISSING_NUMBER)
_UNITS = "^[$€£¥]\\s?|\\s?[$€£¥%]$"
_NAMED_UNIT = r"^([+\-−]?[\d.,' ]*\d) ?([a-zµμ°][a-zµμ°²³/.]{0,11}[23]?)$"
_THIN_GROUPING = "(\\d)[ '’\u00a0\u202f](\\d{3})"
# Negative numbers as accounting formats write them: (12.5) and 12.5-
_BRACKETED = r"^\([$€£¥]?([\d.,]+)[$€£¥%]?\)$"
_MINUS_BEHIND = r"^([\d.,]+)-$"


def _number_pattern(decimal: str) -> str:
    grouping = "," if decimal == "." else r"\."
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{grouping}\d{{3}})+)"
    return rf"[+-]?(?:(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[+-]?\d+)?|inf|infinity)"


def _filled(column: pd.Series) -> pd.Series:
    text = column.dropna().str.lower()
    return text[~text.isin(MISSING_MARKS)]


def _without_unit(text: pd.Series) -> tuple[pd.Series, str]:
    """Where a column has one unit, as in "50 kg": its cells without it, and the unit."""
    has_unit = text.str.fullmatch(_NAMED_UNIT.replace("(", "(?:"))
    if not has_unit.any() or has_unit.mean() < 0.5:
        return text, ""
    units = {unit.rstrip(".") for unit in text[has_unit].str.replace(_NAMED_UNIT, r"\2", regex=True).unique()}
    # "1 year" and "2 years" have one unit, but "5 m" and "5 ms" do not.
    units = {unit.removesuffix("s") if len(unit) > 2 else unit for unit in units}
    if len(units) > 1 or (re.fullmatch(r"e\d|k|m|b", unit := units.pop()) and not has_unit.all()):
        return text, ""
    return text.str.replace(_NAMED_UNIT, r"\1", regex=True), unit


def _bare(text: pd.Series, accounting: bool) -> pd.Series:
    """Filled cells as they could be numbers, without signs of currency and spaces."""
    if text.str.contains(r"[^0-9.,e+-]|-$").any():
        text = text.str.normalize("NFKC") if text.str.contains("[０-９]").any() else text
        text = text.str.replace(_UNITS, "", regex=True).str.replace("−", "-")
        for _ in range(2):
            text = text.str.replace(_THIN_GROUPING, r"\1\2", regex=True)
        if accounting:
            text = text.str.replace(_BRACKETED, r"-\1", regex=True)
            text = text.str.replace(_MINUS_BEHIND, r"-\1", regex=True)
    return text


class CellReader:
    """Reads one table's columns. The whole table is evidence for its decimal mark.

    In the `label` column, "(2)", "2-" and "2 mm" are names of grades, and not numbers.
    """

    def __init__(
        self, table: pd.DataFrame, decimal: str | None = None, label: str | None = None, separator: str = ""
    ) -> None:
        self.table, self.decimal, self.label, self.separator = table, decimal, label, separator
        self._fits: dict[str, tuple[pd.Series, dict[str, pd.Series]]] = {}
        self._units: dict[str, str] = {}

    def of(self, table: pd.DataFrame) -> Self:
        """The same way of reading, for some of the rows."""
        return self if table is self.table else type(self)(table, self.decimal, self.label, self.separator)

    def _fit(self, name: str) -> tuple[pd.Series, dict[str, pd.Series]]:
        """A column's bare cells, and for each decimal mark which of them are numbers."""
        if name not in self._fits:
            text = _filled(self.table[name])
            if name != self.label:
                text, self._units[name] = _without_unit(text)
            text = _bare(text, accounting=name != self.label)
            self._fits[name] = text, {mark: text.str.fullmatch(_number_pattern(mark)) for mark in ".,"}
        return self._fits[name]

    def unit(self, name: str) -> str:
        """What follows the numbers of a column that has been read, such as "kg", or ""."""
        return self._units.get(name, "")

    def _marks_in(self, name: str) -> set[str]:
        """The decimal marks without which some cell of this column is no number."""
        if pd.api.types.is_numeric_dtype(self.table[name]):
            return set()
        _, fits = self._fit(name)
        return {mark for mark, other in (".,", ",.") if (fits[mark] & ~fits[other]).any()}

    def _mark_for(self, name: str) -> str:
        text, fits = self._fit(name)
        marks = {self.decimal} if self.decimal else self._marks_in(name)
        if len(marks) == 2:
            point, comma = (text[fits[a] & ~fits[b]] for a, b in (".,", ",."))
            raise UserError(
                f"Column {name!r} mixes decimal marks: {point.iloc[0]!r} in row {point.index[0]}, "
                f"{comma.iloc[0]!r} in row {comma.index[0]}. Write them one way."
            )
        if marks:
            return marks.pop()
        open_cells = text[text.str.contains("[.,]") & fits["."]]
        if open_cells.empty:
            return "."
        marks = set().union(*map(self._marks_in, self.table.columns))
        if len(marks) == 1:
            return marks.pop()
        # Semicolons go with decimal commas, and so with points between thousands. And 850 beside 1.200 is no rounding.
        is_padded = len(open_cells) < fits["."].sum() and open_cells.str.endswith("0").any()
        if not open_cells.str.contains(",").any() and self.separator != ";" and not is_padded:
            return "."
        raise UserError(
            f"{open_cells.iloc[0]!r} in column {name!r}, row {open_cells.index[0]}, could have a decimal "
            "mark or a thousands separator. Name the decimal mark: --decimal , or --decimal ."
        )

    def number_share(self, name: str) -> float:
        """The share of the filled cells that are numbers."""
        if pd.api.types.is_numeric_dtype(self.table[name]):
            return 1.0
        text, fits = self._fit(name)
        return float((fits["."] | fits[","]).mean()) if len(text) else 0.0

    def numbers(self, name: str) -> pd.Series:
        """Floats, with NaN for missing cells. Any other cell is an error."""
        column = self.table[name]
        if not pd.api.types.is_numeric_dtype(column):
            mark = self._mark_for(name)
            text, fits = self._fit(name)
            if not fits[mark].all():
                row = text.index[~fits[mark]][0]
                raise UserError(
                    f"Column {name!r} holds numbers, but row {row} has {column[row]!r}. "
                    "Correct or empty that cell, or leave the column out with --drop."
                )
            text = text.str.replace("," if mark == "." else ".", "").str.replace(",", ".")
            column = text.astype("double[pyarrow]").reindex(column.index)
        values = pd.Series(column.to_numpy(np.float64, na_value=np.nan), index=column.index)
        too_large = values.abs() > np.finfo(np.float32).max
        if too_large.any():
            raise UserError(
                f"Column {name!r} is infinite or too large in row {too_large.idxmax()}. Correct or empty that cell."
            )
        return values

    def words(self, name: str) -> pd.Series:
        """Text in the user's own letter case, with NaN for missing cells."""
        column = self.table[name]
        if pd.api.types.is_float_dtype(column):
            column = column.map(number_name, na_action="ignore")
        text = column.astype("str")
        if not text.dropna().str.isascii().all() or text.str.contains(r"\s\s|[\t\r\n]").any():
            text = text.map({value: plain(value) for value in text.dropna().unique()}).astype("str")
        return text.mask(text.str.lower().isin(_MISSING))

    def categories(self, name: str) -> pd.Series:
        return self.words(name).str.lower()
