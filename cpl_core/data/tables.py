"""The part that each column of a table plays: label, id, group, split, image name or input."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from cpl_core.data.cells import CellReader
from cpl_core.data.dataset import Inputs, Samples
from cpl_core.data.folders import find_named_images
from cpl_core.data.images import ImageFiles
from cpl_core.data.splits import read_parts
from cpl_core.data.table_files import find_column, read_table
from cpl_core.errors import UserError, counted, listed
from cpl_core.limits import MAX_CATEGORIES, MAX_COLUMNS
from cpl_core.settings import DataSpec

_ID_NAME = re.compile(r"(?i:(.*[\s_.-])?(id|uuid)|index|idx|row|no\.?|#|unnamed: 0)|.*[a-z]I[dD]")
_SUMMARY = re.compile(r"(grand |sub)?totals?:?|(sum|mean|average|median|summe|gesamt):?", re.IGNORECASE)
_LABEL_NAMES = ("label", "class", "grade", "target", "y")
# A column with a few words among this many distinct numbers is a damaged number column, not categories.
_FEW_VALUES = 12


def guess_label(table: pd.DataFrame) -> str | None:
    named = [name for name in table.columns if name.casefold() in _LABEL_NAMES]
    return named[0] if len(named) == 1 else None


def find_id_column(table: pd.DataFrame, besides: set[str]) -> str | None:
    """The first column that is named like an id and hardly ever repeats."""
    for name in table.columns:
        if name not in besides and _ID_NAME.fullmatch(name) and table[name].nunique() > 0.9 * len(table):
            return name
    return None


def row_ids(cells: CellReader, id_column: str | None) -> pd.Series:
    """The user's own ids, or else each row's number in the file."""
    numbers = pd.Series(cells.table.index.astype("str"), index=cells.table.index)
    return numbers if id_column is None else cells.words(id_column).fillna("row " + numbers)


def read_table_samples(path: Path, spec: DataSpec) -> Samples:
    table = read_table(path, spec.encoding, spec.sheet)
    label = find_column(table, spec.label) if spec.label else guess_label(table)
    if label is None:
        raise UserError(
            f"Name the column that holds the grade with --label. There are {listed(table.columns, 30)}."
        )
    group, split, image, id_column = (
        name and find_column(table, name)
        for name in (spec.group, spec.split_column, spec.image_column, spec.id_column)
    )
    if spec.images and not image:
        raise UserError(
            f"Name the column of image names with --image-column. There are {listed(table.columns)}."
        )
    notes: list[str] = []
    table = _without(
        table, table[label].astype("str").str.lower() == label.lower(), "repeat the header", notes
    )
    table = _without(table, _summary_rows(table, label), "sum up the others", notes)
    cells = CellReader(table, spec.decimal, label)
    grades = cells.numbers(label) if cells.number_share(label) == 1 else cells.words(label)
    table = _without(table, grades.isna(), f"have no {label!r}", notes)
    cells = CellReader(table, spec.decimal, label) if grades.isna().any() else cells

    taken = {name for name in (label, group, split, image, id_column) if name}
    taken |= {find_column(table, name) for name in spec.drop}
    inputs: Inputs
    if image:
        inputs, found = read_named_images(cells, image, Path(spec.images or path.parent), notes)
        cells = CellReader(table[found], spec.decimal)
    else:
        if not id_column and (id_column := find_id_column(table, {label})) and id_column not in taken:
            notes.append(
                f"Column {id_column!r} looks like a row id, so it names the samples and is no input."
            )
        inputs = _read_inputs(
            cells, [name for name in table.columns if name not in taken | {id_column}], notes
        )
        if repeats := int(inputs.assign(**{label: grades}).duplicated().sum()):
            notes.append(
                f"Found {counted(repeats, 'duplicate row')}. Copies across the split flatter the result."
            )
    return Samples(
        name=path.stem
        if path.stem.lower() not in ("dataset", "data", "labels")
        else path.resolve().parent.name,
        inputs=inputs,
        ids=row_ids(cells, id_column or image),
        grades=grades[cells.table.index],
        groups=_read_groups(cells, group) if group else None,
        parts=read_parts(cells.words(split)) if split else None,
        cells=None if image else cells.table,
        notes=notes,
    )


def read_named_images(
    cells: CellReader, column: str, folder: Path, notes: list[str]
) -> tuple[ImageFiles, np.ndarray]:
    """The images that a column names, and which rows have one that can be read."""
    names = cells.words(column).fillna("")
    paths = find_named_images(folder.expanduser(), names.tolist())
    found = np.array([path is not None for path in paths])
    if not found.any():
        raise UserError(
            f"None of {listed(names, 3)} is an image in {folder}. Check --images and --image-column."
        )
    if not found.all():
        notes.append(
            f"Dropped {counted((~found).sum(), 'row')} whose image is not in {folder}: {listed(names[~found], 50)}."
        )
    images, readable = ImageFiles.scan([path for path in paths if path], notes)
    found[found] = readable
    return images, found


def _summary_rows(table: pd.DataFrame, label: str) -> pd.Series:
    """The rows at the foot that open with a word such as Total, which no row above has in that column."""
    found = pd.Series(False, table.index)
    for row in table.index[:0:-1]:
        filled = table.loc[row].dropna()
        name, word = filled.index[0], filled.iloc[0]
        if not _SUMMARY.fullmatch(str(word)) or (table[name] == word).sum() > 1:
            break
        # "average" may be a rare grade, but "total" is none.
        found[row] = name != label or "total" in word.lower()
    return found


def _without(table: pd.DataFrame, unusable: pd.Series, reason: str, notes: list[str]) -> pd.DataFrame:
    if unusable.all():
        raise UserError(f"All rows {reason}. Check --label.")
    if unusable.any():
        rows = listed(table.index[unusable]).replace("'", "")
        notes.append(f"Dropped {unusable.sum():,} of {len(table):,} rows because they {reason}: row {rows}.")
    return table[~unusable]


def _read_groups(cells: CellReader, name: str) -> np.ndarray:
    groups = cells.categories(name)
    if groups.isna().any():
        raise UserError(f"Row {groups.isna().idxmax()} has no {name!r}. --group needs a value in every row.")
    return pd.factorize(groups)[0]


def _read_inputs(cells: CellReader, names: list[str], notes: list[str]) -> pd.DataFrame:
    columns, width = {}, 0
    for name in names:
        share = cells.number_share(name)
        if share == 1 or (share > 0.8 and cells.table[name].nunique() > _FEW_VALUES):
            column = cells.numbers(name)
            width += 1
            if len(column) > 10 and (column.diff().iloc[1:] == 1).all():
                notes.append(
                    f"Column {name!r} counts the rows and looks like a row id. If it is one, --drop it."
                )
        else:
            column = cells.categories(name)
            kinds = column.nunique()
            if kinds > MAX_CATEGORIES or (kinds > _FEW_VALUES and kinds > 0.9 * column.count()):
                notes.append(
                    f"Left out column {name!r}: with {kinds:,} different texts it looks like "
                    "a row id, a date or free text."
                )
                continue
            width += kinds
            if share > 0.5:
                notes.append(
                    f"Column {name!r} mixes numbers and words, so it is read as categories: "
                    f"{listed(column.dropna().unique())}."
                )
        if column.isna().all():
            notes.append(f"Left out column {name!r}, which is empty.")
        else:
            columns[name] = column
    if not columns:
        raise UserError(
            "No column is left as an input. If the table names images, add --images and --image-column."
        )
    if width > MAX_COLUMNS:
        raise UserError(
            f"With their categories the columns make {width:,} inputs; the limit is {MAX_COLUMNS:,}. --drop some."
        )
    return pd.DataFrame(columns)
