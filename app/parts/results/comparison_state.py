"""A comparison of the user's own as a piece of work: how far it is, and resuming or deleting it."""

from functools import partial
from pathlib import Path

import streamlit as st

from cpl_core.common.locations import MEASURED, read_only, runs_folder
from cpl_core.experiments.comparison.folder import is_running, share_done, stored_request
from cpl_core.experiments.comparison.request import ComparisonRequest
from cpl_core.jobs.queue import Job, jobs_of, queue_for
from cpl_core.jobs.tidying import delete_comparison
from cpl_core.runs.reader import UnreadableRun
from parts.common import choices
from parts.common.installing import can_train
from parts.common.library import current_comparison
from parts.common.links import button_link
from parts.common.live import keep_fresh, show_progress
from parts.common.messages import mistakes_shown, show_error


def _job_of(path: Path) -> Job | None:
    """One that is under way, or else the newest that was let into this folder."""
    jobs = [job for job in jobs_of(ComparisonRequest) if job.writes_to(path)]
    return max(jobs, key=lambda job: (job.pending, not job.state.refused, job.path.name), default=None)


def _is_busy(path: Path) -> bool:
    return bool((job := _job_of(path)) and job.poll()) or is_running(path)


def _lack(path: Path) -> tuple[str, bool]:
    """What running it again would mend, or "", and whether its results can be shown meanwhile."""
    is_readable = False
    try:
        if not (comparison := current_comparison(path)).info.finished:
            return "This comparison has not finished.", False
        is_readable = not comparison.scores.empty
        for data in comparison.info.data:
            comparison.ratings(data)
            if not (best := comparison.best(data)):
                return "This comparison holds no winner to predict with.", True
            best.check_seal()
    except UnreadableRun as error:
        return str(error).partition(" Restore it")[0], is_readable
    return "", True


@st.dialog("Delete this comparison?")
def _confirm_deletion(path: Path) -> None:
    st.text(path.name)
    st.write(
        "Its scores, its winner and its runs to play are removed from the disk, and so is uploaded data that "
        "nothing else uses. Other runs and files in its folder stay. This cannot be undone."
    )
    if st.button("Delete for good", type="primary"):
        with mistakes_shown():
            delete_comparison(path, runs_folder())
            choices.go(folder=None)
            st.rerun()


def _show_work(path: Path) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        if (job := _job_of(path)) and job.pending:
            with st.container():
                show_progress(job, notes=False)
            st.button("Cancel", on_click=job.cancel, disabled=job.cancelling)
        else:
            share = share_done(path) or 0.0
            st.progress(share, f"Comparing, outside the app: {share:.0%}")


def _show_stopped(path: Path, lack: str) -> None:
    job, request, share = _job_of(path), stored_request(path), share_done(path)
    if job and job.status == "failed":
        show_error(job.state.error)
    st.text(lack, width="stretch")
    if share is not None and share < 1:
        st.progress(share, f"Stopped at {share:.0%}. What was finished is kept.")
    if not can_train():
        button_link("train", "Install what training needs")
    elif not (job or request):
        st.caption("It was made outside the app, and the command or program that made it can complete it.")
        button_link("train", "Start a new comparison", section="new", goal="verdict")
    elif st.button("Resume", type="primary"):
        if job:
            job.resume()
        elif request:
            queue_for(request).submit(request)
        st.rerun()


def _is_own(path: Path) -> bool:
    return not (path.is_relative_to(MEASURED) or read_only())


def show_state(path: Path) -> bool:
    """Returns whether it has results to show."""
    if not _is_own(path):
        return True
    # Asked first, so that work which ends in between is not shown as stopped.
    is_busy = _is_busy(path)
    lack, has_results = _lack(path)
    if is_busy:
        keep_fresh(partial(_show_work, path), partial(_is_busy, path), was_busy=True)
    elif lack:
        _show_stopped(path, lack)
    return has_results


def show_delete(path: Path) -> None:
    if _is_own(path) and st.button("Delete", disabled=_is_busy(path)):
        _confirm_deletion(path)
