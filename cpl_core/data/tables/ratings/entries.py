"""Several ratings of a sample, as tables hold them: a column for each rater, a row for each rating, or counts.

All three are read into entries: a frame of `grade`, `count` and `rater`, whose index is the sample's row in the table.
"""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from cpl_core.common.errors import UserError, quoted
from cpl_core.data.ratings import Ratings
from cpl_core.data.tables.cells import MISSING_MARKS, CellReader
from cpl_core.data.tables.markers import is_marked
from cpl_core.data.tables.names import distinct_names, name_key, number_name, places_among, plain
from cpl_core.data.tables.roles import GradeColumns
from cpl_core.data.tables.table import Table
from cpl_core.settings import DataSpec

# Among fewer ratings, an odd one may well be right.
_FEWEST_TO_JUDGE = 20
# Of shares that were rounded.
_SUM_TOLERANCE = 0.025


def counted_classes(columns: list[str], classes: Sequence[str] | None) -> tuple[str, ...]:
    """The grade that each column counts: its own name, unless `classes` give the columns others."""
    if not classes or set(map(name_key, classes)) >= set(map(name_key, columns)):
        return tuple(columns)
    if len(classes) != len(columns):
        raise UserError(f"--counts names {len(columns)} columns, but there are {len(classes)} classes.")
    return tuple(classes)


def natural_key(name: str) -> str:
    """Sorts r2 before r10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(30), name.casefold())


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
        odd = list(grades[places_among(grades, spec.classes) < 0].unique())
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
    table: Table, graded: GradeColumns, no_grade: Sequence[str], classes: Sequence[str] | None
) -> pd.DataFrame:
    """With the `column` of each. `no_grade` are the values that stand for a gap."""
    cells, blocks = table.reader, []
    if graded.are_counts:
        counts = table.cells[graded.grades].apply(lambda column: column.mask(is_marked(column, no_grade)))
        return _counted(cells.of(counts), graded.grades, counted_classes(graded.grades, classes))
    for place, name in enumerate(graded.grades):
        grades = cells.words(name)
        raters = cells.words(graded.raters[place]) if graded.raters else name
        block = pd.DataFrame({"grade": grades, "count": 1.0, "rater": raters, "column": name})
        blocks.append(block[grades.notna() & ~is_marked(grades, table.spellings(name, no_grade))])
    entries = pd.concat(blocks)
    written = CellReader(entries[["grade"]].reset_index(drop=True), table.decimal, "grade", table.separator)
    if written.number_share("grade") == 1:
        entries = entries.assign(grade=written.numbers("grade").array).dropna(subset="grade")
    # Among words, only a dash is surely a gap: "none" may be a grade.
    entries = entries[~entries["grade"].isin(["-", "--", "–", "—", "."])]
    if len(unsigned := entries[entries["rater"].isna()]):
        rater = graded.raters[graded.grades.index(unsigned["column"].iloc[0])]
        raise UserError(
            f"Row {unsigned.index[0]} has a rating but no {rater!r}. Each rating needs its rater."
        )
    return entries


def as_ratings(entries: pd.DataFrame, rows: pd.Index) -> tuple[pd.Series, Ratings]:
    """Of the samples in these rows: each rating as it was written, and ratings whose `grades` are places among those.

    A sample with no rating gets one that is NaN.
    """
    entries = entries[entries.index.isin(rows)]
    if len(unrated := rows[~rows.isin(entries.index)]):
        entries = pd.concat([entries, pd.DataFrame({"count": 1.0}, unrated)])
    names = sorted(distinct_names(entries["rater"]), key=natural_key)
    samples, raters = rows.get_indexer(entries.index), places_among(entries["rater"], names)
    counts = entries["count"].to_numpy()
    return entries["grade"], Ratings.gathered(samples, np.arange(len(entries)), counts, raters, names)
