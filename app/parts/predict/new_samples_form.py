"""Choosing the samples to grade."""

from pathlib import Path

import numpy as np
import pandas as pd
import streamlit as st

from cpl_core.data.tables.encoding import ColumnCode
from cpl_core.runs.reader import Run
from cpl_core.settings import DataSpec
from parts.common.forms import about, folded, keeper, kept, recalled, widget_key
from parts.common.labels import READING
from parts.fields.options import field_grid
from parts.fields.paths import typed_path
from parts.fields.uploads import DATA_SUFFIXES, store_files, upload

TYPED = "typed.parquet"


def _usual_cell(code: ColumnCode) -> str:
    if code.categories:
        return code.categories[0]
    return np.format_float_positional(code.mean, 4, fractional=False, trim="-").replace(
        ".", code.decimal or "."
    )


def _typed_row(run: Run) -> dict[str, str | None]:
    """It starts from the average row."""
    codes, edited = run.info.codes, recalled("typed row", {})
    row = {code.name: _usual_cell(code) for code in codes} | edited
    key, keep = widget_key("typed row"), keeper("typed row")

    def keep_edits() -> None:
        edits = st.session_state[key]["edited_rows"].items()
        keep(edited | {codes[place].name: edit["value"] for place, edit in edits})

    table = pd.DataFrame({"column": list(row), "value": list(row.values())})
    st.data_editor(table, hide_index=True, disabled=["column"], key=key, on_change=keep_edits)
    return row


def _typed(run: Run) -> Path | None:
    columns: dict[str, object] = {}
    if run.info.text:
        lines = list(filter(str.strip, st.text_area("One text a line", **kept("typed texts")).splitlines()))
        first, *others = DataSpec.model_validate(run.info.data.spec).text_columns or (run.info.text.column,)
        columns = {first: lines} | dict.fromkeys(others, "")
    columns |= _typed_row(run) if run.info.codes else {}
    frame = pd.DataFrame(columns, index=None if run.info.text else [0])
    return store_files({TYPED: frame.to_parquet(index=False)}) if len(frame) else None


def choose_samples(run: Run) -> DataSpec | None:
    ways = ["Upload", "Local path", *(["Type a row"] if run.info.columns else [])]
    ways = ["Type text", *ways] if run.info.text else ways
    way = st.radio("New samples", ways, horizontal=True, label_visibility="collapsed", **kept("way"))
    if way.startswith("Type"):
        return DataSpec(source=str(path)) if (path := _typed(run)) else None
    if way == "Local path":
        path = typed_path("A table, an .npz, an image or a folder", "On the machine that runs this app.")
    elif run.info.text:
        path = upload("A table with the text column, or a .txt of one text a line", DATA_SUFFIXES)
    elif run.info.columns:
        path = upload("A table with the run's columns", DATA_SUFFIXES)
    else:
        label = "Images, with a table of their columns" if run.info.beside else "Images"
        # Of any type, since a DICOM file may have no ending.
        path = upload(label, None, several=True)
    if path is None:
        return None
    own = ["text_column"] if run.info.text else ["images", "image_column"] if run.info.images else []
    with about(path):
        reading = folded("How to read a table", lambda: field_grid(DataSpec, [*READING, *own]))
    return DataSpec(source=str(path), **reading)
