"""New samples, read the way a trained run needs them. A table's grades are kept if it has any."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from cpl_core.data.arrays import read_arrays
from cpl_core.data.builtin import BUILTIN
from cpl_core.data.dataset import Samples
from cpl_core.data.images.folders import read_loose_images
from cpl_core.data.in_memory import HeldArrays
from cpl_core.data.kinds import kind_named
from cpl_core.data.sources import accounted, existing_path, read_samples
from cpl_core.data.tables.cells import CellReader
from cpl_core.data.tables.encoding import ColumnCode
from cpl_core.data.tables.files import TABLE_SUFFIXES, Table, open_source, open_table
from cpl_core.data.tables.headers import NoHeader
from cpl_core.data.tables.image_column import read_table_images
from cpl_core.data.tables.markers import blank_markers, is_marked, markers_by_column, note_markers
from cpl_core.data.tables.names import find_column
from cpl_core.data.tables.roles import find_id_column, guess_label, row_ids, without_summaries
from cpl_core.data.tables.text_column import lines_as_table, read_texts
from cpl_core.errors import UserError, listed
from cpl_core.settings import DataSpec


def read_new_samples(
    spec: DataSpec, columns: list[ColumnCode] | None, trained: Mapping[str, Any], kind: str | None = None
) -> Samples:
    """`columns` and `kind` are the run's, and `trained` is the spec that it was trained with."""
    kind = kind or ("vectors" if columns else "images")
    if isinstance(spec.held, HeldArrays):
        samples = spec.held.samples(str(spec.source))
    elif spec.in_memory:
        return accounted(_read_new_table(Path(str(spec.source)), spec, columns, trained, kind))
    elif spec.source in BUILTIN:
        samples = read_samples(spec)
    else:
        path = existing_path(str(spec.source))
        if path.suffix.lower() in TABLE_SUFFIXES and path.is_file():
            return accounted(_read_new_table(path, spec, columns, trained, kind))
        if path.suffix.lower() == ".npz":
            samples = read_arrays(path, labelled=False)
        else:
            samples = accounted(read_loose_images(path))
    if samples.kind.name != kind:
        needed = (
            f"a table with {listed(code.name for code in columns)}" if columns else kind_named(kind).title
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
        inputs = blank_markers(samples.inputs, _markers(samples.inputs, spec, trained), samples.notes)
        samples.inputs = _typed_columns(CellReader(inputs), columns, samples.notes)
    return samples


def _markers(table: pd.DataFrame, spec: DataSpec, trained: Mapping[str, Any]) -> dict[str | None, list[str]]:
    """Those of training still hold, for the columns that are there."""
    markers = markers_by_column(spec.missing, table.columns)
    for entry in trained.get("missing", ()):
        with suppress(UserError):
            for name, values in markers_by_column([entry], table.columns).items():
                markers.setdefault(name, []).extend(values)
    return markers


def _present(table: pd.DataFrame, name: str | None) -> str | None:
    with suppress(UserError):
        return find_column(table, name) if name else None
    return None


def _open_new_table(path: Path, spec: DataSpec, trained: Mapping[str, Any], text: str | None) -> Table:
    if spec.in_memory:
        return open_source(spec.source, spec)
    if text and path.suffix.lower() == ".txt" and (lines := lines_as_table(path, text, spec.encoding)):
        return lines
    try:
        return open_table(
            path, spec.encoding, spec.sheet, trained.get("header") if spec.header is None else spec.header
        )
    except NoHeader as error:
        raise UserError(
            f"{error.opening}. Add a header row with the names that the run was trained on."
        ) from error


def _read_new_table(
    path: Path, spec: DataSpec, columns: list[ColumnCode] | None, trained: Mapping[str, Any], kind: str
) -> Samples:
    if kind == "tensors":
        raise UserError(f"This run takes {kind_named(kind).title}.")
    text = spec.text_column or trained["text_column"] if kind == "text" else None
    table = _open_new_table(path, spec, trained, text)
    text = text and find_column(table.cells, text)
    own_label = "2" if table.is_image_list else None if trained.get("label") else guess_label(table.cells)
    label = (
        find_column(table.cells, spec.label)
        if spec.label
        else _present(table.cells, trained.get("label")) or own_label
    )
    markers = _markers(table.cells, spec, trained)
    no_grade = markers.pop(None, []) + markers.pop(label, [])
    rows = without_summaries(table.cells, label, table.notes, text) if table.has_header else table.cells
    cells = CellReader(
        blank_markers(rows, markers, table.notes, spec.decimal), spec.decimal, label, table.separator
    )
    id_column = (
        find_column(rows, spec.id_column) if spec.id_column else _present(rows, trained.get("id_column"))
    )
    if columns:
        id_column = id_column or find_id_column(rows, {code.name for code in columns})
        samples = Samples(
            table.name,
            _typed_columns(cells, columns, table.notes),
            row_ids(cells, id_column),
            None,
            cells=rows,
        )
    elif text:
        texts = read_texts(cells, text, table.notes)
        cells = cells.of(cells.table.loc[texts.index])
        samples = Samples(table.name, texts, row_ids(cells, id_column or find_id_column(rows, {text})), None)
    else:
        image = _image_column(table, spec, trained)
        folder = (
            path.parent
            if image in table.pictures or table.is_image_list
            else _image_folder(path, spec, trained)
        )
        images, found = read_table_images(table, cells, image, Path(spec.images or folder))
        cells = cells.of(cells.table[found])
        samples = Samples(
            table.name,
            images,
            row_ids(cells, id_column or (None if image in table.pictures else image)),
            None,
        )
    if label:
        graded = cells.of(
            cells.table.assign(**{label: cells.table[label].mask(is_marked(cells.table[label], no_grade))})
        )
        samples.grades = graded.words(label)
        # Grades are a bonus here, so one that is ambiguous stops nothing.
        with suppress(UserError):
            samples.grades = graded.numbers(label) if graded.number_share(label) == 1 else samples.grades
    samples.notes, samples.found = table.notes, table.found
    return samples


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


def _typed_columns(cells: CellReader, columns: list[ColumnCode], notes: list[str]) -> pd.DataFrame:
    present = {name.casefold(): name for name in cells.table.columns}
    if missing := [code.name for code in columns if code.name.casefold() not in present]:
        raise UserError(
            f"The table lacks {listed(missing)}, which the run was trained on. Add them; cells may be empty."
        )
    typed = {}
    for code in columns:
        name = present[code.name.casefold()]
        typed[code.name] = cells.numbers(name) if code.categories is None else cells.categories(name)
        if code.categories is None:
            note_markers(typed[code.name], name, notes)
            if cells.unit(name) and cells.unit(name) != (code.unit or cells.unit(name)):
                raise UserError(
                    f"Column {name!r} is in {cells.unit(name)}, but the run was trained on {code.unit}."
                )
        if code.categories is not None and (new := set(typed[code.name].dropna()) - set(code.categories)):
            notes.append(f"Training never saw {listed(sorted(new))} in {name!r}. These count as missing.")
    return pd.DataFrame(typed)
