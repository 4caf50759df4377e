"""New rows or images through a trained run, and their places in its layout."""

from pathlib import Path

import numpy as np
import pandas as pd
import streamlit as st

from cpl_core.exports.guests import MAX_GUESTS, view_with_guests
from cpl_core.jobs.answers import TABLE, read_answer
from cpl_core.jobs.queue import Job, PredictionRequest, Queue
from cpl_core.locations import runs_folder
from cpl_core.runs.reader import Run
from cpl_core.settings import DataSpec
from parts.fields import field_grid
from parts.library import read_library
from parts.live import is_pending, keep_fresh, show_progress
from parts.messages import mistakes_shown
from parts.uploads import DATA_SUFFIXES, FOLDER_SUFFIXES, store_files, stored_upload, typed_path
from player import show_player


def typed_row(run: Run) -> Path:
    codes = run.info.columns or []
    usual = [code.categories[0] if code.categories else f"{code.mean:.4g}" for code in codes]
    table = pd.DataFrame({"column": [code.name for code in codes], "value": usual})
    edited = st.data_editor(table, hide_index=True, disabled=["column"], key=f"row for {run.path}")
    row = pd.DataFrame([edited["value"].tolist()], columns=edited["column"].tolist())
    return store_files({"typed.parquet": row.to_parquet()})


def choose_samples(run: Run) -> DataSpec | None:
    ways = ["Upload", "Local path", *(["Type a row"] if run.info.columns else [])]
    way = st.segmented_control("New samples", ways, default=ways[0], required=True)
    if way == "Type a row":
        return DataSpec(source=str(typed_row(run)))
    if way == "Local path":
        path = typed_path("A table, an .npz, an image or a folder", "On the machine that runs this app.")
    elif run.info.columns:
        path = stored_upload(st.file_uploader("A table with the run's columns", DATA_SUFFIXES))
    else:
        path = stored_upload(
            st.file_uploader("Images", [*FOLDER_SUFFIXES, ".npz"], accept_multiple_files=True)
        )
    with st.expander("How to read a table"):
        names = [
            "decimal",
            "encoding",
            "sheet",
            "id_column",
            *([] if run.info.columns else ["images", "image_column"]),
        ]
        options = field_grid(DataSpec, names)
    return DataSpec(source=str(path), **options) if path else None


def show_answer(job: Job, run: Run) -> None:
    guests, outputs = read_answer(job.path)
    with left:
        st.download_button(
            "Download all predictions", (job.path / TABLE).read_bytes, TABLE, on_click="ignore"
        )
        names = np.array(run.info.classes)[outputs.predicted]
        table = pd.DataFrame(
            {
                "id": guests.texts.ids,
                "prediction": names,
                "its P": outputs.p[np.arange(len(names)), outputs.predicted].round(3),
            }
        )
        st.dataframe(table, hide_index=True, height=min(220, 36 * len(table) + 38))
        st.caption(f"The rings in the layout are the new samples, {MAX_GUESTS} at most. Click one for its P.")
    with right:
        first = f"{run.info.data.fingerprint[:8]}.-1"
        config = {
            "still": True,
            "lesson": True,
            "tabs": ["distributions", "selection"],
            "initial": {"sample": first},
        }
        note = f"its best epoch, {run.epochs[run.progress.best or 0]:g}"
        show_player(
            [view_with_guests(run, guests, outputs)], f"predict {job.path.name}", [{"note": note}], **config
        )


queue, library = Queue(runs_folder(), "quick"), read_library()
queue.wake()
job = queue.find(st.query_params.get("job"))
asked = job.state.request if job and isinstance(job.state.request, PredictionRequest) else None
usable = [
    name
    for name, run in library.runs.items()
    if run.status == "finished" and (run.info.columns or run.info.images)
]
usable.sort(key=lambda name: name.startswith("demo/"))
left, right = st.columns([1, 2], gap="medium")
with left, mistakes_shown():
    if "predictor" not in st.session_state and asked:
        st.session_state["predictor"] = next(
            (name for name in usable if str(library.runs[name].path) == asked.run), usable[0]
        )
    run = library.runs[st.selectbox("Run", usable, format_func=library.label, key="predictor")]
    spec = choose_samples(run)
    if st.button("Predict", type="primary", disabled=spec is None) and spec:
        st.query_params["job"] = queue.submit(PredictionRequest(run=str(run.path), data=spec)).path.name
        st.rerun()

if job and asked and asked.run == str(run.path):
    shown = job
    with left:
        keep_fresh(
            lambda: show_progress(queue.find(shown.path.name) or shown),
            lambda: is_pending(queue, shown.path.name),
            0.5,
        )
    if job.status == "done":
        show_answer(job, Run(run.path))
else:
    right.info(
        "Choose a run and some new samples, then press Predict. They appear in the run's layout, each with its P."
    )
