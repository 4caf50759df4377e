"""The jobs that train: their progress, cancelling and resuming, and their layouts or their verdict."""

import json
from datetime import datetime
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from cpl_core.cli.command_lines import command_line, comparison_line
from cpl_core.common.errors import counted
from cpl_core.common.limits import MAX_RUNS_IN_SCENE
from cpl_core.jobs.queue import Job, jobs_of, queue_for
from cpl_core.jobs.requests import Writing, sweep_of
from cpl_core.methods.own import method_names
from cpl_core.runs.comparison import is_comparison
from cpl_core.runs.files import write_bytes
from cpl_core.runs.reader import run_folders
from cpl_core.settings import TrainingRequest
from cpl_core.viewer.scene import pack_scene
from parts.common import choices
from parts.common.forms import fill_form, filled_form
from parts.common.library import current_comparison, names_of
from parts.common.links import button_link, link_to_player
from parts.common.live import keep_fresh, show_progress, started_views
from parts.common.messages import as_text, show_notes
from parts.results.comparison import show_comparison
from parts.results.comparison_state import show_state
from player import show_scene

# Beside a job's own files: the form as it was filled in.
_FORM = "form.json"


def _request(job: Job) -> Writing:
    assert isinstance(job.request, Writing)
    return job.request


def is_busy() -> bool:
    # Each is polled, so that the workers of both lanes are woken.
    return sum(job.poll() for job in jobs_of(Writing) if job.pending) > 0


def submit(request: Writing) -> None:
    job = queue_for(request).submit(request)
    write_bytes(job.path / _FORM, json.dumps(filled_form()).encode())
    choices.go(section="jobs", job=job.path.name)


def show_command(request: Writing) -> None:
    line = command_line(request) if isinstance(request, TrainingRequest) else comparison_line(request)
    if line:
        st.code(line, "bash", wrap_lines=True)
    else:
        st.caption("These data sets are read with different options, which one command cannot say.")


def _change_settings(job: Job) -> None:
    # A comparison from a terminal that was resumed here has none.
    if (form := job.path / _FORM).exists():
        fill_form(json.loads(form.read_bytes()))
    choices.go(section="new", goal="watch" if isinstance(_request(job), TrainingRequest) else "verdict")


def _show_buttons(job: Job) -> None:
    if job.pending:
        st.button("Cancel", on_click=job.cancel, disabled=job.cancelling)
        return
    # Even what was refused may pass later, such as a download.
    if job.status != "done" and st.button("Resume", type="secondary" if job.state.refused else "primary"):
        job.resume()
        st.rerun()
    if st.button("Change the settings", type="primary" if job.state.refused else "secondary"):
        _change_settings(job)
        st.rerun()


def _shown_paths(job: Job, request: TrainingRequest) -> list[Path]:
    """The newest runs, which include one that is training. Until a job trains, its folder may hold another's."""
    paths = [
        path
        for seed in request.seeds
        for fold in request.each_fold()
        for method in method_names(request.methods)
        if (path := fold.run_path(method, seed)) not in job.deleted
    ]
    if sweep_of(request):
        names = {path.name for path in paths}
        paths = [path for path in run_folders(Path(request.out)) if path.name in names]
    existing = [path for path in paths if path.exists() and (job.state.began or job.status == "done")]
    # A stack's runs train together, and of those the first seed's share a split.
    return existing[:MAX_RUNS_IN_SCENE] if len(existing) == len(paths) else existing[-MAX_RUNS_IN_SCENE:]


def _show_layouts(job: Job, request: TrainingRequest, top: DeltaGenerator) -> None:
    views = started_views(_shown_paths(job, request))
    with top:
        link_to_player("Open in Explore", names := names_of([view.run for view in views]))
        if names and job.status == "done":
            label = "Is it as good as a rater?" if views[0].run.tracked.ratings else "See the results"
            button_link("results", label, folder=f"runs/{Path(request.out).name}")
    if deleted := job.deleted:
        st.caption(
            as_text(f"You deleted {', '.join(path.name for path in deleted)}, which this job leaves out.")
        )
    if views:
        initial = {"playing": True, "loop": True}
        show_scene(pack_scene(views, {"key": f"job {request.out}", "initial": initial}))


def _started(name: str) -> str:
    return f"{datetime.fromtimestamp(int(name) / 1e9):%d %b %H:%M:%S}"


def _gone(name: str) -> str:
    return f"The job of {_started(name) if name.isdecimal() and len(name) < 20 else repr(name)} is not here."


def _successor(job: Job, jobs: dict[str, Job]) -> str:
    """The name of a later job that has filled this one's folder from other data, or ""."""
    own = _request(job)
    for name, later in jobs.items():
        has_written, other = later.state.began or later.status == "done", _request(later)
        if name > job.path.name and has_written and other.out == own.out and other.data != own.data:
            return name
    return ""


def _draw() -> None:
    jobs = {job.path.name: job for job in reversed(jobs_of(Writing))}
    if not (jobs or choices.asked("job")):
        st.info("No job yet. Start one under New.")
        return
    top = st.container(key="controls-job", horizontal=True, vertical_alignment="center")
    with top:
        # A title holds nothing that changes, since the browser knows an option by its label.
        titles = {name: f"{Path(_request(job).out).name}, {_started(name)}" for name, job in jobs.items()}
        job = jobs[choices.select("job", "Job", titles, gone=_gone, label_visibility="collapsed", width=300)]
        request, notes = _request(job), job.state.notes
        with st.container():
            if job.pending:
                show_progress(job, notes=False)
            else:
                st.caption(job.status.capitalize())
        with st.popover(f"Command and {counted(len(notes), 'note')}" if notes else "Command"):
            show_command(request)
            show_notes(notes)
        _show_buttons(job)
    if job.status == "failed":
        show_progress(job, notes=False)
    if successor := _successor(job, jobs):
        started = _started(successor)
        st.info(as_text(f"This job's folder has since been written by the job of {started}, on other data."))
    elif isinstance(request, TrainingRequest):
        _show_layouts(job, request, top)
    elif job.pending:
        st.info(
            "The verdict appears here when every method has been tested. You can leave this page meanwhile."
        )
    elif job.status == "cancelled":
        st.info("What was finished is kept, and Resume goes on from there.")
    elif job.status == "done" and is_comparison(out := Path(request.out)):
        if show_state(out):
            show_comparison(
                current_comparison(out), st.container(horizontal=True, vertical_alignment="bottom")
            )
    elif job.status == "done":
        st.info(as_text(f"This comparison's folder, {request.out}, has been deleted."))


def show_job_board() -> None:
    keep_fresh(_draw, is_busy, is_busy())
