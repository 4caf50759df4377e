"""Choosing the data to train on, and saying how to read it."""

from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from cpl_core.cli.options import data_spec
from cpl_core.data.builtin import BUILTIN
from cpl_core.data.sources import existing_path
from cpl_core.data.table_files import TABLE_SUFFIXES, read_table
from cpl_core.data.tables import guess_label
from cpl_core.settings import DataSpec
from parts.fields import field_grid
from parts.uploads import DATA_SUFFIXES, FOLDER_SUFFIXES, stored_upload, typed_path

_WAYS = ("Built-in set", "Upload a table", "Upload a folder", "Local path")


def _builtin_spec() -> DataSpec | None:
    name = st.selectbox("Data set", list(BUILTIN))
    st.caption(BUILTIN[name].summary)
    options = field_grid(DataSpec, list(BUILTIN[name].options))
    if "root" in BUILTIN[name].options and not st.checkbox("Read it now, and download it if it is missing"):
        return None
    return DataSpec(source=name, **options)


@st.cache_resource(max_entries=4, show_spinner="Reading the table")
def _head(path: str, changed: int, encoding: str | None, sheet: str | None) -> pd.DataFrame:
    return read_table(Path(path), encoding, sheet).head().copy()


def _table_spec(path: Path, images: Path | None) -> DataSpec | None:
    main, more = st.container(), st.expander("More about the columns and the file")
    with more:
        roles = st.container()
        options: dict[str, Any] = field_grid(DataSpec, ["bins", "decimal", "encoding", "sheet"])
    head = _head(str(path), path.stat().st_mtime_ns, options.get("encoding"), options.get("sheet"))
    columns, guess = list(head.columns), guess_label(head)
    with main:
        label = st.selectbox(
            "Label column",
            columns,
            columns.index(guess) if guess else None,
            placeholder="The column of the grades",
        )
        if images or st.checkbox("The table names images"):
            options["image_column"] = st.selectbox("Column of image names", columns, None)
            images = images or typed_path(
                "Folder of the images", "Leave it empty if they lie beside the table."
            )
            options["images"] = images and str(images)
        if not label:
            st.dataframe(head, hide_index=True)
    with roles:
        options |= field_grid(DataSpec, ["group", "split_column", "id_column"], columns)
        dropped = st.multiselect("Columns to leave out", columns)
    return (
        data_spec(str(path), options | {"label": label}).model_copy(update={"drop": tuple(dropped)})
        if label
        else None
    )


def choose_data() -> DataSpec | None:
    """None until the user has said enough."""
    way = st.segmented_control(
        "Where is the data?", _WAYS, default=_WAYS[0], required=True, label_visibility="collapsed"
    )
    if way == "Built-in set":
        return _builtin_spec()
    if way == "Upload a table":
        path = stored_upload(st.file_uploader("A table with one row a sample, or an .npz", DATA_SUFFIXES))
    elif way == "Upload a folder":
        text = "A folder with one sub-folder of images a class, or with images and a table that names them"
        path = stored_upload(st.file_uploader(text, FOLDER_SUFFIXES, accept_multiple_files="directory"))
    else:
        path = typed_path("A table, an .npz or a folder of images", "On the machine that runs this app.")
    if path is None:
        return None
    if existing_path(str(path)).is_dir():
        tables = sorted(file.name for file in path.iterdir() if file.suffix.lower() in TABLE_SUFFIXES)
        by_folder = "the sub-folders' names"
        table = st.selectbox("The grades are in", [*tables, by_folder]) if tables else by_folder
        return _table_spec(path / table, path) if table != by_folder else DataSpec(source=str(path))
    return _table_spec(path, None) if path.suffix.lower() in TABLE_SUFFIXES else DataSpec(source=str(path))
