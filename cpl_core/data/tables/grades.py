"""A table's grades, be they labels or ratings. The rows that have none leave it."""

import pandas as pd

from cpl_core.common.errors import UserError, listed
from cpl_core.data.classes import note_gaps
from cpl_core.data.tables.markers import is_marked, note_markers
from cpl_core.data.tables.names import name_key, plain
from cpl_core.data.tables.ratings.entries import check_ratings, counted_classes, read_entries
from cpl_core.data.tables.roles import GradeColumns
from cpl_core.data.tables.table import Table
from cpl_core.settings import DataSpec


def read_grades(table: Table, graded: GradeColumns, spec: DataSpec) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """As entries, of which a label is one, and the order that the table gives them."""
    no_grade = table.blank_markers(spec.missing)
    name = max(graded.grades, key=lambda name: len(table.orders.get(name, ())))
    gone = set(map(name_key, table.spellings(name, no_grade)))
    order = tuple(grade for grade in table.orders.get(name, ()) if name_key(grade) not in gone)
    if graded.label:
        grades = _read_labels(table, name, no_grade)
        if order and name in table.value_labels and not spec.classes:
            _note_codes(grades, order, table.value_labels[name], table.notes)
        return pd.DataFrame({"grade": grades, "count": 1.0}), order
    entries = read_entries(table, graded, no_grade, spec.classes)
    if entries.empty:
        raise UserError(
            f"No row has a rating in {listed(graded.grades)}. Check those columns, and --missing."
        )
    if graded.are_counts:
        order = counted_classes(graded.grades, spec.classes)
    else:
        check_ratings(entries, spec, has_order=bool(order))
        if empty := sorted(set(graded.grades) - set(entries["column"].unique())):
            table.notes.append(f"Column {listed(empty)} holds no rating.")
    table.drop(~table.cells.index.isin(entries.index), "have no rating")
    return entries, order


def _read_labels(table: Table, label: str, no_grade: list[str]) -> pd.Series:
    marked = is_marked(table.cells[label], no_grade)
    if no_grade and not marked.any():
        table.notes.append(
            f"No row has the grade {listed(no_grade)}. For an input, write --missing COLUMN=VALUE."
        )
    table.drop(marked, f"have a {label!r} that is --missing")
    cells = table.reader
    grades = cells.numbers(label) if cells.number_share(label) == 1 else cells.words(label)
    if grades.isna().all():
        raise UserError(f"All rows have no {label!r}. Check --label and --missing.")
    table.drop(grades.isna(), f"have no {label!r}")
    return grades


def _note_codes(grades: pd.Series, order: tuple[str, ...], labels: dict[str, str], notes: list[str]) -> None:
    """What would be said of the grades if the file held their codes, with no labels."""
    codes = {plain(label): code for code, label in labels.items()}
    note_markers(pd.to_numeric(grades.map(codes), errors="coerce"), None, notes)
    note_gaps([codes.get(plain(name), name) for name in order], notes)
