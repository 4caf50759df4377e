"""The part that each column of a table plays: label, id, group, split, image name or input."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from cpl_core.data.dataset import Inputs, Samples
from cpl_core.data.ledger import from_file, without_rows
from cpl_core.data.splits import TEST, TRAIN, read_parts
from cpl_core.data.tables.cells import CellReader
from cpl_core.data.tables.columns import read_inputs
from cpl_core.data.tables.files import Table, open_source
from cpl_core.data.tables.headers import NoHeader, is_number
from cpl_core.data.tables.image_column import read_named_images as read_named_images
from cpl_core.data.tables.image_column import read_table_images, with_test_images
from cpl_core.data.tables.markers import blank_markers, is_marked, markers_by_column, name_key
from cpl_core.data.tables.names import find_column
from cpl_core.data.tables.text_column import read_texts
from cpl_core.errors import UserError, counted, listed
from cpl_core.settings import DataSpec

_ID_NAME = re.compile(r"(?i:(.*[\s_.-])?(id|uuid)|index|idx|row|no\.?|#|unnamed: 0)|.*[a-z]I[dD]")
_SUMMARY = re.compile(r"(grand |sub)?totals?:?|(sum|mean|average|median|summe|gesamt):?", re.IGNORECASE)
_LABEL_NAMES = ("label", "class", "grade", "target", "y")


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


def without_summaries(
    table: pd.DataFrame, label: str | None, notes: list[str], text: str | None = None
) -> pd.DataFrame:
    """Without the header's repeats, as joined files have, and totals at the foot."""
    names = [name for name in table.columns if not name.startswith("Unnamed: ")][:2]
    # The label's name alone tells such a row, unless it is a number, which a grade can be too.
    telling = [label] if label and not is_number(label) else table.columns if label else names
    repeats = np.all([table[name].astype("str").str.lower() == name.lower() for name in telling], axis=0)
    table = without_rows(table, table.index[repeats], "repeat the header", notes)
    return without_rows(table, table.index[_summary_rows(table, label, text)], "sum up the others", notes)


def _with_test_file(
    table: Table, test: Table, name: str, needed: list[str], label: str, text: str | None
) -> pd.Index:
    """Puts the test file's rows below the table's, and returns their labels."""
    present = {column.casefold(): column for column in test.cells.columns}
    if lacking := [column for column in needed if column.casefold() not in present]:
        raise UserError(
            f"The test file {name} lacks {listed(lacking)}. It needs the same columns, the grade included."
        )
    own = {present[column.casefold()]: column for column in table.cells if column.casefold() in present}
    cells = without_summaries(test.cells[list(own)].rename(columns=own), label, test.notes, text)
    numbered = f"{{}} of {name}".format
    both = [table.cells, cells.rename(index=numbered)]
    # One file may store numbers where the other has text.
    mixed = [
        frame
        for frame in cells
        if table.cells[frame].dtype != cells[frame].dtype
        and "str" in (table.cells[frame].dtype, cells[frame].dtype)
    ]
    table.cells = pd.concat([frame.astype(dict.fromkeys(mixed, "str")) for frame in both])
    for column, blobs in test.pictures.items():
        if own.get(column) in table.pictures:
            table.pictures[own[column]] = pd.concat(
                [table.pictures[own[column]], blobs.rename(index=numbered)]
            )
    table.found += test.found
    table.notes += from_file(name, test.notes)
    return both[1].index


def _graded_rows(
    table: Table, label: str, spec: DataSpec
) -> tuple[CellReader, pd.Series, tuple[str, ...] | None]:
    """The rows that have a grade, their grades, and the order that the file gives those."""
    markers = markers_by_column(spec.missing, table.cells.columns)
    no_grade = markers.pop(None, []) + markers.pop(label, [])
    rows = blank_markers(table.cells, markers, table.notes, spec.decimal)
    marked = is_marked(rows[label], no_grade)
    if no_grade and not marked.any():
        table.notes.append(
            f"No row has the grade {listed(no_grade)}. For an input, write --missing COLUMN=VALUE."
        )
    rows = without_rows(rows, rows.index[marked], f"have a {label!r} that is --missing", table.notes)
    cells = CellReader(rows, spec.decimal, label, table.separator)
    grades = cells.numbers(label) if cells.number_share(label) == 1 else cells.words(label)
    if grades.isna().all():
        raise UserError(f"All rows have no {label!r}. Check --label and --missing.")
    cells = cells.of(without_rows(rows, rows.index[grades.isna()], f"have no {label!r}", table.notes))
    gone = set(map(name_key, no_grade))
    order = tuple(name for name in table.orders.get(label, ()) if name_key(name) not in gone)
    return cells, grades, None if spec.bins is not None else order or None


