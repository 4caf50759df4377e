"""A table of ratings to one row for each sample, in an order that the table's shape does not change."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from cpl_core.common.errors import UserError, listed
from cpl_core.data.tables.cells import CellReader
from cpl_core.data.tables.files import Table
from cpl_core.data.tables.ratings.entries import natural_key

_SAMPLE_NAME = re.compile(
    r"(?i:(.*[\s_.-])?(id|uuid)|(item|sample|case|subject|patient|image|text|doc(ument)?)[\s_.-]?(id|no|name|number)?)"
    r"|.*[a-z]I[dD]"
)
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
    is_shared = np.bincount(samples) > 1
    return (
        float((_codes(cells, name).groupby(samples).nunique() > 1)[is_shared].mean())
        if is_shared.any()
        else 0
    )


def find_sample_column(cells: CellReader, names: Sequence[str], inputs: Sequence[str]) -> str | None:
    """The first of `names` that is named like an id and repeats, with most of the `inputs` repeating along with it."""
    for name in filter(_SAMPLE_NAME.fullmatch, names):
        ids, others = cells.words(name), [other for other in inputs if other != name][:_MOST_ASKED]
        if others and ids.notna().all() and _FEWEST_SAMPLES <= ids.nunique() < 0.9 * len(ids):
            samples = pd.factorize(ids)[0]
            if np.mean([varying_share(cells, other, samples) < 0.1 for other in others]) >= 0.5:
                return name
    return None


def sample_columns(
    cells: CellReader, rater: str, id_column: str | None, main: list[str], names: list[str], notes: list[str]
) -> list[str]:
    """Those that say which sample a row rates: its id, or else its text or image, or else all its inputs `names`."""
    # An id under which a rater comes twice is a patient's or a shop's, with several samples.
    ids = [
        name
        for name in names
        if _SAMPLE_NAME.fullmatch(name) and cells.table.duplicated([name, rater]).mean() < 0.05
    ]
    if not (found := id_column or find_sample_column(cells, ids, main or names)):
        if not main and cells.table.duplicated([*names, rater]).mean() > 0.05:
            raise UserError("Name the column that says which sample each row rates, with --id-column.")
        if not main:
            notes.append(
                "Rows with equal inputs are taken to rate one sample. To say otherwise, add --id-column."
            )
        return main or names
    if not id_column:
        notes.append(f"Column {found!r} is taken to name the sample that each row rates.")
    return [found]


def samples_of_rows(cells: CellReader, keys: Sequence[str], test_rows: pd.Index) -> np.ndarray:
    """(rows,), numbered from 0: those that agree in the `keys` and come from one file are one sample."""
    # Ids and names of files can differ in their letter case alone.
    columns = [cells.words(keys[0])] if len(keys) == 1 else [_codes(cells, name) for name in keys]
    by = [cells.table.index.isin(test_rows), *columns]
    return cells.table.groupby(by, sort=False, dropna=False).ngroup().to_numpy()


def first_rows(rows: pd.Index, samples: np.ndarray) -> pd.Series:
    """For each row, its sample's first."""
    return pd.Series(rows[np.unique(samples, return_index=True)[1][samples]], rows)


def one_row_each(
    cells: CellReader,
    entries: pd.DataFrame,
    keys: Sequence[str],
    inputs: Sequence[str],
    others: Sequence[str],
    test_rows: pd.Index,
    table: Table,
) -> tuple[CellReader, pd.DataFrame, list[str]]:
    """Each sample's first row with its gaps filled from the rest, the entries under it, and the sample's `inputs`.

    Those, and the columns `others`, must agree within a sample. An input that mostly differs describes the rating.
    """
    if (is_blank := cells.table[list(keys)].isna().all(axis=1)).any():
        raise UserError(f"Row {is_blank.idxmax()} has no {listed(keys, 3)}, which says what sample it rates.")
    samples = samples_of_rows(cells, keys, test_rows)
    shares = {name: varying_share(cells, name, samples) for name in (*inputs, *others)}
    of_ratings = [name for name in inputs if shares[name] > 0.5]
    for name in (name for name, share in shares.items() if share and name not in of_ratings):
        codes = _codes(cells, name)
        differs = codes.notna() & (codes != codes.groupby(samples).transform("first"))
        row = int(differs.argmax())
        first = int(((samples == samples[row]) & codes.notna()).argmax())
        one, other = (cells.words(name).iloc[place] for place in (first, row))
        raise UserError(
            f"Rows {codes.index[first]} and {codes.index[row]} rate the same sample, but their {name!r} is {one!r} and "
            f"{other!r}. Make them agree, or check --id-column."
        )
    if of_ratings:
        table.notes.append(f"Left out {listed(of_ratings)}, which differs between the ratings of one sample.")
    firsts = first_rows(cells.table.index, samples)
    merged = cells.table.groupby(samples).first().set_axis(pd.Index(firsts.unique()))
    table.found -= len(firsts) - len(merged)
    kept = [name for name in inputs if name not in of_ratings]
    return cells.of(merged), entries.set_axis(pd.Index(firsts.loc[entries.index])), kept


def sample_order(inputs: pd.DataFrame, test_rows: pd.Index, ids: pd.Series | None = None) -> pd.Index:
    """The rows by their inputs, and then by their ids. So the same ratings give one run, however they are listed."""
    keys = [pd.factorize(column, sort=True)[0] for _, column in inputs.iloc[:, :_MOST_ASKED].items()]
    is_tied, by_id = (
        pd.DataFrame(dict(enumerate(keys))).duplicated(keep=False).to_numpy(),
        np.zeros(len(inputs)),
    )
    if ids is not None:
        by_id[is_tied] = pd.factorize(ids[is_tied].map(natural_key), sort=True)[0]
    return inputs.index[np.lexsort([by_id, *keys[::-1], inputs.index.isin(test_rows)])]
