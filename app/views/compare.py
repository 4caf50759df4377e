"""From data to a verdict: does a layout help here?"""

from pathlib import Path

import streamlit as st

from cpl_core.cli.options import comparison_line
from cpl_core.experiments.comparison.request import ComparisonRequest
from cpl_core.jobs.queue import Job, Queue, require_writable
from cpl_core.locations import runs_folder
from cpl_core.runs.comparison import is_comparison
from parts.choices import LinkedChoices
from parts.comparison_form import choose_comparison, with_added
from parts.comparison_view import show_comparison
from parts.data_form import choose_data
from parts.data_preview import confirm_classes
from parts.job_board import job_title, show_job_buttons
from parts.library import current_comparison
from parts.live import follow
from parts.messages import mistakes_shown
from parts.picker import come_back_from_player, play_from

SECTIONS = {"new": "New", "jobs": "Comparisons"}


def show_command(request: ComparisonRequest) -> None:
    if line := comparison_line(request):
        st.caption("The same from a terminal:")
        st.code(line, "bash", wrap_lines=True)


def show_new(queue: Queue) -> None:
    left, right = st.columns(2, gap="large")
    confirmed = None
    with left:
        st.subheader("1. Data", anchor=False)
        with mistakes_shown():
            spec = choose_data()
            confirmed = confirm_classes(spec) if spec else None
        data = with_added(confirmed)
    with right, mistakes_shown():
        st.subheader("2. Does a layout help on it?", anchor=False)
        request = choose_comparison(data)
        label = f"Compare on {len(data)} data sets" if len(data) > 1 else "Compare"
        if st.button(label, type="primary", disabled=request is None) and request:
            choices.go(section="jobs", job=queue.submit(request).path.name)
            st.rerun()
        if request:
            show_command(request)
        else:
            st.caption("First choose the data and its class order.")


def show_jobs(queue: Queue, jobs: dict[str, Job]) -> None:
    titles = {name: job_title(job) for name, job in jobs.items()}
    controls = st.container(horizontal=True, vertical_alignment="bottom")
    with controls:
        job = jobs[choices.select("job", "Comparison", titles, width=280)]
    request = job.state.request
    assert isinstance(request, ComparisonRequest)
    if job.status != "done":
        with controls:
            show_job_buttons(queue, job, choices)
        if job.status == "cancelled":
            st.info("Cancelled. What was finished is kept, and Resume goes on from there.")
        follow(queue, job)
        show_command(request)
    elif is_comparison(out := Path(request.out)):
        show_comparison(current_comparison(out), choices, controls, lambda runs: play_from(choices, runs))
    else:
        st.info("This comparison's folder has been deleted.")


require_writable()
choices, queue = LinkedChoices("compare"), Queue(runs_folder(), "compare")
come_back_from_player(choices)
queue.revive()
jobs = {job.path.name: job for job in reversed(queue.jobs())}
with st.container(key="controls"):
    first = "jobs" if any(job.pending for job in jobs.values()) else "new"
    section = choices.section(SECTIONS, first)
if section == "new":
    show_new(queue)
elif jobs:
    show_jobs(queue, jobs)
else:
    st.info("No comparison has been started here yet. Those made with cpl compare are on the Results page.")
