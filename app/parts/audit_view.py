"""A run's most doubtful labels: a list to tick and download, beside their places in its layout."""

import base64
import io

import numpy as np
import pandas as pd
import streamlit as st
from PIL import Image
from streamlit.delta_generator import DeltaGenerator

from cpl_core.exports.spreadsheets import csv_bytes
from cpl_core.jobs.answers import DOUBTS, TABLE, is_answer_of, read_answer
from cpl_core.jobs.queue import AuditRequest, Job, Queue
from cpl_core.locations import runs_folder
from cpl_core.runs.reader import Run, read_arrays
from cpl_core.runs.schema import Tracked
from cpl_core.viewer.new_samples import view_with_new_samples
from parts.explaining import show_explaining_player
from parts.live import follow
from parts.plugin_field import choose_plugins


def _thumbnails(tracked: Tracked) -> list[str]:
    assert tracked.thumbnails and tracked.texts.tile
    sheet, (width, height, across), found = Image.open(io.BytesIO(tracked.thumbnails)), tracked.texts.tile, []
    for place in range(len(tracked.rows)):
        left, top, file = place % across * width, place // across * height, io.BytesIO()
        sheet.crop((left, top, left + width, top + height)).save(file, "JPEG", quality=90)
        found.append(f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}")
    return found


def _show_list(job: Job, run: Run, doubted: Tracked) -> int:
    """Returns the place of the sample to show in the player."""
    stored, classes, texts = read_arrays(job.path / DOUBTS), np.array(run.info.classes), doubted.texts
    table = pd.DataFrame(
        {
            "id": texts.ids,
            "label": classes[doubted.labels],
            "suggested": classes[stored["suggested"]],
            "score": stored["score"],
        }
    )
    shown = table.copy()
    if texts.tile:
        shown.insert(0, "image", _thumbnails(doubted))
    elif texts.is_prose:
        table["text"] = [cells[0] for cells in texts.cells]
        shown = table[["text", "label", "suggested", "score", "id"]]
    picked = st.dataframe(
        shown,
        hide_index=True,
        height=390,
        row_height=72 if texts.is_prose else 56 if texts.tile else 28,
        column_config={
            "image": st.column_config.ImageColumn(width=100),
            "text": st.column_config.TextColumn(width=250),
            "score": st.column_config.NumberColumn(format="%.3f"),
        },
        key=f"doubts {job.path.name}",
        on_select="rerun",
        selection_mode=["multi-row", "single-cell"],
    ).selection
    with st.container(horizontal=True):
        ticked = csv_bytes(table.iloc[sorted(picked.rows)])
        label = f"Download the {len(picked.rows)} ticked"
        st.download_button(label, ticked, "labels-to-check.csv", on_click="ignore", disabled=not picked.rows)
        st.download_button(
            "Download all samples", (job.path / TABLE).read_bytes, "audit.csv", on_click="ignore"
        )
    st.caption(
        f"The {len(table)} most doubtful are the rings in the layout. Click a cell to find its sample there."
    )
    return next(iter([*(cell[0] for cell in picked.cells), *picked.rows[-1:]]), 0)


def show_audit(run: Run, left: DeltaGenerator, right: DeltaGenerator) -> None:
    queue = Queue(runs_folder(), "audit")
    with left:
        request = AuditRequest(run=str(run.path), plugins=choose_plugins(run))
        job = queue.latest(request)
        if job and job.status == "done" and is_answer_of(job.path, run):
            doubted, outputs = read_answer(job.path)
            place = _show_list(job, run, doubted)
        else:
            if job and job.pending:
                st.button("Cancel", on_click=job.cancel, disabled=job.cancelling)
            elif st.button("Check the labels", type="primary"):
                queue.submit(request)
                st.rerun()
            if job:
                follow(queue, job)
            right.info(
                "This reads the run's data again and trains on five folds of it, so that every sample is graded by "
                "models that never saw it. The labels that they doubt most are listed first."
            )
            return
    with right:
        initial = {"sample": f"{run.info.data.fingerprint[:8]}.{-1 - place}"}
        config = {
            "still": True,
            "lesson": True,
            "doubted": True,
            "tabs": ["distributions", "why", "selection"],
        }
        views = [view_with_new_samples(run, doubted, outputs, are_graded=True)]
        show_explaining_player(views, f"audit {job.path.name} {place}", (), job, initial=initial, **config)
