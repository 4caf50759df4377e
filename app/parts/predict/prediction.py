"""New rows, images or sentences through a trained run: their grades, their ranges, and which are unfamiliar."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from cpl_core.analysis.confidence.calibration import sharpened
from cpl_core.analysis.confidence.ranges import (
    USUAL_COVERAGE,
    RangeOptions,
    fit_ranges,
    range_names,
    samples_needed,
)
from cpl_core.analysis.snapshots import Outputs
from cpl_core.common.errors import UserError
from cpl_core.jobs.answers import COVERAGE, TABLE, read_answer, read_reasons
from cpl_core.jobs.queue import Job, jobs_of, queue_for
from cpl_core.jobs.requests import PredictionRequest
from cpl_core.runs import schema
from cpl_core.runs.calibration import read_calibration, require_calibration
from cpl_core.runs.reader import Run
from cpl_core.settings import DataSpec
from cpl_core.viewer.new_samples import MAX_NEW_SAMPLES, view_with_new_samples
from parts.common import choices
from parts.common.forms import about
from parts.common.live import follow
from parts.common.messages import as_text, mistakes_shown, show_notes
from parts.common.tables import show_table
from parts.fields.run_needs import ask_for_code, ask_for_data, needs_of
from parts.fields.uploads import upload_name
from parts.predict.answers import followed_choice, outdated, sample_column, show_in_layout
from parts.predict.new_samples_form import TYPED, choose_samples
from parts.results.trust import choose_ranges, show_how_to_calibrate, show_range_notes


def _source_name(data: DataSpec) -> str:
    path = Path(str(data.source))
    return "what you typed" if path.name == TYPED else upload_name(path)


def _grades(run: Run, ranged: RangeOptions | None, outputs: Outputs) -> tuple[dict[str, list[str]], Outputs]:
    """The table's columns, and the outputs with the probabilities that those give: with ranges, calibrated ones."""
    classes, rows = np.array(run.info.classes), np.arange(len(outputs.p))
    columns, p = {"grade": classes[outputs.predicted].tolist()}, outputs.p
    if ranged:
        calibration = require_calibration(run)
        bounds = range_names(fit_ranges(calibration.fitted, ranged), classes, p, outputs.predicted)
        columns["range"] = [low if low == high else f"{low} to {high}" for low, high in bounds]
        p = sharpened(p, calibration.sharpness)
    sure = [f"{chance:.0%}" for chance in p[rows, outputs.predicted]]
    return columns | {"sure": sure}, replace(outputs, p=p)


def _show_sample(row: pd.Series, ranged: RangeOptions | None) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        if "image" in row:
            st.image(row["image"], width=150)
        st.text(row["text"][:300] if "text" in row else f"Sample {row['id']}", width="stretch")
        st.metric("Grade", as_text(row["grade"]), width="content")
        if ranged:
            st.metric(f"{100 * ranged.coverage:g}% range", as_text(row["range"]), width="content")
        st.metric("Sure", row["sure"], width="content")
    if reason := row.get("unfamiliar"):
        st.error(as_text(f"Unfamiliar: {reason}. Its grade may be far off, however sure the run is."))


def _show_coverage(job: Job, run: Run, ranged: RangeOptions) -> None:
    with st.expander("How often does the range hold each true grade?"):
        coverage = json.loads((job.path / COVERAGE).read_bytes())
        show_table(pd.DataFrame(coverage["data"], columns=coverage["columns"]))
    show_range_notes(run.info.classes, fit_ranges(require_calibration(run).fitted, ranged))


def _show_answer(
    job: Job, run: Run, asked: PredictionRequest, left: DeltaGenerator, right: DeltaGenerator
) -> None:
    (samples, outputs), reasons = read_answer(job.path), read_reasons(job.path)
    shown, look = sample_column(samples)
    ids = {"id": samples.texts.ids}
    marks = {"unfamiliar": reasons} if any(reasons) else {}
    grades, outputs = _grades(run, asked.ranged, outputs)
    table, key = pd.DataFrame((shown or ids) | grades | marks | ids), f"answers {job.path.name}"
    choice = followed_choice(key, len(table))
    with left:
        st.caption(as_text(f"The predictions for {_source_name(asked.data)}, by {run.title}."))
        show_table(
            table,
            height=min(260, look["row_height"] * (len(table) + 1) + 12),
            key=key,
            on_select=lambda: choice.click(st.session_state[key].selection.cells),
            selection_mode="single-cell",
            **look,
        )
        st.caption(
            f"Click a row to see its sample. The first {MAX_NEW_SAMPLES} are listed, and ringed in the layout."
        )
        st.download_button(
            "Download all predictions", (job.path / TABLE).read_bytes, TABLE, on_click="ignore"
        )
        show_notes(job.state.notes)
        if asked.ranged:
            _show_coverage(job, run, asked.ranged)
    with right:
        with st.container(key="answer", border=True, gap="xsmall"):
            if choice.place is None:
                st.caption("No new sample is chosen. Click a row of the table, or a ring in the layout.")
            else:
                _show_sample(table.iloc[choice.place], asked.ranged)
        view = view_with_new_samples(run, samples, outputs)
        show_in_layout(view, job, choice.start, choice.clicks, is_calibrated=bool(asked.ranged))


def _choose_ranges(run: Run) -> RangeOptions | None:
    """Ranges are given unasked wherever the run can give the usual ones."""
    if (calibration := read_calibration(run.path)) is None:
        with st.expander("No range of grades yet"):
            show_how_to_calibrate([run])
        return None
    is_usual = len(calibration.fitted) >= samples_needed(USUAL_COVERAGE)
    explanation = "For each sample, the grades among which the true one very likely lies."
    with st.container(horizontal=True, vertical_alignment="bottom"):
        return choose_ranges() if choices.tick("ranges", "Ranges", is_usual, help=explanation) else None


def _choose_request(run: Run) -> PredictionRequest | None:
    """None while there are no samples."""
    # Runs that were trained on the same data take the same samples.
    with about(run.info.data.fingerprint):
        data = choose_samples(run)
    ask_for_code(run)
    ranged, needs = _choose_ranges(run), needs_of(run)
    # Only a run of an earlier release needs its data, to tell which samples are unfamiliar.
    if (run.path / schema.FAMILIAR).exists():
        needs["moved"] = None
    else:
        ask_for_data(run)
    return PredictionRequest(**needs, data=data, ranged=ranged) if data else None


def _was_asked_with_other_ranges(request: PredictionRequest) -> bool:
    earlier = (job.request for job in jobs_of(PredictionRequest))
    return any(other.model_copy(update={"ranged": request.ranged}) == request for other in earlier)


def show_prediction(run: Run, left: DeltaGenerator, right: DeltaGenerator) -> None:
    job, request = None, None
    with left, mistakes_shown():
        request = _choose_request(run)
        job = request and queue_for(request).latest(request)
        # Never disabled: the click that ends the typing comes before the page knows of the text.
        is_pressed = st.button("Predict", type="primary")
        if request and (is_pressed or (not job and _was_asked_with_other_ranges(request))):
            job = queue_for(request).submit(request)
            # Whoever predicts with the run that was proposed has chosen it.
            choices.go()
        elif is_pressed:
            raise UserError("First choose or type some samples above.")
    if not (job and request):
        right.info("Choose a run and some new samples, then press Predict. Each gets a grade and a range.")
    elif job.status != "done":
        with left:
            follow(job)
    elif reason := outdated(job, run, request.data, with_ranges=bool(request.ranged)):
        right.info(as_text(f"{reason} Press Predict again."))
    else:
        _show_answer(job, Run(run.path), request, left, right)
