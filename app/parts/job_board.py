"""The training jobs: progress, cancelling and resuming, and their layouts as they train."""

from pathlib import Path

import streamlit as st

from cpl_core.cli.options import command_line
from cpl_core.errors import counted
from cpl_core.jobs.queue import Job, Queue
from cpl_core.limits import MAX_RUNS_IN_SCENE
from cpl_core.methods.catalog import method_names
from cpl_core.settings import TrainingRequest
from parts.library import read_library
from parts.live import keep_fresh, show_progress, started_views
from parts.messages import show_notes
from parts.picker import open_in_player
from player import show_player


def _request(job: Job) -> TrainingRequest:
    assert isinstance(job.state.request, TrainingRequest)
    return job.state.request


def _shown_paths(request: TrainingRequest) -> list[Path]:
    """The newest runs, which include the one that is training."""
    paths = [
        request.run_path(method, seed) for seed in request.seeds for method in method_names(request.methods)
    ]
    return [path for path in paths if path.exists()][-MAX_RUNS_IN_SCENE:]


def _draw(queue: Queue) -> None:
    jobs = {job.path.name: job for job in reversed(queue.jobs())}
    if not jobs:
        st.info("No job yet. Start one under New.")
        return
    name = st.query_params.get("job", "")
    job = jobs.get(name) or next(iter(jobs.values()))
    request = _request(job)
    top = st.container(key="controls-job", horizontal=True, vertical_alignment="center")
    views = started_views(_shown_paths(request))
    with top:
        titles = {
            name: f"{len(jobs) - place}. {Path(_request(one).out).name}: {one.status}"
            for place, (name, one) in enumerate(jobs.items())
        }
        chosen = st.selectbox(
            "Job",
            list(jobs),
            list(jobs).index(job.path.name),
            titles.__getitem__,
            label_visibility="collapsed",
            width=260,
        )
        if chosen != job.path.name:
            st.query_params["job"] = chosen
            st.rerun()
        with st.container():
            show_progress(job, notes=False)
        with st.popover(
            f"Command and {counted(len(job.state.notes), 'note')}" if job.state.notes else "Command"
        ):
            st.code(command_line(request), "bash", wrap_lines=True)
            show_notes(job.state.notes)
        if job.pending:
            st.button("Cancel", on_click=job.cancel, disabled=job.cancelling)
        elif job.status != "done" and st.button("Resume", type="primary"):
            st.query_params["job"] = queue.resume(job).path.name
            st.rerun()
        if st.button("Open in Explore", disabled=not views):
            open_in_player(read_library().names_of([view.run for view in views]))
    if views:
        show_player(views, f"job {request.out}", initial={"playing": True, "loop": True})


def show_job_board(queue: Queue) -> None:
    def busy() -> bool:
        queue.revive()
        return any(job.pending for job in queue.jobs())

    keep_fresh(lambda: _draw(queue), busy)
