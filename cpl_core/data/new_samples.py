"""New samples, read the way a trained run needs them. A table's grades are kept if it has any."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from cpl_core.common.errors import UserError, listed
from cpl_core.data.arrays import read_arrays
from cpl_core.data.builtin import BUILTIN
from cpl_core.data.dataset import Inputs, Samples
from cpl_core.data.images.folders import read_loose_images
from cpl_core.data.in_memory import HeldArrays
from cpl_core.data.kinds import kind_named
from cpl_core.data.sources import accounted, existing_path, read_samples
from cpl_core.data.tables.cells import CellReader
from cpl_core.data.tables.encoding import ColumnCode
from cpl_core.data.tables.files import TABLE_SUFFIXES, Table, open_source, open_table
from cpl_core.data.tables.formats.headers import NoHeader
from cpl_core.data.tables.grade_columns import guess_label, table_markers
from cpl_core.data.tables.image_column import read_table_images
from cpl_core.data.tables.markers import (
    blank_markers,
    is_marked,
    markers_by_column,
    present_markers,
)
from cpl_core.data.tables.names import find_column
from cpl_core.data.tables.ratings.entries import RatingColumns, as_ratings, read_entries
from cpl_core.data.tables.ratings.rows import first_rows, samples_of_rows
from cpl_core.data.tables.recipe import read_like
from cpl_core.data.tables.roles import find_id_column, row_ids
from cpl_core.data.tables.samples import without_summaries
from cpl_core.data.tables.spellings import as_known
from cpl_core.data.tables.text_column import lines_as_table, read_texts
from cpl_core.settings import DataSpec

_OF_GRADES = ("label", "rater", "counts")


def read_new_samples(
    spec: DataSpec,
    columns: list[ColumnCode] | None,
    trained: Mapping[str, Any],
    kind: str | None = None,
    classes: Sequence[str] = (),
) -> Samples:
    """`columns`, `kind` and `classes` are the run's, and `trained` is the spec that it was trained with.

    The columns of a run on text or images are those beside them.
    """
    kind = kind or ("vectors" if columns else "images")
    if isinstance(spec.held, HeldArrays):
        samples = spec.held.samples(str(spec.source), classes=classes)
    elif spec.in_memory:
        return accounted(_read_new_table(Path(str(spec.source)), spec, columns, trained, kind, classes))
    elif spec.source in BUILTIN:
        samples = read_samples(spec)
    else:
        path = existing_path(str(spec.source))
        if path.suffix.lower() in TABLE_SUFFIXES and path.is_file():
            return accounted(_read_new_table(path, spec, columns, trained, kind, classes))
        if path.suffix.lower() == ".npz":
            samples = read_arrays(path, labelled=False)
        else:
            samples = accounted(read_loose_images(path))
    if samples.kind.name != kind or (columns and kind != "vectors"):
        needed = (
            f"a table with {listed(code.name for code in columns)}{'' if kind == 'vectors' else f' beside its {kind}'}"
            if columns
            else kind_named(kind).title
        )
        raise UserError(f"This run takes {needed}, which {spec.source} is not.")
    if columns:
        if samples.inputs.shape[1] != len(columns):
            raise UserError(
                f"This run takes {len(columns)} features, but {spec.source} has {samples.inputs.shape[1]}."
            )
        if spec.in_memory:
            # An array's columns have no names, so they are the run's in its order.
            samples.inputs.columns = [code.name for code in columns]
        missing = _markers(samples.inputs, spec, trained)
        inputs = blank_markers(
            samples.inputs, markers_by_column(missing, samples.inputs.columns), samples.notes
        )
        samples.inputs = read_like(CellReader(inputs), columns, samples.notes)
    return samples


def _markers(table: pd.DataFrame, spec: DataSpec, trained: Mapping[str, Any]) -> list[str]:
    """Those of training still hold, for the columns that are there."""
    return [*spec.missing, *present_markers(trained.get("missing", ()), table.columns)]


def _present(table: pd.DataFrame, name: str | None) -> str | None:
    with suppress(UserError):
        return find_column(table, name) if name else None
    return None


def _open_new_table(path: Path, spec: DataSpec, trained: Mapping[str, Any], text: str | None) -> Table:
    if spec.in_memory:
        return open_source(spec.source, spec)
    if (
        text
        and path.suffix.lower() == ".txt"
        and (lines := lines_as_table(path, text, spec.encoding, trained.get("encoding")))
    ):
        return lines
    try:
        return open_table(
            path,
            spec.encoding,
            spec.sheet,
            trained.get("header") if spec.header is None else spec.header,
            trained,
        )
    except NoHeader as error:
        raise UserError(
            f"{error.opening}. Add a header row with the names that the run was trained on."
        ) from error


def _read_new_table(
    path: Path,
    spec: DataSpec,
    columns: list[ColumnCode] | None,
    trained: Mapping[str, Any],
    kind: str,
    classes: Sequence[str],
) -> Samples:
    if kind == "tensors":
        raise UserError(f"This run takes {kind_named(kind).title}.")
    asked = (
        (spec.text_columns or DataSpec(source="", text_column=trained["text_column"]).text_columns)
        if kind == "text"
        else ()
    )
    table = _open_new_table(path, spec, trained, asked[0] if asked else None)
    # A list holds each whole text, however many columns that had in training.
    texts = [
        find_column(table.cells, name)
        for name in (asked[:1] if table.cells.shape[1] == 1 and not table.has_header else asked)
    ]
    label, rated = _grade_columns(table, spec, trained)
    for column in rated.grades if rated else filter(None, [label]):
        table.name_grades(column, classes)
    for code in columns or ():
        if code.labels and (name := _present(table.cells, code.name)):
            table.value_labels.setdefault(name, code.labels)
    markers, no_grade = table_markers(table, _markers(table.cells, spec, trained), label)
    # Only people's own files repeat a header or end in a total, and in a list of texts any line is one.
    is_edited = table.has_header and not spec.in_memory and list(table.cells.columns) != texts
    rows = without_summaries(table.cells, label, table.notes, *texts) if is_edited else table.cells
    cells = table.reader(blank_markers(rows, markers, table.notes, spec.decimal), spec.decimal, label)
    id_column = (
        find_column(rows, spec.id_column) if spec.id_column else _present(rows, trained.get("id_column"))
    )
    main: Inputs = None
    if kind == "images":
        image = _image_column(table, spec, trained)
        folder = (
            path.parent
            if image in table.pictures or table.is_image_list
            else _image_folder(path, spec, trained)
        )
        main, cells = read_table_images(table, cells, image, Path(spec.images or folder))
        id_column = id_column or (None if image in table.pictures else image)
    else:
        id_column = id_column or find_id_column(rows, {*texts, *(code.name for code in columns or ())})
    if texts:
        main = read_texts(cells, texts, table.notes)
        cells = cells.of(cells.table.loc[main.index])
    codes = [
        code.model_copy(update={"decimal": code.decimal or trained.get("decimal")}) for code in columns or ()
    ]
    typed = read_like(cells, codes, table.notes, table.value_labels) if codes else None
    samples = Samples(
        table.name,
        typed if main is None else main,
        row_ids(cells, id_column),
        None,
        notes=table.notes,
        found=table.found,
    )
    samples.cells, samples.beside = (rows, None) if main is None else (None, typed)
    if rated:
        keys = (
            [id_column]
            if id_column
            else texts or [*filter(None, (_present(rows, code.name) for code in codes))]
        )
        entries = read_entries(table, cells, rated, no_grade, classes)
        if rated.is_long:
            # Each row keeps its prediction, and a sample's first row takes all its ratings.
            firsts = first_rows(cells.table.index, samples_of_rows(cells, keys, pd.Index([])))
            entries = entries.set_axis(pd.Index(firsts.loc[entries.index]))
        samples.grades, samples.ratings = as_ratings(entries, cells.table.index)
    elif label:
        grades = cells.table[label].mask(is_marked(cells.table[label], no_grade))
        # The other columns are needed only as evidence for a decimal mark.
        graded = cells.table[[label]] if cells.holds_numbers(label) else cells.table
        samples.grades = _read_grades(cells.of(graded.assign(**{label: grades})), label, classes, table)
    return samples


def _grade_columns(
    table: Table, spec: DataSpec, trained: Mapping[str, Any]
) -> tuple[str | None, RatingColumns | None]:
    """That of the label, or those of the ratings. Unless the user names some, they are training's."""
    cells, guess = table.cells, "2" if table.is_image_list else guess_label(table.cells)
    if not (spec.labels or spec.raters or spec.counts):
        then = DataSpec(source="", **{name: trained[name] for name in _OF_GRADES if name in trained})
        is_whole = all(_present(cells, name) for name in (*then.counts, *then.labels, *then.raters))
        labels = tuple(name for name in then.labels if _present(cells, name))
        spec = (
            then if is_whole and (then.counts or then.labels or guess) else DataSpec(source="", label=labels)
        )
        guess = None if then.labels and not table.is_image_list else guess
    if rated := RatingColumns.of(cells, spec, guess):
        return None, rated
    return find_column(cells, spec.labels[0]) if spec.labels else guess, None


