"""The part that each column of a table plays: label, id, group, split, image name or input."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cpl_core.data.classes import note_gaps
from cpl_core.data.dataset import Inputs, Samples
from cpl_core.data.ledger import from_file, without_rows
from cpl_core.data.splits import TEST, TRAIN, read_parts
from cpl_core.data.tables.cells import CellReader
from cpl_core.data.tables.columns import has_other_words, read_inputs
from cpl_core.data.tables.encoding import fit_columns
from cpl_core.data.tables.files import Table, open_source
from cpl_core.data.tables.headers import NoHeader, is_number
from cpl_core.data.tables.image_column import read_table_images
from cpl_core.data.tables.markers import (
    blank_markers,
    is_marked,
    markers_by_column,
    name_key,
    note_markers,
    present_markers,
)
from cpl_core.data.tables.names import find_column, plain
from cpl_core.data.tables.recipe import notation_of, read_like
from cpl_core.data.tables.spellings import as_known, both_ways
from cpl_core.data.tables.text_column import read_texts
from cpl_core.errors import UserError, listed
from cpl_core.settings import DataSpec

_ID_NAME = re.compile(r"(?i:(.*[\s_.-])?(id|uuid)|index|idx|row|no\.?|#|unnamed: 0)|.*[a-z]I[dD]")
_SUMMARY = re.compile(r"(grand |sub)?totals?:?|(sum|mean|average|median|summe|gesamt):?", re.IGNORECASE)
_LABEL_NAMES = ("label", "class", "grade", "target", "y")


def guess_label(table: pd.DataFrame) -> str | None:
    named = [name for name in table.columns if name.casefold() in _LABEL_NAMES]
    return named[0] if len(named) == 1 else None


def find_id_column(table: pd.DataFrame, besides: set[str]) -> str | None:
    """The first column that is named like an id and hardly ever repeats."""
    named = (name for name in table.columns if name not in besides and _ID_NAME.fullmatch(name))
    return next((name for name in named if table[name].nunique() > 0.9 * len(table)), None)


def row_ids(cells: CellReader, id_column: str | None) -> pd.Series:
    """The user's own ids, or else each row's number in the file."""
    numbers = pd.Series(cells.table.index.astype("str"), index=cells.table.index)
    return numbers if id_column is None else cells.words(id_column).fillna("row " + numbers)


def find_label(table: Table, spec: DataSpec) -> str:
    guess = "2" if table.is_image_list else guess_label(table.cells)
    label = find_column(table.cells, spec.label) if spec.label else guess
    if label is None:
        raise UserError(
            f"Name the column that holds the grade with --label. There are {listed(table.cells.columns, 30)}."
        )
    is_a_grade = is_number(label) and is_marked(table.cells[label], [label]).any()
    if is_a_grade and table.has_header and spec.header is None and table.separator and not _counts_up(table):
        raise NoHeader(table.cells.index[0] - 1, list(table.cells.columns))
    return label


def _counts_up(table: Table) -> bool:
    """As the names that pandas gives unnamed columns do."""
    numbers = [int(name) for name in table.cells.columns if name.isdecimal()]
    return len(numbers) > 2 and (np.diff(numbers) == 1).all().item()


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


def _add_test_rows(
    table: Table, test: Table, name: str, needed: list[str], label: str, texts: list[str]
) -> None:
    """Puts the test file's rows below the table's. `test` gets the table's names."""
    present = {column.casefold(): column for column in test.cells.columns}
    if lacking := [column for column in needed if column.casefold() not in present]:
        raise UserError(
            f"The test file {name} lacks {listed(lacking)}. It needs the same columns, the grade included."
        )
    own = {present[column.casefold()]: column for column in table.cells if column.casefold() in present}
    numbered = f"{{}} of {name}".format
    cells = without_summaries(test.cells[list(own)].rename(columns=own), label, test.notes, *texts)
    test.cells = cells.rename(index=numbered)
    test.value_labels = {own[column]: labels for column, labels in test.value_labels.items() if column in own}
    known, theirs = (CellReader(part.cells).words(label) for part in (table, test))
    labels = test.value_labels.get(label) or table.value_labels.get(label, {})
    spelled = as_known(theirs, known.dropna().unique(), labels)
    both = [table.cells, test.cells if spelled is theirs else test.cells.assign(**{label: spelled})]
    # One file may store numbers where the other has text.
    mixed = [column for column in cells if sum(part[column].dtype == "str" for part in both) == 1]
    table.cells = pd.concat([part.astype(dict.fromkeys(mixed, "str")) for part in both])
    for column, blobs in test.pictures.items():
        if (ours := own.get(column)) in table.pictures:
            table.pictures[ours] = pd.concat([table.pictures[ours], blobs.rename(index=numbered)])
    table.found += test.found
    table.notes += from_file(name, test.notes)