def read_table_samples(path: Path, spec: DataSpec) -> Samples:
    table = open_source(spec.source if spec.in_memory else str(path), spec)
    label, notes = find_label(table, spec), table.notes
    asked = (spec.group, spec.split_column, spec.image_column, spec.id_column, spec.weight_column)
    group, split, image, id_column, weight = (name and find_column(table.cells, name) for name in asked)
    dropped = {find_column(table.cells, name) for name in spec.drop}
    text = spec.text_column and find_column(table.cells, spec.text_column)
    if text and (image or text == label):
        raise UserError("--text-column must be another column than the grade, and excludes --image-column.")
    image = None if text else image or _own_image_column(table, dropped)
    if spec.images and not image:
        raise UserError(
            f"Name the column of image names with --image-column. There are {listed(table.cells.columns)}."
        )
    if not image and not id_column:
        id_column = find_id_column(table.cells, {label, text or label})
        if id_column and id_column not in {group, split, weight} | dropped:
            notes.append(
                f"Column {id_column!r} looks like a row id, so it names the samples and is no input."
            )
    names = [name for name in table.cells if name not in {label, group, split, id_column, weight} | dropped]
    table.cells, test_rows = without_summaries(table.cells, label, notes, text), None
    if spec.test:
        test_path = Path(str(spec.test)).expanduser()
        test = open_source(spec.test, spec)
        needed = [label, *filter(None, [group]), *([image] if image else [text] if text else names)]
        test_rows = _with_test_file(table, test, test_path.name, needed, label, text)
    cells, grades, order = _graded_rows(table, label, spec)

    inputs: Inputs
    if image:
        folder = Path(spec.images or path.parent)
        if test_rows is None:
            inputs, found = read_table_images(table, cells, image, folder)
        else:
            test_folder = Path(spec.test_images or spec.images or test_path.parent)
            inputs, found = with_test_images(table, cells, image, (folder, test_folder), test_rows)
        cells = cells.of(cells.table[found])
    elif text:
        inputs = read_texts(cells, text, notes)
        cells = cells.of(cells.table.loc[inputs.index])
        if others := [name for name in names if name != text]:
            notes.append(f"The text in {text!r} is the only input, so {listed(others)} is left out.")
    else:
        inputs = read_inputs(cells, names, notes, table.categorical)
        if repeats := int(inputs.assign(**{label: grades}).duplicated().sum()):
            notes.append(
                f"Found {counted(repeats, 'duplicate row')}. Copies across the split flatter the result."
            )
    parts = read_parts(cells.words(split)) if split else None
    if test_rows is not None:
        parts = np.where(cells.table.index.isin(test_rows), TEST, TRAIN)
        if TEST not in parts:
            raise UserError(f"No row of the test file {test_path.name} can be used. {' '.join(notes)}")
    return Samples(
        name=table.name
        if spec.in_memory or table.name.lower() not in ("dataset", "data", "labels")
        else path.resolve().parent.name,
        inputs=inputs,
        ids=row_ids(cells, id_column or (None if image in table.pictures else image)),
        grades=grades[cells.table.index],
        classes=order,
        groups=_read_groups(cells, group) if group else None,
        parts=parts,
        cells=None if image or text else cells.table,
        other_cells=cells.table.drop(columns=own) if (own := image or text) else None,
        notes=notes,
        found=table.found,
        weights=_read_weights(cells, weight, test_rows) if weight else None,
        units={name: cells.unit(name) for name in names if cells.unit(name)},
    )


def _own_image_column(table: Table, dropped: set[str]) -> str | None:
    """That of a list of images, or the one that holds the images themselves."""
    pictures = [name for name in table.pictures if name not in dropped]
    if len(pictures) > 1:
        raise UserError(f"The columns {listed(pictures)} all hold images. Choose one with --image-column.")
    if pictures and table.cells.shape[1] > 2:
        table.notes.append(
            f"The images in {pictures[0]!r} are the only input. To use the other columns, --drop it."
        )
    return pictures[0] if pictures else "1" if table.is_image_list else None


def _summary_rows(table: pd.DataFrame, label: str | None, text: str | None) -> pd.Series:
    """The rows at the foot that open with a word such as Total, which no row above has in that column."""
    found = pd.Series(False, table.index)
    for row in table.index[:0:-1]:
        filled = table.loc[row].dropna()
        name, word = filled.index[0], filled.iloc[0]
        if not _SUMMARY.fullmatch(str(word)) or (table[name] == word).sum() > 1:
            break
        # "average" may be a rare grade or a whole review, but "total" is neither.
        found[row] = name not in (label, text) or "total" in word.lower()
    return found


def _read_groups(cells: CellReader, name: str) -> np.ndarray:
    groups = cells.categories(name)
    if groups.isna().any():
        raise UserError(f"Row {groups.isna().idxmax()} has no {name!r}. --group needs a value in every row.")
    return pd.factorize(groups)[0]


def _read_weights(cells: CellReader, name: str, test_rows: pd.Index | None) -> np.ndarray:
    weights = cells.numbers(name)
    if test_rows is not None:
        # The test set is in no loss.
        weights = weights.mask(weights.index.isin(test_rows), 1.0)
    if not (usable := weights >= 0).all():
        raise UserError(
            f"Row {usable.idxmin()} has no weight of 0 or more in {name!r}. --weight-column needs one in every row."
        )
    return weights.to_numpy()
