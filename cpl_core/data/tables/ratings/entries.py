"""Several ratings of a sample, as tables hold them: a column for each rater, a row for each rating, or counts.

All three are read into entries: a frame of `grade`, `count` and `rater`, whose index is the sample's row in the table.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cpl_core.common.errors import UserError, listed, quoted
from cpl_core.data.ratings import Ratings
from cpl_core.data.tables.cells import MISSING_MARKS, CellReader
from cpl_core.data.tables.files import Table
from cpl_core.data.tables.markers import is_marked, name_key
from cpl_core.data.tables.names import find_column, number_name, plain
from cpl_core.data.tables.spellings import both_ways
from cpl_core.settings import DataSpec

# Among fewer ratings, an odd one may well be right.
_FEWEST_TO_JUDGE = 20
# Of shares that were rounded.
_SUM_TOLERANCE = 0.025


@dataclass(frozen=True)
class RatingColumns:
    """`grades` hold ratings, or counts. `raters`, if any, say who gave the ratings in each of them."""

    grades: list[str]
    raters: list[str]
    are_counts: bool

    @classmethod
    def of(cls, cells: pd.DataFrame, spec: DataSpec, usual_label: str | None) -> "RatingColumns | None":
        """None where each row has one label."""
        labels, raters, counts = (
            [find_column(cells, name) for name in names] for names in (spec.labels, spec.raters, spec.counts)
        )
        labels = list(dict.fromkeys(labels))
        if not (raters or counts or len(labels) > 1):
            return None
        if not (grades := counts or labels or list(filter(None, [usual_label]))):
            raise UserError(
                f"Name the column of the ratings with --label. There are {listed(cells.columns, 30)}."
            )
        if len({*grades, *raters}) < len(grades) + len(raters):
            raise UserError("A column is named twice among --label, --rater and --counts. Name each once.")
        return cls(grades, raters, bool(counts))

    @property
    def names(self) -> list[str]:
        return [*self.grades, *self.raters]

    @property
    def is_long(self) -> bool:
        """Whether a sample has a row for each rating."""
        return len(self.raters) == 1

    def order(
        self, table: Table, classes: Sequence[str] | None, no_grade: Sequence[str] = ()
    ) -> tuple[str, ...]:
        """Of the grades, where the table gives one. `classes` may name the columns of counts."""
        if not self.are_counts:
            name = max(self.grades, key=lambda name: len(table.orders.get(name, ())))
            gone = set(map(name_key, both_ways(list(no_grade), table.value_labels.get(name, {}))))
            return tuple(grade for grade in table.orders.get(name, ()) if name_key(grade) not in gone)
        if not classes or set(map(name_key, classes)) >= set(map(name_key, self.grades)):
            return tuple(self.grades)
        if len(classes) != len(self.grades):
            raise UserError(
                f"--counts names {len(self.grades)} columns, but there are {len(classes)} classes."
            )
        return tuple(classes)


def natural_key(name: str) -> str:
    """Sorts r2 before r10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(30), name.casefold())


def _as_entries(
    cells: CellReader, columns: RatingColumns, no_grade: Sequence[str], table: Table
) -> pd.DataFrame:
    """With their grades as text, and the `column` of each."""
    blocks = []
    for place, name in enumerate(columns.grades):
        grades = cells.words(name)
        grades = grades.mask(is_marked(grades, both_ways(list(no_grade), table.value_labels.get(name, {}))))
        raters = cells.words(columns.raters[place]) if columns.raters else name
        blocks.append(
            pd.DataFrame({"grade": grades, "count": 1.0, "rater": raters, "column": name})[grades.notna()]
        )
    return pd.concat(blocks)


def _as_numbers(entries: pd.DataFrame, cells: CellReader) -> pd.Series | None:
    """None unless all are numbers, or marks for a gap."""
    reader = CellReader(entries[["grade"]].reset_index(drop=True), cells.decimal, "grade", cells.separator)
    return reader.numbers("grade").set_axis(entries.index) if reader.number_share("grade") == 1 else None


def _odd_values(grades: pd.Series) -> list[object]:
    """Those that are surely slips: a word among numbers, a lone fraction among whole numbers, or a lone outlier."""
    counts = grades.value_counts()
    if grades.dtype.kind != "f":
        is_word = pd.to_numeric(counts.index.str.replace(",", "."), errors="coerce").isna()
        is_word &= ~counts.index.str.lower().isin(MISSING_MARKS)
        # Grades such as 2+ and 2a stand among plain numbers.
        is_word &= (counts == 1) | ~counts.index.str.contains(r"\d")
        return list(counts.index[is_word]) if counts[is_word].sum() < 0.2 * len(grades) else []
    lone, usual = counts.index[counts == 1], counts.index[counts > 1]
    if len(grades) < _FEWEST_TO_JUDGE or len(usual) < 2 or len(lone) > 0.05 * len(grades):
        return []
    is_far = np.maximum(usual.min() - lone, lone - usual.max()) > max(2, usual.max() - usual.min())
    return list(lone[is_far | ((lone % 1 != 0) & (usual % 1 == 0).all())])


