"""Choosing the data to train on, and saying how to read it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import streamlit as st

from cpl_core.cli.options import data_spec
from cpl_core.data.builtin import BUILTIN
from cpl_core.data.sources import existing_path
from cpl_core.data.tables.files import TABLE_SUFFIXES, Table, open_table
from cpl_core.data.tables.roles import guess_label
from cpl_core.settings import DataSpec
from parts.fields import field_grid, kept
from parts.uploads import DATA_SUFFIXES, typed_path, upload

_WAYS = ("Built-in set", "Upload a table", "Upload a folder", "Local path")


def _builtin_spec() -> DataSpec | None:
    name = st.selectbox("Data set", list(BUILTIN), **kept("data set"))
    st.caption(BUILTIN[name].summary)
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


def _test_data(is_uploaded: bool) -> dict[str, str]:
    label = "Test data, if it is apart"
    path = (
        upload(label, DATA_SUFFIXES)
        if is_uploaded
        else typed_path(label, "A second file or folder of the same kind.")
    )
    st.caption("It becomes the test set. `--test`")
    return {"test": str(path)} if path else {}


def _table_spec(path: Path, images: Path | None, is_uploaded: bool) -> DataSpec | None:
    main, more = st.container(), st.expander("More about the columns and the file")
    with more:
        roles = st.container()
        options: dict[str, Any] = field_grid(
            DataSpec, ["missing", "bins", "header", "decimal", "encoding", "sheet"]
        )
        options |= _test_data(is_uploaded)
    table = _head(str(path), path.stat().st_mtime_ns, *map(options.get, ("encoding", "sheet", "header")))
    columns, guess = list(table.cells.columns), "2" if table.is_image_list else guess_label(table.cells)
    with main:
        label = st.selectbox(
            "Label column",
            columns,
            columns.index(guess) if guess else None,
            placeholder="The column of the grades",
            **kept(f"label among {columns}"),
        )
        text = st.selectbox(
            "Text column, to train on its sentences",
            columns,
            None,
            placeholder="none",
            help="It is then the only input, and a pretrained encoder reads it. `--text-column`",
            **kept(f"text among {columns}"),
        )
        if text:
            options["text_column"] = text
        elif images or st.checkbox("The table names images", **kept(f"images among {columns}")):
            options["image_column"] = st.selectbox(
                "Column of image names", columns, None, **kept(f"image among {columns}")
            )
            images = images or typed_path(
                "Folder of the images", "Leave it empty if they lie beside the table."
            )
            options["images"] = images and str(images)
            if "test" in options:
                folder = typed_path(
                    "Folder of the test images", "Leave it empty if they lie with the others."
                )
                options["test_images"] = folder and str(folder)
        if not label:
            st.dataframe(table.cells, hide_index=True)
    with roles:
        options |= field_grid(DataSpec, ["group", "split_column", "id_column", "weight_column"], columns)
        dropped = st.multiselect("Columns to leave out", columns, **kept(f"dropped among {columns}"))
    return (
        data_spec(str(path), options | {"label": label}).model_copy(update={"drop": tuple(dropped)})
        if label
        else None
    )


def _other_spec(path: Path, is_uploaded: bool) -> DataSpec:
    """Of a folder of images, or an .npz."""
    with st.expander("More about the grades and the test set"):
        options = field_grid(
            DataSpec, ["label_pattern" if path.is_dir() else "weight_column", "missing", "bins"]
        )
        return data_spec(str(path), options | _test_data(is_uploaded))


def choose_data() -> DataSpec | None:
    """None until the user has said enough."""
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
        path = upload("A table with one row a sample, or an .npz", DATA_SUFFIXES)
    elif way == "Upload a folder":
        # Of any type, since the browser would leave the others out without a word.
        text = "A folder with one sub-folder of images a class, or with images and a table that names them"
        path = upload(text, None, "directory")
    else:
        path = typed_path("A table, an .npz or a folder of images", "On the machine that runs this app.")
    if path is None:
        return None
    is_uploaded = way == "Upload a table"
    if existing_path(str(path)).is_dir():
        tables = sorted(file.name for file in path.iterdir() if file.suffix.lower() in TABLE_SUFFIXES)
        by_name = "the names of the sub-folders or files"
        table = (
            st.selectbox("The grades are in", [*tables, by_name], **kept(f"grades in {tables}"))
            if tables
            else by_name
        )
        return (
            _table_spec(path / table, path, is_uploaded)
            if table != by_name
            else _other_spec(path, is_uploaded)
        )
    return (
        _table_spec(path, None, is_uploaded)
        if path.suffix.lower() in TABLE_SUFFIXES
        else _other_spec(path, is_uploaded)
    )
