"""New rows, images or sentences through a trained run, and their places in its layout."""

from pathlib import Path

import numpy as np
import pandas as pd
import streamlit as st

from cpl_core.jobs.answers import TABLE, is_answer_of, read_answer
from cpl_core.jobs.queue import Job, PredictionRequest, Queue
from cpl_core.locations import runs_folder
from cpl_core.runs.reader import Run
from cpl_core.settings import DataSpec
from cpl_core.viewer.guests import MAX_GUESTS, view_with_guests
from parts.choices import LinkedChoices
from parts.fields import field_grid
from parts.library import read_library
from parts.live import follow
from parts.messages import as_text, mistakes_shown
from parts.plugin_field import choose_plugins
from parts.uploads import DATA_SUFFIXES, FOLDER_SUFFIXES, store_files, typed_path, upload, upload_name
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
    ways = ["Type text", *ways] if run.info.text else ways
    way = st.segmented_control("New samples", ways, default=ways[0], required=True)
    if way == "Type a row":
        return DataSpec(source=str(typed_row(run)))
    if way == "Type text" and run.info.text:
        lines = [line for line in st.text_area("One text a line").splitlines() if line.strip()]
        typed = pd.DataFrame({run.info.text.column: lines}).to_parquet()
        return DataSpec(source=str(store_files({"typed.parquet": typed}))) if lines else None
    if way == "Local path":
        path = typed_path("A table, an .npz, an image or a folder", "On the machine that runs this app.")
    elif run.info.text:
        path = upload("A table with the text column, or a .txt of one text a line", DATA_SUFFIXES)
    elif run.info.columns:
        path = upload("A table with the run's columns", DATA_SUFFIXES)
    else:
        path = upload("Images", [*FOLDER_SUFFIXES, ".npz"], several=True)
    with st.expander("How to read a table"):
        names = [
            "decimal",
            "encoding",
            "sheet",
            "header",
            "missing",
            "id_column",
            *(["text_column"] if run.info.text else ["images", "image_column"] if run.info.images else []),
        ]
        options = field_grid(DataSpec, names)
    return DataSpec(source=str(path), **options) if path else None


def show_answer(job: Job, run: Run, source: str) -> None:
    guests, outputs = read_answer(job.path)
    with left:
        st.caption(as_text(f"The predictions for {upload_name(Path(source))}, by {run.title}."))
        st.download_button(
            "Download all predictions", (job.path / TABLE).read_bytes, TABLE, on_click="ignore"
        )
        names = np.array(run.info.classes)[outputs.predicted]
        table = pd.DataFrame(
            {
                **(
                    {"text": [row[0] for row in guests.texts.cells]}
                    if run.info.text
                    else {"id": guests.texts.ids}
                ),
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
usable = {
    name: run
    for name, run in sorted(library.runs.items(), key=lambda item: item[0].startswith("demo/"))
    if run.progress.status == "finished" and run.info.kind not in (None, "tensors")
}
left, right = st.columns([1, 2], gap="medium")
spec = None
with left:
    of_job = next((name for name, run in usable.items() if asked and str(run.path) == asked.run), "")
    run = usable[
        LinkedChoices("predict").select("run", "Run", {name: library.label(name) for name in usable}, of_job)
    ]
    with mistakes_shown():
        spec = choose_samples(run)
        plugins = choose_plugins(run)
        if st.button("Predict", type="primary", disabled=spec is None) and spec:
            job = queue.submit(PredictionRequest(run=str(run.path), data=spec, plugins=plugins))
            st.query_params.update(run=library.names_of([run])[0], job=job.path.name)
            st.rerun()

# After a reload no samples are chosen, and the last answer still stands.
if not (job and asked and asked.run == str(run.path) and spec in (None, asked.data)):
    right.info(
        "Choose a run and some new samples, then press Predict. They appear in the run's layout, each with its P."
    )
elif job.status == "done" and not is_answer_of(job.path, run):
    right.info(
        "This run has been trained again since that prediction. Choose the samples and press Predict again."
    )
else:
    with left:
        follow(queue, job, 0.5)
    if job.status == "done":
        show_answer(job, Run(run.path), asked.data.source)
