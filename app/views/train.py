"""From data to queued jobs, and the runs that they leave."""

import streamlit as st

from cpl_core.cli.options import command_line
from cpl_core.jobs.queue import Queue, require_writable
from cpl_core.locations import runs_folder
from parts.choices import LinkedChoices
from parts.data_form import choose_data
from parts.data_preview import confirm_classes
from parts.job_board import show_job_board
from parts.messages import mistakes_shown
from parts.run_manager import show_run_manager
from parts.training_form import choose_training

SECTIONS = {"new": "New", "jobs": "Jobs", "runs": "Your runs"}


def show_new(queue: Queue) -> None:
    left, right = st.columns(2, gap="large")
    confirmed = None
    with left, mistakes_shown():
        st.subheader("1. Data", anchor=False)
        spec = choose_data()
        confirmed = confirm_classes(spec) if spec else None
    with right, mistakes_shown():
        st.subheader("2. Training", anchor=False)
        request = choose_training(confirmed)
        if request is None:
            st.button("Start training", type="primary", disabled=True)
            st.caption("First choose the data and its class order.")
            return
        if st.button("Start training", type="primary"):
            LinkedChoices("train").go(section="jobs", job=queue.submit(request).path.name)
            st.rerun()
        st.caption("The same from a terminal:")
        st.code(command_line(request), "bash", wrap_lines=True)


require_writable()
queue = Queue(runs_folder(), "train")
queue.revive()
with st.container(key="controls"):
    first = "jobs" if any(job.pending for job in queue.jobs()) else "new"
    section = LinkedChoices("train").section(SECTIONS, first)
if section == "jobs":
    show_job_board(queue)
elif section == "runs":
    show_run_manager()
else:
    show_new(queue)
