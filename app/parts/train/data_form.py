"""Choosing the data to train on, and saying how to read it."""

from dataclasses import replace
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import Any

import streamlit as st

from cpl_core.cli.options import data_spec
from cpl_core.common.errors import UserError
from cpl_core.data.builtin import BUILTIN
from cpl_core.data.images.files import IMAGE_SUFFIXES
from cpl_core.data.sources import existing_path
from cpl_core.data.tables.files import TABLE_SUFFIXES, open_table
from cpl_core.data.tables.table import Table
from cpl_core.settings import DataSpec
from parts.common.forms import about, folded, kept
from parts.common.labels import LABELS
from parts.fields.options import field_grid
from parts.fields.paths import typed_path
from parts.fields.uploads import DATA_SUFFIXES, upload
from parts.train.grade_form import choose_grades, choose_who_rated

_WAYS = ("Upload a table", "Upload a folder", "Local path", "Built-in set")
_BY_NAME = "the names of the sub-folders or files"
_MOST_NAMES_READ = 200_000


def _builtin_spec() -> DataSpec | None:
    name = st.selectbox("Data set", list(BUILTIN), **kept("data set"))
    st.caption(BUILTIN[name].summary)
    with about(name):
        options = field_grid(DataSpec, [option for option in BUILTIN[name].options if option != "fold"])
    if "root" in BUILTIN[name].options and not st.checkbox(
        "Read it now, and download it if it is missing", **kept(f"read {name}")
    ):
        return None
    return DataSpec(source=name, **options)


@st.cache_resource(max_entries=4, show_spinner="Reading the table")
def _head(path: str, changed: int, encoding: str | None, sheet: str | None, header: bool | None) -> Table:
    table = open_table(Path(path), encoding, sheet, header)
    return replace(table, cells=table.cells.head().copy(), pictures={})


def _test_data(way: str, is_taken: bool) -> dict[str, str]:
    if not is_taken:
        st.caption("A comparison tests on every sample in turn, so it takes no test file.")
        return {}
    label = f"{LABELS['test']}, if it is apart"
    if way == "Upload a table":
        path = upload(label, DATA_SUFFIXES)
    else:
        path = typed_path(label, "A second file or folder of the same kind.")
    st.caption("It becomes the test set.")
    return {"test": str(path)} if path else {}


def _choose_inputs(columns: list[str], images: Path | None, has_test: bool) -> dict[str, Any]:
    """Text or images, where the columns themselves are not the inputs."""
    texts = st.multiselect(
        LABELS["text_column"],
        columns,
        placeholder="none",
        help="To train on sentences, which a pretrained encoder reads. Several columns are read as one text.",
        select_all=False,
        **kept("texts", columns),
    )
    options: dict[str, Any] = {}
    if texts:
        options["text_column"] = texts
    elif images or st.checkbox("The table names images", **kept("has images")):
        options["image_column"] = st.selectbox(
            LABELS["image_column"], columns, None, **kept("image", columns)
        )
        images = images or typed_path(LABELS["images"], "Leave it empty if they lie beside the table.")
        options["images"] = images and str(images)
        if has_test:
            folder = typed_path(LABELS["test_images"], "Leave it empty if they lie with the others.")
            options["test_images"] = folder and str(folder)
    if options:
        options["with_columns"] = st.checkbox(LABELS["with_columns"], **kept("with_columns"))
    return options


def _choose_roles(columns: list[str], grades: dict[str, Any], has_inputs: bool) -> dict[str, Any]:
    """Of the columns that are neither grades nor inputs. With `has_inputs`, those are texts or images."""
    unasked = [name for name in ("group", "split_column", "id_column", "weight_column") if name not in grades]
    options = field_grid(DataSpec, unasked, columns) | choose_who_rated(grades, columns)
    if not has_inputs:
        explained = "Columns that look like ratings would give the grade away, so they are usually left out."
        options["with_columns"] = st.checkbox(LABELS["with_columns"], help=explained, **kept("with_columns"))
    options["drop"] = st.multiselect(LABELS["drop"], columns, **kept("drop", columns))
    explained = "They are no inputs, but the runs and their exports hold them."
    options["show_columns"] = st.multiselect(
        LABELS["show_columns"], columns, placeholder="none", help=explained, **kept("show_columns", columns)
    )
    return options