def table_markers(
    table: Table, missing: Iterable[str], label: str | None
) -> tuple[dict[str | None, list[str]], list[str]]:
    """The values that mean "no answer": by column, and for the grade. A code and its label stand for each other."""
    markers = markers_by_column(missing, table.cells.columns)
    no_grade = markers.pop(None, []) + markers.pop(label, [])
    spelled = {name: both_ways(own, table.value_labels.get(name or "", {})) for name, own in markers.items()}
    return spelled, both_ways(no_grade, table.value_labels.get(label or "", {}))


def _graded_rows(table: Table, label: str, spec: DataSpec) -> tuple[CellReader, pd.Series, tuple[str, ...]]:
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


def _note_codes(grades: pd.Series, order: tuple[str, ...], labels: dict[str, str], notes: list[str]) -> None:
    """What would be said of the grades if the file held their codes, with no labels."""
    codes = {plain(label): code for code, label in labels.items()}
    note_markers(pd.to_numeric(grades.map(codes), errors="coerce"), None, notes)
    note_gaps([codes.get(plain(name), name) for name in order], notes)


def _read_columns(
    table: Table, cells: CellReader, names: list[str], test: Table | None, spec: DataSpec
) -> tuple[pd.DataFrame, dict[str, str], dict[str, dict[str, Any]]]:
    """The inputs, their units and their notations. A test file's rows are read as new samples will be."""
    is_test = cells.table.index.isin(test.cells.index if test else ())
    own, categorical = cells.of(cells.table[~is_test]) if test else cells, set(table.categorical)
    if test:
        numeric = (name for name in names if own.number_share(name) == 1)
        labels = table.value_labels | test.value_labels
        categorical |= {name for name in numeric if has_other_words(cells, name, labels)}
    inputs = read_inputs(own, names, table.notes, categorical)
    units = {name: own.unit(name) for name in inputs if own.unit(name)}
    notations = {name: notation_of(own, name, table.value_labels) for name in inputs}
    if test and is_test.any():
        notes: list[str] = []
        markers, _ = table_markers(test, present_markers(spec.missing, test.cells.columns), cells.label)
        rows = blank_markers(test.cells.loc[cells.table.index[is_test]], markers, [], spec.decimal)
        recipe = fit_columns(inputs, units, 0, notations)
        tested = read_like(test.reader(rows, spec.decimal, cells.label), recipe, notes, test.value_labels)
        table.notes += from_file(Path(str(spec.test)).name, notes)
        inputs = pd.concat([inputs, tested.astype(inputs.dtypes)])
    return inputs, units, notations


