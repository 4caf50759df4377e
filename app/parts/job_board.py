"""The training jobs: progress, cancelling and resuming, and their layouts as they train."""

from datetime import datetime
from pathlib import Path

import streamlit as st

from cpl_core.cli.options import command_line
from cpl_core.errors import counted
from cpl_core.jobs.queue import Job, Queue
from cpl_core.limits import MAX_RUNS_IN_SCENE
from cpl_core.methods.catalog import method_names
from cpl_core.settings import TrainingRequest
from cpl_core.viewer.scene import pack_scene
from parts.choices import LinkedChoices
from parts.folder_field import Writing
from parts.library import read_library
from parts.live import keep_fresh, show_progress, started_views
from parts.messages import show_notes
from parts.picker import open_in_player
from player import show_scene


def _request(job: Job) -> TrainingRequest:
    assert isinstance(job.state.request, TrainingRequest)
    return job.state.request


def _shown_paths(job: Job) -> list[Path]:
    """The newest runs, which include one that is training. Until a job trains, its folder may hold another's."""
    request = _request(job)
    paths = [
        fold.run_path(method, seed)
        for seed in request.seeds
        for fold in request.each_fold()
        for method in method_names(request.methods)
    ]
    existing = [path for path in paths if path.exists() and (job.state.began or job.status == "done")]
    # A stack's runs train together, and of those the first seed's share a split.
    return existing[:MAX_RUNS_IN_SCENE] if len(existing) == len(paths) else existing[-MAX_RUNS_IN_SCENE:]


def job_title(job: Job) -> str:
    """It holds nothing that changes, since the browser knows an option by its label."""
    assert isinstance(job.state.request, Writing)
    return f"{Path(job.state.request.out).name}, {datetime.fromtimestamp(int(job.path.name) / 1e9):%d %b %H:%M:%S}"


def show_job_buttons(queue: Queue, job: Job, choices: LinkedChoices) -> None:
    if job.pending:
        st.button("Cancel", on_click=job.cancel, disabled=job.cancelling)
    elif job.state.refused:
        if st.button("Change the settings", type="primary"):
            choices.go(section="new")
            st.rerun()
    elif job.status != "done" and st.button("Resume", type="primary"):
        choices.go(job=queue.resume(job).path.name)
        st.rerun()


def _draw(queue: Queue) -> None:
    choices = LinkedChoices("train")
    jobs = {job.path.name: job for job in reversed(queue.jobs())}
    if not jobs:
        st.info("No job yet. Start one under New.")
        return
    top = st.container(key="controls-job", horizontal=True, vertical_alignment="center")
    with top:
        titles = {name: job_title(job) for name, job in jobs.items()}
        job = jobs[choices.select("job", "Job", titles, label_visibility="collapsed", width=260)]
    request, views = _request(job), started_views(_shown_paths(job))
    with top:
        with st.container():
            show_progress(job, notes=False)
            if job.status in ("done", "cancelled"):
                st.caption(job.status.capitalize())
        with st.popover(
            f"Command and {counted(len(job.state.notes), 'note')}" if job.state.notes else "Command"
        ):
            st.code(command_line(request), "bash", wrap_lines=True)
            show_notes(job.state.notes)
        show_job_buttons(queue, job, choices)
        if st.button("Open in Explore", disabled=not views):
            open_in_player(read_library().names_of([view.run for view in views]))
    if views:
        show_scene(
            pack_scene(views, {"key": f"job {request.out}", "initial": {"playing": True, "loop": True}})
        )


def show_job_board(queue: Queue) -> None:
    def busy() -> bool:
        queue.revive()
        return any(job.pending for job in queue.jobs())

    keep_fresh(lambda: _draw(queue), busy)
