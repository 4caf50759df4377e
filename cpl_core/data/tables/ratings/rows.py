"""A table of ratings to one row for each sample, in an order that the table's shape does not change."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cpl_core.common.errors import UserError, listed
from cpl_core.data.copies.sets import firsts
from cpl_core.data.tables.cells import CellReader
from cpl_core.data.tables.ratings.entries import natural_key
from cpl_core.data.tables.roles import Roles
from cpl_core.data.tables.table import Table
from cpl_core.data.tables.telling_names import SAMPLE_ID

# Of the columns.
_MOST_ASKED = 32
_FEWEST_SAMPLES = 10


def _codes(cells: CellReader, name: str) -> pd.Series:
    """Equal for the spellings of one value, and NaN for a gap."""
    try:
        values = cells.numbers(name) if cells.number_share(name) == 1 else cells.categories(name)
    except UserError:
        # Reading the inputs says what is wrong with it.
        values = cells.categories(name)
    return pd.Series(pd.factorize(values)[0], values.index).where(values.notna())


def varying_share(cells: CellReader, name: str, samples: np.ndarray) -> float:
    """Of the samples that have several rows, the share whose rows differ in this column."""
    if not (is_shared := np.bincount(samples) > 1).any():
        return 0
    return float((_codes(cells, name).groupby(samples).nunique() > 1)[is_shared].mean())


def find_sample_column(cells: CellReader, names: Sequence[str], inputs: Sequence[str]) -> str | None:
    """The first of `names` that is named like an id and repeats, with most of the `inputs` repeating along with it."""
    for name in filter(SAMPLE_ID.fullmatch, names):
        ids, others = cells.words(name), [other for other in inputs if other != name][:_MOST_ASKED]
        if others and ids.notna().all() and _FEWEST_SAMPLES <= ids.nunique() < 0.9 * len(ids):
            samples = pd.factorize(ids)[0]
            if np.mean([varying_share(cells, other, samples) < 0.1 for other in others]) >= 0.5:
                return name
    return None


def _sample_columns(table: Table, roles: Roles) -> list[str]:
    """Those that say which sample a row rates: its id, or else its text or image, or else all its inputs."""

    def rated_once(names: list[str]) -> bool:
        return table.cells.duplicated([*names, *roles.graded.raters]).mean() < 0.05

    if roles.id_column:
        return [roles.id_column]
    # An id under which a rater comes twice is a patient's or a shop's, with several samples.
    ids = [name for name in roles.names if SAMPLE_ID.fullmatch(name) and rated_once([name])]
    if found := find_sample_column(table.reader, ids, roles.main or roles.names):
        table.notes.append(f"Column {found!r} is taken to name the sample that each row rates.")
        return [found]
    if roles.image in table.pictures:
        raise UserError("Name the column that says which image each row rates, with --id-column.")
    if roles.main:
        return roles.main
    if not rated_once(roles.names):
        raise UserError("Name the column that says which sample each row rates, with --id-column.")
    table.notes.append(
        "Rows with equal inputs are taken to rate one sample. To say otherwise, add --id-column."
    )
    return roles.names


def samples_of_rows(table: Table, keys: Sequence[str]) -> np.ndarray:
    """(rows,), numbered from 0: those that agree in the `keys` and come from one file are one sample."""
    cells = table.reader
    # Ids and names of files can differ in their letter case alone.
    columns = [cells.words(keys[0])] if len(keys) == 1 else [_codes(cells, name) for name in keys]
    return table.cells.groupby([table.is_test, *columns], sort=False, dropna=False).ngroup().to_numpy()


def first_rows(rows: pd.Index, samples: np.ndarray) -> pd.Series:
    """For each row, its sample's first."""
    return pd.Series(rows[firsts(samples)[samples]], rows)


def _disagreement(cells: CellReader, name: str, samples: np.ndarray) -> UserError:
    codes = _codes(cells, name)
    row = int((codes.notna() & (codes != codes.groupby(samples).transform("first"))).argmax())
    first = int(((samples == samples[row]) & codes.notna()).argmax())
    one, other = cells.words(name).iloc[[first, row]]
    return UserError(
        f"Rows {codes.index[first]} and {codes.index[row]} rate the same sample, but their {name!r} is {one!r} and "
        f"{other!r}. Make them agree, or check --id-column."
    )


def one_row_each(table: Table, entries: pd.DataFrame, roles: Roles) -> pd.DataFrame:
    """Leaves each sample's first row, with its gaps filled from the rest, and returns the entries under it.

    It settles which column names the samples, and which are inputs: one that mostly differs describes the rating.
    """
    keys, rows = _sample_columns(table, roles), table.cells.index
    if (is_blank := table.cells[keys].isna().all(axis=1)).any():
        raise UserError(f"Row {is_blank.idxmax()} has no {listed(keys, 3)}, which says what sample it rates.")
    roles.id_column = keys[0] if len(keys) == 1 and keys not in (roles.texts, roles.names) else None
    inputs = [name for name in roles.names if name != roles.id_column and roles.has_columns]
    samples, of_ratings = samples_of_rows(table, keys), []
    for name in (*inputs, *roles.main, *filter(None, [roles.group, roles.split, roles.weight])):
        if (share := varying_share(table.reader, name, samples)) > 0.5 and name in inputs:
            of_ratings.append(name)
        elif share:
            raise _disagreement(table.reader, name, samples)
    if of_ratings:
        table.notes.append(f"Left out {listed(of_ratings)}, which differs between the ratings of one sample.")
    roles.names = [name for name in inputs if name not in of_ratings]
    first = first_rows(rows, samples)
    for own in filter(None, [table, table.test]):
        own.cells = own.cells.groupby(first, sort=False).first()
    table.found -= len(rows) - len(table.cells)
    return entries.set_axis(entries.index.map(first))


def sort_samples(table: Table, inputs: pd.DataFrame, ids: pd.Series | None = None) -> None:
    """By their inputs, and then by their ids. So the same ratings give one run, however they are listed."""
    keys = [pd.factorize(column, sort=True)[0] for _, column in inputs.iloc[:, :_MOST_ASKED].items()]
    by_id = np.zeros(len(inputs))
    if ids is not None:
        is_tied = pd.DataFrame(dict(enumerate(keys))).duplicated(keep=False).to_numpy()
        by_id[is_tied] = pd.factorize(ids[is_tied].map(natural_key), sort=True)[0]
    table.cells = table.cells.iloc[np.lexsort([by_id, *keys[::-1], table.is_test])]
