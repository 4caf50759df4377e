"""A table, and perhaps a second one that is the test set, to samples."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cpl_core.common.errors import UserError, listed
from cpl_core.data.dataset import Inputs, Samples
from cpl_core.data.ledger import from_file, without_rows
from cpl_core.data.splits import TEST, TRAIN, read_parts
from cpl_core.data.tables.cells import CellReader
from cpl_core.data.tables.columns import has_other_words, read_inputs
from cpl_core.data.tables.encoding import fit_columns
from cpl_core.data.tables.files import Table, open_source
from cpl_core.data.tables.formats.headers import is_number
from cpl_core.data.tables.grade_columns import graded_rows, rated_rows, table_markers
from cpl_core.data.tables.image_column import read_table_images
from cpl_core.data.tables.markers import (
    blank_markers,
    present_markers,
)
from cpl_core.data.tables.ratings.entries import as_ratings
from cpl_core.data.tables.ratings.lookalikes import (
    Lookalikes,
    other_raters_note,
    unnamed_ratings,
    unnamed_rows,
)
from cpl_core.data.tables.ratings.rows import one_row_each, sample_columns, sample_order
from cpl_core.data.tables.recipe import notation_of, read_like
from cpl_core.data.tables.roles import Roles, row_ids
from cpl_core.data.tables.spellings import as_known
from cpl_core.data.tables.text_column import read_texts
from cpl_core.settings import DataSpec

_SUMMARY = re.compile(r"(grand |sub)?totals?:?|(sum|mean|average|median|summe|gesamt):?", re.IGNORECASE)
_KEEPING = "If those columns are inputs after all, add --with-columns."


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


def _one_row_each(
    table: Table, cells: CellReader, entries: pd.DataFrame, roles: Roles, test_rows: pd.Index
) -> tuple[CellReader, pd.DataFrame]:
    """Of a table with a row for each rating. It settles which column names the samples, and which describe them."""
    assert roles.rated is not None
    keys = sample_columns(cells, roles.rated.raters[0], roles.id_column, roles.main, roles.names, table.notes)
    if roles.image in table.pictures and keys == roles.main:
        raise UserError("Name the column that says which image each row rates, with --id-column.")
    roles.id_column = keys[0] if len(keys) == 1 and keys not in (roles.texts, roles.names) else None
    others = [*roles.main, *filter(None, [roles.group, roles.split, roles.weight])]
    inputs = [name for name in roles.names if name != roles.id_column and roles.has_columns]
    cells, entries, roles.names = one_row_each(cells, entries, keys, inputs, others, test_rows, table)
    return cells, entries


def _lookalikes(
    cells: CellReader,
    entries: pd.DataFrame,
    roles: Roles,
    order: Sequence[str],
    test_rows: pd.Index,
    spec: DataSpec,
) -> Lookalikes:
    """The ratings that no option names. On a plain table, --with-columns says that there are none."""
    names, main, known = roles.names, roles.main, [*filter(None, [roles.id_column, roles.group])]
    found = Lookalikes() if roles.rated else unnamed_rows(cells, names, main, known, test_rows)
    if roles.has_columns:
        rest = [name for name in names if name not in found.columns]
        more = unnamed_ratings(cells, rest, roles.labels, entries, spec.classes or order)
        found = Lookalikes(found.columns + more.columns, found.notes + more.notes, found.samples)
    elif not roles.rated:
        found.notes += other_raters_note(names, roles.labels)
    if main or not spec.with_columns:
        found.notes += [_KEEPING] * bool(found.columns and not main)
        return found
    if not found.columns and found.samples is None:
        raise UserError(
            "--with-columns adds the columns to text or images. Name those with --text-column or --image-column."
        )
    return Lookalikes()


def read_table_samples(path: Path, spec: DataSpec) -> Samples:
    table = open_source(spec.source if spec.in_memory else str(path), spec)
    roles, notes = Roles.of(table, spec), table.notes
    labels, rated, image, texts, main = roles.labels, roles.rated, roles.image, roles.texts, roles.main
    codes = max((table.name_grades(name, spec.classes) for name in labels), key=len)
    table.cells, test = without_summaries(table.cells, labels[0], notes, *texts), None
    if spec.test:
        test_path, test = Path(str(spec.test)).expanduser(), open_source(spec.test, spec)
        for name in labels:
            test.name_grades(name, spec.classes)
        needed = [*(rated.names if rated else labels), *filter(None, [roles.group]), *main]
        _add_test_rows(
            table, test, test_path.name, needed + roles.names * roles.has_columns, labels[0], texts
        )
    test_rows = test.cells.index if test else pd.Index([])
    if rated:
        cells, entries, order = rated_rows(table, rated, spec)
        if rated.is_long:
            cells, entries = _one_row_each(table, cells, entries, roles, test_rows)
    else:
        cells, grades, order = graded_rows(table, labels[0], spec)
        entries = pd.DataFrame({"grade": grades, "count": 1.0})
    found = _lookalikes(cells, entries, roles, order, test_rows, spec)
    notes += found.notes
    names = [name for name in roles.names if name not in found.columns]
    # One rating of each sample is a plain label, and keeps the file's order.
    is_sorted = rated and (len(entries) > len(cells.table) or (entries["count"] != 1).any())
    if image and is_sorted:
        cells = cells.of(cells.table.loc[sample_order(cells.words(image).to_frame(), test_rows)])

    inputs: Inputs = None
    if image:
        tests = (
            (test.cells.index, Path(spec.test_images or spec.images or test_path.parent)) if test else None
        )
        inputs, cells = read_table_images(table, cells, image, Path(spec.images or path.parent), tests)
    elif texts:
        inputs = read_texts(cells, texts, notes)
        cells = cells.of(cells.table.loc[inputs.index])
        if names and not roles.has_columns:
            notes.append(
                f"The text in {listed(texts)} is the only input, which leaves out {listed(names)}. "
                "To use the other columns too, add --with-columns."
            )
    if spec.with_columns and not names:
        raise UserError("The table has no other column for --with-columns to add. Leave that option out.")
    columns, units, notations = (
        _read_columns(table, cells, names, test, spec) if roles.has_columns else (None, {}, {})
    )
    if is_sorted and not image:
        rows = sample_order(
            inputs.to_frame() if texts else columns, test_rows, row_ids(cells, roles.id_column)
        )
        cells = cells.of(cells.table.loc[rows])
        inputs, columns = (None if own is None else own.loc[rows] for own in (inputs, columns))
    grades, ratings = as_ratings(entries, cells.table.index) if rated else (grades[cells.table.index], None)
    # Runs store and export these cells, so no other column may be among them.
    shown = roles.shown | set(() if rated and rated.is_long else labels)
    kept = cells.table.loc[:, cells.table.columns.isin([*shown, *(() if columns is None else columns)])]
    parts = read_parts(cells.words(roles.split)) if roles.split else None
    is_test = cells.table.index.isin(test_rows)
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
        ids=row_ids(cells, roles.id_column or (None if image in table.pictures else image)),
        grades=grades,
        ratings=ratings,
        has_lookalikes=not main and (bool(found.columns) or found.samples is not None),
        classes=order or None,
        codes=codes,
        groups=_read_groups(cells, roles.group) if roles.group else found.samples,
        parts=parts,
        cells=None if main else kept,
        other_cells=kept.drop(columns=main, errors="ignore") if main else None,
        notes=notes,
        found=table.found,
        weights=_read_weights(cells, roles.weight, is_test) if roles.weight else None,
        units=units,
        notations=notations,
        beside=columns if main else None,
    )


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
