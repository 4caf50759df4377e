"""Parts of a page that follow work in another process."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import streamlit as st

from cpl_core.jobs.queue import Job
from cpl_core.projections.umap_cache import DEFAULT_UMAP, UmapSettings
from cpl_core.runs import schema
from cpl_core.viewer.views import RunView
from parts.common.library import current, view_of
from parts.common.messages import as_text, mistakes_shown, show_error, show_notes


def keep_fresh(
    draw: Callable[[], None], busy: Callable[[], bool], was_busy: bool, seconds: float = 1.5
) -> None:
    """Draws again every few seconds while the work goes on, and the whole page once when it ends.

    `was_busy` is what the rest of the page was drawn from, so that work which has ended since is not missed.
    """

    @st.fragment(run_every=seconds if was_busy else None)
    def refresh() -> None:
        if was_busy and not busy():
            st.rerun()
        with mistakes_shown():
            draw()

    refresh()


def follow(job: Job) -> None:
    keep_fresh(partial(show_progress, job), job.poll, job.pending, seconds=0.5)


def started_views(paths: Sequence[Path], umap: UmapSettings = DEFAULT_UMAP) -> list[RunView]:
    """Of the runs that have a snapshot by now. One that cannot be read gets a message."""
    views = []
    for path in paths:
        with mistakes_shown():
            if (path / schema.INFO).exists() and (run := current(path)).epochs:
                views.append(view_of(run, umap))
    return views


def _time_left(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f", about {seconds / 60:.0f} min left" if seconds > 90 else f", {seconds:.0f} s left"


def show_progress(job: Job, notes: bool = True) -> None:
    state = job.state
    if job.status == "failed":
        show_error(state.error)
    elif job.pending:
        text = (
            "Waiting for the worker"
            if job.status == "queued"
            else f"{state.task}: {state.share:.0%}{_time_left(state.seconds_left)}"
        )
        st.progress(min(1.0, state.share), "Stopping" if job.cancelling else as_text(text))
    show_notes(state.notes if notes else ())