def read_table_samples(path: Path, spec: DataSpec) -> Samples:
    table = open_source(spec.source if spec.in_memory else str(path), spec)
    label, notes = find_label(table, spec), table.notes
    codes = table.name_grades(label, spec.classes)
    asked = (spec.group, spec.split_column, spec.image_column, spec.id_column, spec.weight_column)
    group, split, image, id_column, weight = (name and find_column(table.cells, name) for name in asked)
    dropped = {find_column(table.cells, name) for name in spec.drop}
    shown = {find_column(table.cells, name) for name in spec.show_columns}
    texts = list(dict.fromkeys(find_column(table.cells, name) for name in spec.text_columns))
    if texts and (image or label in texts):
        raise UserError("--text-column must be another column than the grade, and excludes --image-column.")
    image = None if texts else image or _own_image_column(table, dropped, spec.with_columns)
    if spec.images and not image:
        raise UserError(
            f"Name the column of image names with --image-column. There are {listed(table.cells.columns)}."
        )
    main = [image] if image else texts
    if spec.with_columns and not main:
        raise UserError(
            "--with-columns adds the columns to text or images. Name those with --text-column or --image-column."
        )
    if not id_column and (not image or spec.with_columns):
        id_column = find_id_column(table.cells, {label, *main})
        id_column = None if id_column in dropped else id_column
        if id_column and id_column not in {group, split, weight}:
            notes.append(
                f"Column {id_column!r} looks like a row id, so it names the samples and is no input."
            )
    taken = {label, group, split, id_column, weight, *main} | dropped | shown
    names, has_columns = [name for name in table.cells if name not in taken], spec.with_columns or not main
    table.cells, test = without_summaries(table.cells, label, notes, *texts), None
    if spec.test:
        test_path, test = Path(str(spec.test)).expanduser(), open_source(spec.test, spec)
        test.name_grades(label, spec.classes)
        needed = [label, *filter(None, [group]), *main, *(names if has_columns else ())]
        _add_test_rows(table, test, test_path.name, needed, label, texts)
    cells, grades, order = _graded_rows(table, label, spec)

    inputs: Inputs = None
    if image:
        tests = (
            (test.cells.index, Path(spec.test_images or spec.images or test_path.parent)) if test else None
        )
        inputs, cells = read_table_images(table, cells, image, Path(spec.images or path.parent), tests)
    elif texts:
        inputs = read_texts(cells, texts, notes)
        cells = cells.of(cells.table.loc[inputs.index])
        if names and not has_columns:
            notes.append(
                f"The text in {listed(texts)} is the only input, which leaves out {listed(names)}. "
                "To use the other columns too, add --with-columns."
            )
    if spec.with_columns and not names:
        raise UserError("The table has no other column for --with-columns to add. Leave that option out.")
    columns, units, notations = (
        _read_columns(table, cells, names, test, spec) if has_columns else (None, {}, {})
    )
    # Runs store and export these cells, so no other column may be among them.
    kept = cells.table.loc[
        :, cells.table.columns.isin([label, *shown, *(() if columns is None else columns)])
    ]
    parts = read_parts(cells.words(split)) if split else None
    is_test = cells.table.index.isin(test.cells.index if test else ())
    if test:
        parts = np.where(is_test, TEST, TRAIN)
        if TEST not in parts:
            raise UserError(f"No row of the test file {test_path.name} can be used. {' '.join(notes)}")
    return Samples(
        name=table.name
        if spec.in_memory
        or table.name.lower() not in ("dataset", "data", "labels")
        # A folder inside a hidden one, such as an upload's, has no name that the user gave it.
        or path.resolve().parent.parent.name.startswith(".")
        or path.resolve().parent == Path.home()
        else path.resolve().parent.name,
        inputs=inputs if main else columns,
        ids=row_ids(cells, id_column or (None if image in table.pictures else image)),
        grades=grades[cells.table.index],
        classes=order or None,
        codes=codes,
        groups=_read_groups(cells, group) if group else None,
        parts=parts,
        cells=None if main else kept,
        other_cells=kept.drop(columns=main, errors="ignore") if main else None,
        notes=notes,
        found=table.found,
        weights=_read_weights(cells, weight, is_test) if weight else None,
        units=units,
        notations=notations,
        beside=columns if main else None,
    )


def _own_image_column(table: Table, dropped: set[str], with_columns: bool) -> str | None:
    """That of a list of images, or the one that holds the images themselves."""
    pictures = [name for name in table.pictures if name not in dropped]
    if len(pictures) > 1:
        raise UserError(f"The columns {listed(pictures)} all hold images. Choose one with --image-column.")
    if pictures and table.cells.shape[1] > 2 and not with_columns:
        table.notes.append(
            f"The images in {pictures[0]!r} are the only input. To use the other columns too, add --with-columns."
        )
    return pictures[0] if pictures else "1" if table.is_image_list else None


def _read_groups(cells: CellReader, name: str) -> np.ndarray:
    groups = cells.categories(name)
    if groups.isna().any():
        raise UserError(f"Row {groups.isna().idxmax()} has no {name!r}. --group needs a value in every row.")
    return pd.factorize(groups)[0]


def _read_weights(cells: CellReader, name: str, is_test: np.ndarray) -> np.ndarray:
    # The test set is in no loss.
    weights = cells.numbers(name).mask(is_test, 1.0)
    if not (usable := weights >= 0).all():
        raise UserError(
            f"Row {usable.idxmin()} has no weight of 0 or more in {name!r}. --weight-column needs one in every row."
        )
    return weights.to_numpy()
