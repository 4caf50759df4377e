"""A second table that is the test set. Its rows join the first's, and its inputs are read as new samples will be."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from cpl_core.common.errors import UserError, listed
from cpl_core.data.ledger import from_file
from cpl_core.data.tables.cells import CellReader
from cpl_core.data.tables.encoding import ColumnCode
from cpl_core.data.tables.files import open_source
from cpl_core.data.tables.formats.headers import without_summaries
from cpl_core.data.tables.markers import present_markers
from cpl_core.data.tables.recipe import read_like
from cpl_core.data.tables.roles import Roles
from cpl_core.data.tables.spellings import as_known
from cpl_core.data.tables.table import Table
from cpl_core.settings import DataSpec


def add_test_rows(table: Table, roles: Roles, spec: DataSpec) -> None:
    """Below the table's. `table.test` keeps them as their own file writes them, under the table's names."""
    assert spec.test
    test = open_source(spec.test, spec)
    test.name, label = Path(str(spec.test)).name, roles.graded.grades[0]
    present = {column.casefold(): column for column in test.cells.columns}
    needed = [
        *roles.graded.names,
        *filter(None, [roles.group]),
        *roles.main,
        *roles.names * roles.has_columns,
    ]
    if lacking := [column for column in needed if column.casefold() not in present]:
        raise UserError(
            f"The test file {test.name} lacks {listed(lacking)}. It needs the same columns, the grade included."
        )
    for column in roles.graded.grades:
        test.name_grades(present[column.casefold()], spec.classes)
    own = {present[column.casefold()]: column for column in table.cells if column.casefold() in present}

    def numbered(row: object) -> str:
        return f"{row} of {test.name}"

    cells = without_summaries(test.cells[list(own)].rename(columns=own), label, test.notes, *roles.texts)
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
    table.notes += from_file(test.name, test.notes)
    # Its marked cells are counted along with the table's, so these notes go nowhere.
    table.test = replace(test, label=table.label, notes=[])
    table.test.blank_markers(present_markers(spec.missing, test.cells.columns))


def read_test_inputs(table: Table, test: Table, codes: list[ColumnCode]) -> pd.DataFrame:
    """Of the test rows that are left."""
    test.cells, notes = test.cells.loc[table.cells.index[table.is_test]], list[str]()
    inputs = read_like(test.reader, codes, notes, test.value_labels)
    table.notes += from_file(test.name, notes)
    return inputs
