"""What a column's cells mean: numbers as people write them, categories, and missing values."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from cpl_core.common.errors import UserError
from cpl_core.data.tables.names import number_name, plain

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

_BLOCK_CELLS = 2**20
_PLAIN = r"-?[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?"
# A plain number that could also have a point between its thousands.
_PLAIN_BUT_OPEN = r"-?[1-9][0-9]{0,2}\.[0-9]{3}(?:[eE].*)?"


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


def _plain_numbers(columns: list[pd.Series]) -> dict[str, tuple[np.ndarray, bool]]:
    # Through Arrow, since pd.concat is slow on thousands of columns.
    chunks = [chunk for column in columns for chunk in column.array.__arrow_array__().chunks]
    cells = pd.Series(pa.chunked_array(chunks, pa.large_string()).combine_chunks(), dtype="str")
    is_plain, has_point, is_open, is_empty = (
        mask.to_numpy(bool).reshape(len(columns), -1)
        for mask in (
            cells.str.fullmatch(_PLAIN),
            cells.str.contains(".", regex=False),
            cells.str.fullmatch(_PLAIN_BUT_OPEN),
            cells.isna(),
        )
    )
    needs_point = (has_point & ~is_open).any(axis=1)
    is_clear = (is_plain | is_empty).all(axis=1) & is_plain.any(axis=1)
    is_clear &= needs_point | ~has_point.any(axis=1)
    clear = cells[is_clear.repeat(is_plain.shape[1])].astype("double[pyarrow]")
    numbers = clear.to_numpy(np.float64, na_value=np.nan).reshape(-1, is_plain.shape[1])
    found = zip(np.flatnonzero(is_clear), numbers, strict=True)
    return {str(columns[place].name): (values, bool(needs_point[place])) for place, values in found}


@dataclass(eq=False)
class CellReader:
    """Reads one table's columns. The whole table is evidence for its decimal mark.

    In the `label` column, "(2)", "2-" and "2 mm" are names of grades, and not numbers.
    `percent` is the number that "100%" stands for.
    """

    table: pd.DataFrame
    decimal: str | None = None
    label: str | None = None
    separator: str = ""
    percent: float = 100

    def __post_init__(self) -> None:
        self._marks: dict[str, str] = {}
        self._fits: dict[str, tuple[pd.Series, dict[str, pd.Series]]] = {}
        self._units: dict[str, str] = {}

    def of(self, table: pd.DataFrame) -> Self:
        """The same way of reading, for some of the rows."""
        return self if table is self.table else replace(self, table=table)

    @cached_property
    def _plain(self) -> dict[str, tuple[np.ndarray, bool]]:
        """The columns of text that hold only numbers as programs write them: their values, and whether a point tells.

        Many are read in one pass, since a dozen for each column are slow on thousands.
        """
        columns = [column for _, column in self.table.items() if column.dtype == "str"]
        if self.decimal == "," or self.table.empty:
            return {}
        size = max(1, _BLOCK_CELLS // len(self.table))
        blocks = (_plain_numbers(columns[start : start + size]) for start in range(0, len(columns), size))
        return {name: found for block in blocks for name, found in block.items()}

    def holds_numbers(self, name: str) -> bool:
        """Whether the file stores them as such, or writes them plainly."""
        return name in self._plain or pd.api.types.is_numeric_dtype(self.table[name])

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
        if self.holds_numbers(name):
            return {"."} if name in self._plain and self._plain[name][1] else set()
        _, fits = self._fit(name)
        return {mark for mark, other in (".,", ",.") if (fits[mark] & ~fits[other]).any()}

    @cached_property
    def _table_marks(self) -> set[str]:
        return set[str]().union(*map(self._marks_in, self.table.columns))

    def mark(self, name: str) -> str | None:
        """The decimal mark of a column that has been read, unless it went without saying."""
        return self.decimal or self._marks.get(name)

    def has_percent(self, name: str) -> bool:
        return not self.holds_numbers(name) and bool(self.table[name].str.contains("%", regex=False).any())

    def _mark_for(self, name: str, usual: str | None) -> str:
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
        if len(self._table_marks) == 1:
            return min(self._table_marks)
        if usual:
            return usual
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
        if self.holds_numbers(name):
            return 1.0
        text, fits = self._fit(name)
        return float((fits["."] | fits[","]).mean()) if len(text) else 0.0

    def numbers(self, name: str, usual_mark: str | None = None) -> pd.Series:
        """Floats, with NaN for missing cells. Any other cell is an error. `usual_mark` holds where no cell tells."""
        values = self._plain[name][0] if name in self._plain else self._written_numbers(name, usual_mark)
        if (too_large := np.abs(values) > np.finfo(np.float32).max).any():
            raise UserError(
                f"Column {name!r} is infinite or too large in row {self.table.index[too_large.argmax()]}. Correct "
                "or empty that cell."
            )
        return pd.Series(values, self.table.index, copy=name not in self._plain)

    def _written_numbers(self, name: str, usual_mark: str | None) -> np.ndarray:
        column, shares = self.table[name], None
        if not pd.api.types.is_numeric_dtype(column):
            mark = self._mark_for(name, usual_mark)
            text, fits = self._fit(name)
            if not fits[mark].all():
                row = text.index[~fits[mark]][0]
                raise UserError(
                    f"Column {name!r} holds numbers, but row {row} has {column[row]!r}. "
                    "Correct or empty that cell, or leave the column out with --drop."
                )
            if mark == "," or text.str.contains(",", regex=False).any():
                self._marks[name] = mark
            shares = column.str.contains("%", regex=False).to_numpy(bool)
            text = text.str.replace("," if mark == "." else ".", "").str.replace(",", ".")
            column = text.astype("double[pyarrow]").reindex(column.index)
        values = column.to_numpy(np.float64, na_value=np.nan)
        return values if shares is None else np.where(shares, values / (100 / self.percent), values)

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
