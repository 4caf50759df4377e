"""A table to samples: its steps, in their order."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cpl_core.common.errors import UserError, listed
from cpl_core.data.samples import Inputs, Samples
from cpl_core.data.splits import TEST, TRAIN, read_parts
from cpl_core.data.tables.columns import has_other_words, read_inputs
from cpl_core.data.tables.encoding import fit_columns
from cpl_core.data.tables.files import open_source
from cpl_core.data.tables.formats.headers import without_summaries
from cpl_core.data.tables.grades import read_grades
from cpl_core.data.tables.image_column import read_table_images
from cpl_core.data.tables.ratings.entries import as_ratings
from cpl_core.data.tables.ratings.lookalikes import find_lookalikes
from cpl_core.data.tables.ratings.rows import one_row_each, sort_samples
from cpl_core.data.tables.recipe import notation_of
from cpl_core.data.tables.roles import Roles, row_ids
from cpl_core.data.tables.second_file import add_test_rows, read_test_inputs
from cpl_core.data.tables.table import Table
from cpl_core.data.tables.text_column import read_texts
from cpl_core.settings import DataSpec


def read_table_samples(spec: DataSpec) -> Samples:
    table = open_source(spec.source, spec)
    roles = Roles.of(table, spec)
    graded, table.label = roles.graded, roles.graded.label
    codes = max((table.name_grades(name, spec.classes) for name in graded.grades), key=len)
    table.cells = without_summaries(table.cells, graded.grades[0], table.notes, *roles.texts)
    if spec.test:
        add_test_rows(table, roles, spec)
    entries, order = read_grades(table, graded, spec)
    if graded.is_long:
        entries = one_row_each(table, entries, roles)
    lookalikes = find_lookalikes(table, entries, roles, spec.classes or order, spec.with_columns)
    table.notes += lookalikes.notes
    roles.names = [name for name in roles.names if name not in lookalikes.columns]

    # One rating of each sample is a plain label, and keeps the file's order.
    is_sorted = not graded.label and (len(entries) > len(table.cells) or (entries["count"] != 1).any())
    if is_sorted and roles.image:
        sort_samples(table, table.reader.words(roles.image).to_frame())
    main = _read_main(table, roles, spec)
    if table.test and not table.is_test.any():
        raise UserError(f"No row of the test file {table.test.name} can be used. {' '.join(table.notes)}")
    columns, notations = _read_columns(table, roles.names, spec) if roles.has_columns else (None, {})
    if is_sorted and not roles.image:
        sort_samples(table, main.to_frame() if roles.texts else columns, row_ids(table, roles.id_column))
        main, columns = (None if own is None else own.loc[table.cells.index] for own in (main, columns))

    rows = table.cells.index
    grades, ratings = (entries["grade"][rows], None) if graded.label else as_ratings(entries, rows)
    # Runs store and export these cells, so no other column may be among them.
    shown = {*roles.shown, *notations, *(() if graded.is_long else graded.grades)} - {*roles.main}
    parts = read_parts(table.reader.words(roles.split)) if roles.split else None
    return Samples(
        name=_data_name(table, spec),
        inputs=columns if main is None else main,
        beside=None if main is None else columns,
        ids=row_ids(table, roles.id_column or roles.image),
        grades=grades,
        ratings=ratings,
        classes=order or None,
        codes=codes,
        groups=_read_groups(table, roles.group) if roles.group else lookalikes.samples,
        parts=np.where(table.is_test, TEST, TRAIN) if table.test else parts,
        weights=_read_weights(table, roles.weight) if roles.weight else None,
        cells=table.cells.loc[:, table.cells.columns.isin(shown)],
        notes=table.notes,
        found=table.found,
        notations=notations,
        has_lookalikes=main is None and bool(lookalikes),
    )


def _read_main(table: Table, roles: Roles, spec: DataSpec) -> Inputs:
    """The images or the texts. None for a plain table."""
    if roles.image:
        folder = spec.images or Path(str(spec.source)).parent
        test_folder = spec.test_images or spec.images or Path(str(spec.test)).parent
        return read_table_images(table, roles.image, Path(folder), Path(test_folder))
    texts = read_texts(table, roles.texts) if roles.texts else None
    if roles.names and not roles.has_columns:
        table.notes.append(
            f"The text in {listed(roles.texts)} is the only input, which leaves out {listed(roles.names)}. "
            "To use the other columns too, add --with-columns."
        )
    return texts


def _read_columns(table: Table, names: list[str], spec: DataSpec) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The inputs, and how each was written."""
    if spec.with_columns and not names:
        raise UserError("The table has no other column for --with-columns to add. Leave that option out.")
    own, categorical = table.reader, set(table.categorical)
    if table.test:
        own, labels = own.of(table.cells[~table.is_test]), table.value_labels | table.test.value_labels
        numeric = (name for name in names if own.number_share(name) == 1)
        categorical |= {name for name in numeric if has_other_words(table.reader, name, labels)}
    inputs = read_inputs(own, names, table.notes, categorical)
    notations = {name: notation_of(own, name, table.value_labels) for name in inputs}
    if table.test:
        tested = read_test_inputs(table, table.test, fit_columns(inputs, notations))
        inputs = pd.concat([inputs, tested.astype(inputs.dtypes)])
    return inputs, notations


def _data_name(table: Table, spec: DataSpec) -> str:
    """A file whose name says nothing goes by its folder's."""
    if spec.in_memory or table.name.lower() not in ("dataset", "data", "labels"):
        return table.name
    folder = Path(str(spec.source)).expanduser().resolve().parent
    # A folder inside a hidden one, such as an upload's, has no name that the user gave it.
    return table.name if folder.parent.name.startswith(".") or folder == Path.home() else folder.name


def _read_groups(table: Table, name: str) -> np.ndarray:
    groups = table.reader.categories(name)
    if groups.isna().any():
        raise UserError(f"Row {groups.isna().idxmax()} has no {name!r}. --group needs a value in every row.")
    return pd.factorize(groups)[0]


def _read_weights(table: Table, name: str) -> np.ndarray:
    # The test set is in no loss.
    weights = table.reader.numbers(name).mask(table.is_test, 1.0)
    if not (usable := weights >= 0).all():
        raise UserError(
            f"Row {usable.idxmin()} has no weight of 0 or more in {name!r}. --weight-column needs one in every row."
        )
    return weights.to_numpy()
