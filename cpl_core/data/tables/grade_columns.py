"""The columns of a table that hold its grades, and the rows that have one."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from cpl_core.common.errors import UserError, listed
from cpl_core.data.classes import note_gaps
from cpl_core.data.ledger import without_rows
from cpl_core.data.tables.cells import CellReader
from cpl_core.data.tables.files import Table
from cpl_core.data.tables.formats.headers import NoHeader, is_number
from cpl_core.data.tables.markers import (
    blank_markers,
    is_marked,
    markers_by_column,
    name_key,
    note_markers,
)
from cpl_core.data.tables.names import find_column, plain
from cpl_core.data.tables.ratings.entries import RatingColumns, check_ratings, read_entries
from cpl_core.data.tables.ratings.lookalikes import (
    as_labels,
    named_like_raters,
)
from cpl_core.data.tables.spellings import both_ways
from cpl_core.settings import DataSpec

_LABEL_NAMES = ("label", "class", "grade", "target", "y")


def guess_label(table: pd.DataFrame) -> str | None:
    named = [name for name in table.columns if name.casefold() in _LABEL_NAMES]
    return named[0] if len(named) == 1 else None


def find_label(table: Table, spec: DataSpec) -> str:
    guess = "2" if table.is_image_list else guess_label(table.cells)
    label = find_column(table.cells, spec.labels[0]) if spec.labels else guess
    if label is None:
        raters = named_like_raters(table.cells.columns)
        raise UserError(
            f"Name the column that holds the grade with --label. There are {listed(table.cells.columns, 30)}."
            + f" For a column of each rater's grades, use {as_labels(raters)}." * bool(raters)
        )
    is_a_grade = is_number(label) and is_marked(table.cells[label], [label]).any()
    if is_a_grade and table.has_header and spec.header is None and table.separator and not _counts_up(table):
        raise NoHeader(table.cells.index[0] - 1, list(table.cells.columns))
    return label


def _counts_up(table: Table) -> bool:
    """As the names that pandas gives unnamed columns do."""
    numbers = [int(name) for name in table.cells.columns if name.isdecimal()]
    return len(numbers) > 2 and (np.diff(numbers) == 1).all().item()


def table_markers(
    table: Table, missing: Iterable[str], label: str | None
) -> tuple[dict[str | None, list[str]], list[str]]:
    """The values that mean "no answer": by column, and for the grade. A code and its label stand for each other."""
    markers = markers_by_column(missing, table.cells.columns)
    no_grade = markers.pop(None, []) + markers.pop(label, [])
    spelled = {name: both_ways(own, table.value_labels.get(name or "", {})) for name, own in markers.items()}
    return spelled, both_ways(no_grade, table.value_labels.get(label or "", {}))


def graded_rows(table: Table, label: str, spec: DataSpec) -> tuple[CellReader, pd.Series, tuple[str, ...]]:
    """The rows that have a grade, their grades, and the order that the file gives those."""
    markers, no_grade = table_markers(table, spec.missing, label)
    rows = blank_markers(table.cells, markers, table.notes, spec.decimal)
    marked = is_marked(rows[label], no_grade)
    if no_grade and not marked.any():
        table.notes.append(
            f"No row has the grade {listed(no_grade)}. For an input, write --missing COLUMN=VALUE."
        )
    rows = without_rows(rows, rows.index[marked], f"have a {label!r} that is --missing", table.notes)
    cells = table.reader(rows, spec.decimal, label)
    grades = cells.numbers(label) if cells.number_share(label) == 1 else cells.words(label)
    if grades.isna().all():
        raise UserError(f"All rows have no {label!r}. Check --label and --missing.")
    cells = cells.of(without_rows(rows, rows.index[grades.isna()], f"have no {label!r}", table.notes))
    gone = set(map(name_key, no_grade))
    order = tuple(name for name in table.orders.get(label, ()) if name_key(name) not in gone)
    if order and label in table.value_labels and not spec.classes:
        _note_codes(grades, order, table.value_labels[label], table.notes)
    return cells, grades, order


def rated_rows(
    table: Table, rated: RatingColumns, spec: DataSpec
) -> tuple[CellReader, pd.DataFrame, tuple[str, ...]]:
    """The rows that have a rating, the entries of those, and the order that the table gives its grades."""
    markers, no_grade = table_markers(table, spec.missing, None)
    cells = table.reader(blank_markers(table.cells, markers, table.notes, spec.decimal), spec.decimal, None)
    entries = read_entries(table, cells, rated, no_grade, spec.classes)
    if entries.empty:
        raise UserError(f"No row has a rating in {listed(rated.grades)}. Check those columns, and --missing.")
    order = rated.order(table, spec.classes, no_grade)
    if not rated.are_counts:
        check_ratings(entries, spec, has_order=bool(order))
        if empty := sorted(set(rated.grades) - set(entries["column"].unique())):
            table.notes.append(f"Column {listed(empty)} holds no rating.")
    unrated = cells.table.index[~cells.table.index.isin(entries.index)]
    return cells.of(without_rows(cells.table, unrated, "have no rating", table.notes)), entries, order


def _note_codes(grades: pd.Series, order: tuple[str, ...], labels: dict[str, str], notes: list[str]) -> None:
    """What would be said of the grades if the file held their codes, with no labels."""
    codes = {plain(label): code for code, label in labels.items()}
    note_markers(pd.to_numeric(grades.map(codes), errors="coerce"), None, notes)
    note_gaps([codes.get(plain(name), name) for name in order], notes)
