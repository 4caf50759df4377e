"""A run's most doubtful labels: a list to tick and download, beside their places in its layout."""

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from cpl_core.exports.spreadsheets import csv_bytes
from cpl_core.grading.stored_run import trained_spec
from cpl_core.jobs.answers import DOUBTS, TABLE, read_answer
from cpl_core.jobs.queue import Job, queue_for
from cpl_core.jobs.requests import AuditRequest
from cpl_core.runs.reader import Run, read_arrays
from cpl_core.runs.schema import Tracked
from cpl_core.viewer.new_samples import view_with_new_samples
from parts.common.forms import about
from parts.common.live import follow
from parts.common.messages import as_text
from parts.common.tables import ticked_rows
from parts.fields.run_needs import ask_for_code, ask_for_data, needs_of
from parts.predict.answers import outdated, sample_column, show_in_layout

_EXPLAINED = (
    "This reads the run's data again and trains on five folds of it, so that every sample is graded by models "
    "that never saw it. The labels that they doubt most are listed first."
)


def _show_list(job: Job, run: Run, doubted: Tracked) -> int:
    """Returns the place of the sample to show in the player."""
    stored, classes = read_arrays(job.path / DOUBTS), np.array(run.info.classes)
    (shown, look), ids = sample_column(doubted), {"id": doubted.texts.ids}
    doubts = {"label": classes[doubted.labels], "suggested": classes[stored["suggested"]]}
    table = pd.DataFrame((shown or ids) | doubts | {"score": stored["score"].astype(float).round(3)} | ids)
    # A sample whose label has been corrected is another doubt.
    names = [
        f"{row} {name} {label}"
        for row, name, label in zip(doubted.rows, table["id"], table["label"], strict=True)
    ]
    with about(run.path):
        ticked, clicked = ticked_rows(table, names, "doubts", height=390, **look)
    places = [names.index(name) for name in ticked]
    with st.container(horizontal=True):
        content = csv_bytes(table.iloc[sorted(places)][["id", "label", "suggested", "score"]])
        label = f"Download the {len(places)} ticked"
        st.download_button(label, content, "labels-to-check.csv", on_click="ignore", disabled=not places)
        st.download_button(
            "Download all samples", (job.path / TABLE).read_bytes, "audit.csv", on_click="ignore"
        )
    st.caption(
        f"The {len(table)} most doubtful are the rings in the layout. Click a cell to find its sample there."
    )
    return [0, *places][-1] if clicked is None else clicked


def show_audit(run: Run, left: DeltaGenerator, right: DeltaGenerator) -> None:
    with left:
        ask_for_code(run)
        ask_for_data(run, always=True)
        request, data = AuditRequest(**needs_of(run)), trained_spec(run)
        job = queue_for(request).latest(request)
        if job and job.pending:
            st.button("Cancel", on_click=job.cancel, disabled=job.cancelling)
        elif st.button("Check again" if job else "Check the labels", type="primary"):
            queue_for(request).submit(request)
            st.rerun()
        if not (job and job.status == "done"):
            if job:
                follow(job)
            right.info(_EXPLAINED)
        elif reason := outdated(job, run, data.model_copy(update={"source": request.moved or data.source})):
            right.info(as_text(f"{reason} Press “Check again”."))
        else:
            doubted, outputs = read_answer(job.path)
            place = _show_list(job, run, doubted)
            with right:
                show_in_layout(
                    view_with_new_samples(run, doubted, outputs, are_graded=True), job, place, doubted=True
                )
