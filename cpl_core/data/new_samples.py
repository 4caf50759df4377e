"""New samples, read the way a trained run needs them. A table's grades are kept if it has any."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd

from cpl_core.common.errors import UserError, counted, listed
from cpl_core.data.arrays import read_npz
from cpl_core.data.images.folders import read_loose_images
from cpl_core.data.kinds import KINDS
from cpl_core.data.samples import Inputs, Samples
from cpl_core.data.sources import accounted, existing_path, form_of, read_samples
from cpl_core.data.tables.encoding import ColumnCode
from cpl_core.data.tables.files import open_source
from cpl_core.data.tables.formats.headers import NoHeader, without_summaries
from cpl_core.data.tables.image_column import read_table_images
from cpl_core.data.tables.markers import is_marked, present_markers
from cpl_core.data.tables.names import find_column, present_column
from cpl_core.data.tables.ratings.entries import as_ratings, read_entries
from cpl_core.data.tables.ratings.rows import first_rows, samples_of_rows
from cpl_core.data.tables.recipe import read_like
from cpl_core.data.tables.roles import GradeColumns, find_id_column, row_ids
from cpl_core.data.tables.spellings import as_known
from cpl_core.data.tables.table import Table
from cpl_core.data.tables.text_column import lines_as_table, read_texts
from cpl_core.settings import DataSpec


def read_new_samples(
    spec: DataSpec, codes: list[ColumnCode], trained: DataSpec, kind: str, classes: Sequence[str] = ()
) -> Samples:
    """`codes`, `kind` and `classes` are the run's, and `trained` is the spec that it was trained with.

    The codes of a run on text or images are those of the columns beside them.
    """
    form, name = form_of(spec.source), str(spec.source)
    if form in ("table", "frame"):
        return accounted(_read_new_table(spec, codes, trained, kind, classes))
    if form == "built-in":
        samples = read_samples(spec)
    elif form == "arrays":
        samples = spec.held.samples(name, classes=classes)
    elif form == ".npz":
        samples = read_npz(existing_path(name), labelled=False).samples(Path(name).stem)
    else:
        samples = accounted(read_loose_images(existing_path(name)))
    if samples.kind.name != kind or (codes and kind != "vectors"):
        beside = "" if kind == "vectors" else f" beside its {kind}"
        needed = f"a table with {listed(code.name for code in codes)}{beside}" if codes else KINDS[kind].title
        raise UserError(f"This run takes {needed}, which {name} is not.")
    if codes:
        table, width = Table(name, samples.inputs, notes=samples.notes), samples.inputs.shape[1]
        if width != len(codes):
            raise UserError(f"This run takes {counted(len(codes), 'feature')}, but {name} has {width}.")
        if spec.in_memory:
            # An array's columns have no names, so they are the run's in its order.
            table.cells.columns = [code.name for code in codes]
        table.blank_markers(_markers(table.cells, spec, trained))
        samples.inputs = read_like(table.reader, codes, samples.notes)
    return samples


def _markers(cells: pd.DataFrame, spec: DataSpec, trained: DataSpec) -> list[str]:
    """Those of training still hold, for the columns that are there."""
    return [*spec.missing, *present_markers(trained.missing, cells.columns)]


def _open_new_table(spec: DataSpec, trained: DataSpec, texts: Sequence[str]) -> tuple[Table, list[str]]:
    """With its own names for the `texts`. A list holds each whole text, however many columns that had in training."""
    path = Path(str(spec.source)).expanduser()
    is_list = texts and not spec.in_memory and path.suffix.lower() == ".txt"
    table = lines_as_table(path, texts[0], spec.encoding, trained.encoding) if is_list else None
    try:
        table = table or open_source(spec.source, spec, trained)
    except NoHeader as error:
        advice = "Add a header row with the names that the run was trained on."
        raise UserError(f"{error.opening}. {advice}") from error
    texts = texts[:1] if table.cells.shape[1] == 1 and not table.has_header else texts
    return table, [find_column(table.cells, name) for name in texts]


def _read_new_table(
    spec: DataSpec, codes: list[ColumnCode], trained: DataSpec, kind: str, classes: Sequence[str]
) -> Samples:
    if kind == "tensors":
        raise UserError(f"This run takes {KINDS[kind].title}.")
    asked = (spec.text_columns or trained.text_columns) if kind == "text" else ()
    table, texts = _open_new_table(spec, trained, asked)
    graded = _grade_columns(table, spec, trained)
    table.label = label = graded.label
    for column in graded.grades:
        table.name_grades(column, classes)
    for code in codes:
        if code.labels and (name := present_column(table.cells, code.name)):
            table.value_labels.setdefault(name, code.labels)
    # Only people's own files repeat a header or end in a total, and in a list of texts any line is one.
    if table.has_header and not spec.in_memory and list(table.cells.columns) != texts:
        table.cells = without_summaries(table.cells, label, table.notes, *texts)
    as_written = table.cells
    no_grade = table.blank_markers(_markers(as_written, spec, trained))
    if label and no_grade:
        grades = as_written[label].mask(is_marked(as_written[label], no_grade))
        table.cells = table.cells.assign(**{label: grades})

    named = spec.id_column or present_column(as_written, trained.id_column)
    id_column = find_column(as_written, named) if named else None
    main: Inputs = None
    if kind == "images":
        image = _image_column(table, spec, trained)
        main = read_table_images(table, image, _image_folder(table, image, spec, trained))
        id_column = id_column or (None if image in table.pictures else image)
    else:
        id_column = id_column or find_id_column(as_written, {*texts, *(code.name for code in codes)})
        main = read_texts(table, texts) if texts else None
    codes = [code.model_copy(update={"decimal": code.decimal or trained.decimal}) for code in codes]
    columns = read_like(table.reader, codes, table.notes, table.value_labels) if codes else None
    samples = Samples(table.name, columns if main is None else main, row_ids(table, id_column), None)
    samples.notes, samples.found = table.notes, table.found
    samples.cells, samples.beside = (as_written, None) if main is None else (None, columns)

    if label:
        samples.grades = _read_labels(table, label, classes)
    elif graded.grades:
        entries = read_entries(table, graded, no_grade, classes)
        if graded.is_long:
            # Each row keeps its prediction, and a sample's first row takes all its ratings.
            keys = texts or [find_column(as_written, code.name) for code in codes]
            rated = samples_of_rows(table, [id_column] if id_column else keys)
            entries.index = entries.index.map(first_rows(table.cells.index, rated))
        samples.grades, samples.ratings = as_ratings(entries, table.cells.index)
    return samples


def _grade_columns(table: Table, spec: DataSpec, trained: DataSpec) -> GradeColumns:
    """Unless the user names some, they are those of training's that are there."""
    cells, usual = table.cells, table.usual_label
    if spec.labels or spec.raters or spec.counts:
        return GradeColumns.of(cells, spec, usual)
    named = (*trained.counts, *trained.labels, *trained.raters)
    if all(present_column(cells, name) for name in named) and (trained.counts or trained.labels or usual):
        return GradeColumns.of(cells, trained, usual)
    some = DataSpec(source="", label=tuple(name for name in trained.labels if present_column(cells, name)))
    return GradeColumns.of(cells, some, None if trained.labels and not table.is_image_list else usual)