def _read_grades(cells: CellReader, label: str, classes: Sequence[str], table: Table) -> pd.Series:
    # Grades are a bonus here, so one that is ambiguous stops nothing.
    with suppress(UserError):
        if not table.value_labels.get(label) and cells.number_share(label) == 1:
            return cells.numbers(label)
    return as_known(cells.words(label), classes, table.value_labels.get(label, {}))


def _image_column(table: Table, spec: DataSpec, trained: Mapping[str, Any]) -> str:
    own = "1" if table.is_image_list else next(iter(table.pictures), None)
    named = (
        spec.image_column
        or _present(table.cells, trained.get("image_column"))
        or own
        or trained.get("image_column")
    )
    if not named:
        raise UserError("This run takes images. Give a folder of them, or add --images and --image-column.")
    return find_column(table.cells, named)


def _image_folder(path: Path, spec: DataSpec, trained: Mapping[str, Any]) -> Path:
    """Training's folder serves only training's tables: other images can have the same names."""
    if spec.images or not (trained.get("images") or trained.get("test_images")):
        return path.parent
    for table, folder in (("source", "images"), ("test", "test_images")):
        if table in trained and Path(trained[table]).expanduser().resolve() == path.resolve():
            return Path(trained.get(folder) or trained.get("images") or path.parent)
    raise UserError(
        f"Say where the images that {path.name} names are, with --images FOLDER. "
        f"Those in {trained.get('images') or trained['test_images']} trained the run, and may have the same names."
    )