def check_ratings(entries: pd.DataFrame, spec: DataSpec, has_order: bool) -> None:
    """Names the first rating that is no grade."""
    grades, advice = entries["grade"], " If it is a grade, list all grades with --classes."
    if spec.bins is not None:
        odd = [] if grades.dtype.kind == "f" else _odd_values(grades)
        reason, advice = "is no number", ""
    elif spec.classes:
        known = set(map(name_key, spec.classes))
        odd = [grade for grade in grades.unique() if name_key(str(grade)) not in known]
        reason, advice = "is none of --classes", ""
    else:
        odd, reason = [] if has_order else _odd_values(grades), "is unlike the other ratings"
    if odd:
        first = entries[grades.isin(odd)].iloc[0]
        text = number_name(first["grade"]) if grades.dtype.kind == "f" else first["grade"]
        raise UserError(
            f"The rating {text!r} in column {first['column']!r}, row {first.name}, {reason}. Correct or empty that "
            f'cell. If it means "no rating", add --missing {quoted(text)}.{advice}'
        )


def _counted(cells: CellReader, names: list[str], order: Sequence[str]) -> pd.DataFrame:
    counts = np.empty((len(cells.table), len(names)))
    for place, name in enumerate(names):
        words = cells.words(name).str.lower()
        # As pandas and spreadsheets write one-hot columns.
        flags = words.map({"true": 1.0, "false": 0.0})
        column = flags if flags.count() == words.count() else cells.numbers(name, ".")
        counts[:, place] = column.fillna(0)
    sums = counts.sum(axis=1, keepdims=True)
    are_shares = (counts % 1 != 0).any() and any(
        (abs(sums / whole - 1) < _SUM_TOLERANCE).mean() > 0.5 for whole in (1, 100)
    )
    is_whole = np.minimum(abs(sums - 1), abs(sums / 100 - 1)) < _SUM_TOLERANCE
    is_bad = (counts < 0) | ((counts > 0) & ~is_whole if are_shares else counts % 1 != 0)
    if is_bad.any():
        row, place = np.argwhere(is_bad)[0]
        raise UserError(
            f"Row {cells.table.index[row]} has {counts[row, place]:g} in column {names[place]!r}. --counts needs whole "
            "numbers of 0 or more, or else shares that add up to 1 or to 100 in every row."
        )
    rows, places = np.nonzero(counts)
    given = counts[rows, places] / (sums[rows, 0] if are_shares else 1)
    grades = pd.array([plain(name) for name in order], "str").take(places)
    named = {"grade": grades, "count": given, "rater": None, "column": np.array(names)[places]}
    return pd.DataFrame(named, cells.table.index[rows])


def read_entries(
    table: Table,
    cells: CellReader,
    columns: RatingColumns,
    no_grade: Sequence[str],
    classes: Sequence[str] | None,
) -> pd.DataFrame:
    """`no_grade` are the values that stand for a gap."""
    if columns.are_counts:
        counts = cells.table[columns.grades].apply(lambda column: column.mask(is_marked(column, no_grade)))
        return _counted(cells.of(counts), columns.grades, columns.order(table, classes))
    entries = _as_entries(cells, columns, no_grade, table)
    if len(entries) and (numbers := _as_numbers(entries, cells)) is not None:
        entries = entries.assign(grade=numbers.array)[numbers.notna().to_numpy()]
    # Among words, only a dash is surely a gap: "none" may be a grade.
    entries = entries[~entries["grade"].isin(["-", "--", "–", "—", "."])]
    if (lacks := entries["rater"].isna()).any():
        rater = columns.raters[columns.grades.index(entries["column"][lacks].iloc[0])]
        raise UserError(
            f"Row {entries.index[lacks][0]} has a rating but no {rater!r}. Each rating needs its rater."
        )
    return entries


def as_ratings(entries: pd.DataFrame, rows: pd.Index) -> tuple[pd.Series, Ratings]:
    """Of the samples in these rows: each rating as it was written, and ratings whose `grades` are places among those.

    A sample with no rating gets one that is NaN.
    """
    entries = entries[entries.index.isin(rows)]
    if len(unrated := rows[~rows.isin(entries.index)]):
        entries = pd.concat([entries, pd.DataFrame({"count": 1.0}, unrated)])
    samples = rows.get_indexer(entries.index)
    spellings: dict[str, str] = {}
    for name in entries["rater"].value_counts().index:
        spellings.setdefault(name_key(name), name)
    names = sorted(spellings.values(), key=natural_key)
    places = {name_key(name): place for place, name in enumerate(names)}
    codes, written = pd.factorize(entries["rater"])
    raters = np.array([*(places[name_key(name)] for name in written), -1])[codes]
    return entries["grade"], Ratings.gathered(
        samples, np.arange(len(entries)), entries["count"].to_numpy(), raters, names
    )