def _read_labels(table: Table, label: str, classes: Sequence[str]) -> pd.Series:
    # Grades are a bonus here, so one that is ambiguous stops nothing.
    with suppress(UserError):
        if not table.value_labels.get(label) and table.reader.number_share(label) == 1:
            return table.reader.numbers(label)
    return as_known(table.reader.words(label), classes, table.value_labels.get(label, {}))


def _image_column(table: Table, spec: DataSpec, trained: DataSpec) -> str:
    own = "1" if table.is_image_list else next(iter(table.pictures), None)
    as_trained = present_column(table.cells, trained.image_column)
    if not (named := spec.image_column or as_trained or own or trained.image_column):
        raise UserError("This run takes images. Give a folder of them, or add --images and --image-column.")
    return find_column(table.cells, named)


def _image_folder(table: Table, image: str, spec: DataSpec, trained: DataSpec) -> Path:
    """Training's folder serves only training's tables: other images can have the same names."""
    path, then = Path(str(spec.source)).expanduser(), trained.images or trained.test_images
    if spec.images or not then or image in table.pictures or table.is_image_list:
        return Path(spec.images or path.parent)
    for source, folder in ((trained.source, trained.images), (trained.test, trained.test_images)):
        if source and Path(str(source)).expanduser().resolve() == path.resolve():
            return Path(folder or trained.images or path.parent)
    raise UserError(
        f"Say where the images that {path.name} names are, with --images FOLDER. "
        f"Those in {then} trained the run, and may have the same names."
    )
