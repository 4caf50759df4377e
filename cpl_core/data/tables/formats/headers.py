"""Which row of a grid names the columns, and which rows around it hold no data."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from cpl_core.common.errors import UserError, listed
from cpl_core.data.ledger import without_rows
from cpl_core.data.tables.cells import MISSING_MARKS
from cpl_core.data.tables.names import column_names, plain

# The header and the dialect are looked for in this many rows.
HEAD_ROWS = 60
_MOST_EXTRA_HEADERS = 3
_NUMBER = re.compile(r"[+\-−(]?[$€£¥]?(?=[.,]?\d)[\d.,]+(e[+-]?\d+)?[$€£¥%)]?", re.IGNORECASE)
_SUMMARY = re.compile(r"(grand |sub)?totals?:?|(sum|mean|average|median|summe|gesamt):?", re.IGNORECASE)


class NoHeader(UserError):
    def __init__(self, row: object, cells: list[str]) -> None:
        super().__init__(row, cells)

    @property
    def opening(self) -> str:
        row, cells = self.args
        return f"There seems to be no header: row {row} looks like data ({listed(cells, 4)})"

    def __str__(self) -> str:
        return (
            f"{self.opening}. Add a header row, or read the file with --no-header, which names the columns 1, 2, 3, … "
            "If that row is the header, say --header."
        )


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))


def _cells(row: pd.Series) -> list[str]:
    return [plain(cell) for cell in row.fillna("")]


def _is_numeric(column: pd.Series) -> bool:
    cells = [cell for cell in column.head(HEAD_ROWS).dropna() if cell.lower() not in MISSING_MARKS]
    return bool(cells) and sum(map(is_number, cells)) >= 0.8 * len(cells)


def under_header(
    grid: pd.DataFrame, header: bool | None, notes: list[str], stray_is_error: bool
) -> pd.DataFrame:
    """The rows of data, under their columns' names. `grid` is trimmed text, with no empty row.

    `header` says whether there is one; None leaves it to be seen.
    """
    first = _first_full_row(grid, titles_only=header is False)
    grid = without_rows(grid, grid.index[grid.index < first], "stand above the table", notes)
    if header is False:
        grid = grid.dropna(axis=1, how="all")
        return grid.set_axis([str(place + 1) for place in range(grid.shape[1])], axis=1)
    names, body = _cells(grid.loc[first]), grid.iloc[1:]
    if header is None and _looks_like_data(names, body):
        raise NoHeader(first, names)
    extra = _extra_headers(body, names)
    for number in extra:
        names = [name or below for name, below in zip(names, _cells(body.loc[number]), strict=True)]
    body = without_rows(body, extra, "are further header rows, as survey tools write", notes)
    body = body.set_axis(column_names(names, notes), axis=1)
    unnamed = [place for place, name in enumerate(names) if not name]
    empty = [body.columns[place] for place in unnamed if body.iloc[:, place].isna().all()]
    trailing = (body.columns[place] for place in unnamed if not any(names[place:]))
    beyond = [name for name in trailing if name not in empty]
    if beyond:
        rows = body[beyond].dropna(how="all").index
        if stray_is_error:
            raise UserError(
                f"Row {rows[0]} has more cells than the header in row {first}. "
                "Name that column, or put quotes around cells that hold the separator."
            )
        notes.append(f"Left out the cells to the right of the last named column, in row {listed(rows)}.")
    body = body.drop(columns=empty + beyond)
    return without_rows(body, body.index[body.isna().all(axis=1)], "have nothing under the header", notes)


def _first_full_row(grid: pd.DataFrame, titles_only: bool) -> int:
    """The first that is about as full as the data."""
    filled = grid.head(HEAD_ROWS).notna().sum(axis=1).to_dict()
    usual = Counter(reversed(filled.values())).most_common(1)[0][0]
    # One cell short is a header too: pandas and R leave the index column unnamed. A row of data can lack more.
    enough = min(usual, 2 if titles_only else max(2, usual - 1))
    first, *later = (number for number, count in filled.items() if count >= enough)
    is_sparser = later and filled[first] < filled[later[0]]
    is_title = is_sparser and _cells(grid.loc[first])[0] and _all_words(_cells(grid.loc[later[0]]))
    return later[0] if is_title and not titles_only else first


def _all_words(row: list[str]) -> bool:
    return all(any(letter.isalpha() for letter in cell) for cell in row if cell)


def _pattern(cell: str) -> str:
    return re.sub(r"\d+", "9", cell)


def _looks_like_data(names: list[str], body: pd.DataFrame) -> bool:
    """Whether each cell would fit into its column."""
    if all(is_number(name) for name in names if name):
        return True
    head = body.head(20 * HEAD_ROWS)
    # Files that were joined repeat their header.
    is_filled = head.notna().to_numpy() | (np.array(names) != "")
    head = head[((head.to_numpy(object) != np.array(names, object)) & is_filled).any(axis=1)]
    for name, (_, column) in zip(names, head.items(), strict=True):
        if not name or name.lower() in MISSING_MARKS or (is_number(name) and _is_numeric(column)):
            continue
        cells = column.dropna()
        if _pattern(name) not in set(cells.map(_pattern)):
            return False
    return len(head) > 1


def _extra_headers(body: pd.DataFrame, names: list[str]) -> pd.Index:
    """The rows at the top in which no cell is like the rest of its column."""
    rest = body.iloc[_MOST_EXTRA_HEADERS : 20 * HEAD_ROWS]
    count = 0
    for _, row in body.head(_MOST_EXTRA_HEADERS if len(rest) > 2 else 0).iterrows():
        # A word among numbers is strong evidence, and a new word among a few that repeat is weak.
        evidence = 0
        for place, cell in row.dropna().items():
            column = rest[place].dropna()
            if is_number(cell) or cell in set(column) or _cells(row) == names:
                return body.index[:count]
            if cell.lower() not in MISSING_MARKS:
                is_few = 4 * column.nunique() <= len(column)
                evidence += 3 if cell.lower() == "response" else 2 if _is_numeric(column) else is_few
        if evidence < 3:
            break
        count += 1
    return body.index[:count]


def without_summaries(table: pd.DataFrame, label: str | None, notes: list[str], *texts: str) -> pd.DataFrame:
    """Without the header's repeats, as joined files have, and totals at the foot."""
    names = [name for name in table.columns if not name.startswith("Unnamed: ")][:2]
    # The label's name alone tells such a row, unless it is a number, which a grade can be too.
    telling = [label] if label and not is_number(label) else table.columns if label else names
    repeats = np.all([table[name].astype("str").str.lower() == name.lower() for name in telling], axis=0)
    table = without_rows(table, table.index[repeats], "repeat the header", notes)
    totals = []
    # Such a row opens with a word like Total, which no row above has in that column.
    for row in table.index[:0:-1]:
        name, word = next(iter(table.loc[row].dropna().items()))
        if not _SUMMARY.fullmatch(str(word)) or (table[name] == word).sum() > 1:
            break
        # "average" may be a rare grade or a whole review, but "total" is neither.
        if name not in (label, *texts) or "total" in word.lower():
            totals.append(row)
    return without_rows(table, pd.Index(totals[::-1]), "sum up the others", notes)