def _choose_reading(names: list[str], way: str, with_test: bool) -> dict[str, Any]:
    return folded(
        "How to read the data, and a test set",
        lambda: field_grid(DataSpec, names) | _test_data(way, with_test),
    )


def _table_spec(path: Path, images: Path | None, way: str, with_test: bool) -> DataSpec | None:
    # The columns stand first, but are known only once the file can be read.
    above = st.container()
    options = _choose_reading(["missing", "bins", "header", "decimal", "encoding", "sheet"], way, with_test)
    table = _head(str(path), path.stat().st_mtime_ns, *map(options.get, ("encoding", "sheet", "header")))
    columns = list(table.cells.columns)
    with above:
        grades, inputs = choose_grades(table), _choose_inputs(columns, images, "test" in options)
        if not grades:
            st.dataframe(table.cells, hide_index=True)
        options |= inputs | folded(
            "Columns to leave out, groups and splits", lambda: _choose_roles(columns, grades, bool(inputs))
        )
    if not grades:
        return None
    options |= grades
    # These names are whole, and `data_spec` would part one at its commas.
    lists = {name: tuple(options.pop(name, ())) for name in ("drop", "show_columns", "counts")}
    return data_spec(str(path), options).model_copy(update=lists)


def _other_spec(path: Path, way: str, with_test: bool) -> DataSpec:
    """Of a folder of images, or an .npz."""
    names = ["label_pattern" if path.is_dir() else "weight_column", "missing", "bins"]
    return data_spec(str(path), _choose_reading(names, way, with_test))


@st.cache_data(max_entries=8, ttl=600, show_spinner=False)
def _naming_table(folder: Path, tables: list[str]) -> str:
    """The first that names one of the folder's images, as a README does not."""
    files = islice(folder.rglob("*"), _MOST_NAMES_READ)
    stems = {file.stem for file in files if file.suffix.lower() in IMAGE_SUFFIXES}
    for name in tables:
        try:
            cells = open_table(folder / name).cells.head(50).to_numpy().ravel()
        except UserError:
            continue
        if not stems or any({str(cell), PureWindowsPath(str(cell)).stem} & stems for cell in cells):
            return name
    return _BY_NAME


def _spec_of(path: Path, way: str, with_test: bool) -> DataSpec | None:
    if not existing_path(str(path)).is_dir():
        is_table = path.suffix.lower() in TABLE_SUFFIXES
        return _table_spec(path, None, way, with_test) if is_table else _other_spec(path, way, with_test)
    if tables := sorted(file.name for file in path.iterdir() if file.suffix.lower() in TABLE_SUFFIXES):
        places = [*tables, _BY_NAME]
        table = st.selectbox(
            "The grades are in", places, places.index(_naming_table(path, tables)), **kept("table", places)
        )
        if table != _BY_NAME:
            with about(table):
                return _table_spec(path / table, path, way, with_test)
    return _other_spec(path, way, with_test)


def choose_data(with_test: bool) -> DataSpec | None:
    """None until the user has said enough. A comparison tests on folds, so it is never `with_test`."""
    way = st.segmented_control(
        "Where is the data?",
        _WAYS,
        default=_WAYS[0],
        required=True,
        label_visibility="collapsed",
        **kept("way"),
    )
    if way == "Built-in set":
        return _builtin_spec()
    if way == "Upload a table":
        path = upload("A table with a row for each sample and a column of grades, or an .npz", DATA_SUFFIXES)
    elif way == "Upload a folder":
        # Of any type, since the browser would leave the others out without a word.
        text = "A folder with one sub-folder of images a class, or with images and a table that names them"
        path = upload(text, None, "directory")
    else:
        path = typed_path("A table, an .npz or a folder of images", "On the machine that runs this app.")
    with about(path):
        return _spec_of(path, way, with_test) if path else None
