"""New rows, images or sentences through a trained run, and their places in its layout."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from cpl_core.analysis.calibration import sharpened
from cpl_core.analysis.ranges import USUAL_COVERAGE, RangeOptions, fit_ranges, range_names, samples_needed
from cpl_core.analysis.snapshots import Outputs
from cpl_core.jobs.answers import COVERAGE, TABLE, is_answer_of, read_answer
from cpl_core.jobs.queue import Job, PredictionRequest, Queue
from cpl_core.locations import runs_folder
from cpl_core.runs.calibration import read_calibration, require_calibration
from cpl_core.runs.reader import Run
from cpl_core.settings import DataSpec
from cpl_core.viewer.new_samples import MAX_NEW_SAMPLES, view_with_new_samples
from parts.explaining import show_explaining_player
from parts.fields import field_grid
from parts.library import read_library
from parts.live import follow
from parts.messages import as_text, mistakes_shown
from parts.plugin_field import choose_plugins
from parts.trust_view import choose_ranges, show_how_to_calibrate, show_range_notes
from parts.uploads import DATA_SUFFIXES, FOLDER_SUFFIXES, store_files, typed_path, upload, upload_name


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
    way = st.radio("New samples", ways, horizontal=True, label_visibility="collapsed")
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


def range_columns(run: Run, ranged: RangeOptions, outputs: Outputs) -> dict[str, object]:
    calibration, classes = require_calibration(run), np.array(run.info.classes)
    bounds = range_names(fit_ranges(calibration.fitted, ranged), classes, outputs.p, outputs.predicted)
    chances = sharpened(outputs.p, calibration.sharpness)[np.arange(len(bounds)), outputs.predicted]
    return {
        "range": [low if low == high else f"{low} to {high}" for low, high in bounds],
        "sure": [f"{chance:.0%}" for chance in chances],
    }


def show_answer(
    job: Job, run: Run, asked: PredictionRequest, left: DeltaGenerator, right: DeltaGenerator
) -> None:
    new_samples, outputs = read_answer(job.path)
    with left:
        st.caption(
            as_text(f"The predictions for {upload_name(Path(str(asked.data.source)))}, by {run.title}.")
        )
        st.download_button(
            "Download all predictions", (job.path / TABLE).read_bytes, TABLE, on_click="ignore"
        )
        names = np.array(run.info.classes)[outputs.predicted]
        table = pd.DataFrame(
            {
                **(
                    {"text": [row[0] for row in new_samples.texts.cells]}
                    if run.info.text
                    else {"id": new_samples.texts.ids}
                ),
                "prediction": names,
                "its P": outputs.p[np.arange(len(names)), outputs.predicted].round(3),
            }
        )
        if asked.ranged:
            table = table.drop(columns="its P").assign(**range_columns(run, asked.ranged, outputs))
        st.dataframe(table, hide_index=True, height=min(220, 36 * len(table) + 38))
        st.caption(
            f"The rings in the layout are the new samples, {MAX_NEW_SAMPLES} at most. Click one for its P and its Why."
        )
        if asked.ranged:
            st.markdown("**How often does the range hold each true grade?**")
            coverage = json.loads((job.path / COVERAGE).read_bytes())
            st.dataframe(
                pd.DataFrame(coverage["data"], columns=coverage["columns"]), hide_index=True, row_height=28
            )
            ranges = fit_ranges(require_calibration(run).fitted, asked.ranged)
            show_range_notes(run.info.classes, ranges)
    with right:
        first = f"{run.info.data.fingerprint[:8]}.-1"
        config = {
            "still": True,
            "lesson": True,
            "tabs": ["distributions", "why", "selection"],
            "initial": {"sample": first},
        }
        note = f"its best epoch, {run.epochs[run.progress.best or 0]:g}"
        show_explaining_player(
            [view_with_new_samples(run, new_samples, outputs)],
            f"predict {job.path.name}",
            [{"note": note}],
            job,
            **config,
        )


def choose_ranges_of(run: Run) -> RangeOptions | None:
    """Ranges are given unasked wherever the run can give the usual ones."""
    if (calibration := read_calibration(run.path)) is None:
        with st.expander("No range of grades yet"):
            show_how_to_calibrate([run])
        return None
    with st.container(horizontal=True, vertical_alignment="bottom"):
        is_enough = len(calibration.fitted) >= samples_needed(USUAL_COVERAGE)
        return choose_ranges("predict") if st.checkbox("Ranges", is_enough, help="`--coverage`") else None


def show_prediction(run: Run, job: Job | None, left: DeltaGenerator, right: DeltaGenerator) -> None:
    queue, spec, ranged = Queue(runs_folder(), "quick"), None, None
    asked = job.state.request if job and isinstance(job.state.request, PredictionRequest) else None
    with left, mistakes_shown():
        spec = choose_samples(run)
        plugins, ranged = choose_plugins(run), choose_ranges_of(run)
        if st.button("Predict", type="primary", disabled=spec is None) and spec:
            job = queue.submit(
                PredictionRequest(run=str(run.path), data=spec, plugins=plugins, ranged=ranged)
            )
            st.query_params.update(run=read_library().names_of([run])[0], job=job.path.name)
            st.rerun()
    # After a reload no samples are chosen, and the last answer still stands.
    if not (
        job
        and asked
        and asked.run == str(run.path)
        and (spec is None or (spec, ranged) == (asked.data, asked.ranged))
    ):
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
            show_answer(job, Run(run.path), asked, left, right)
