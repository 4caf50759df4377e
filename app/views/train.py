"""From data to a job, the jobs, and the runs that they leave."""

import streamlit as st

from cpl_core.data.tables.giveaways import FLATTER
from cpl_core.jobs.clashes import require_no_clash
from cpl_core.jobs.queue import require_writable
from cpl_core.jobs.requests import Writing
from parts.common import choices
from parts.common.forms import about, fill_form, forget
from parts.common.messages import mistakes_shown, show_notes
from parts.train.comparison_form import choose_comparison
from parts.train.data_form import choose_data
from parts.train.data_preview import confirm_classes
from parts.train.folder_field import require_unclaimed
from parts.train.job_board import is_busy, show_command, show_job_board, submit
from parts.train.run_manager import show_run_manager
from parts.train.training_form import choose_training

SECTIONS = {"new": "New", "jobs": "Jobs", "runs": "Your runs"}
GOALS = {"watch": "Watch a few runs", "verdict": "Get a verdict"}
EXPLAINED = {
    "watch": "Each method trains once, and you see its layout form. One run cannot say which method is better.",
    "verdict": "Each method is tuned and tested on several folds, which takes minutes. The verdict says whether "
    "a layout helps on this data, and the best model is kept.",
}
OF_RATERS = {
    "watch": "Results then says whether a model is as good as a rater, from the test set alone.",
    "verdict": "It also says whether a model is as good as a rater, from every sample.",
}


def show_form() -> None:
    left, right = st.columns(2, gap="large")
    confirmed = None
    request: Writing | None = None
    with right:
        st.subheader("2. What do you want?", anchor=False)
        goal = choices.segments(
            "goal", "Goal", GOALS, "verdict" if st.session_state["path"] == "compare" else "watch"
        )
        explained = st.caption(EXPLAINED[goal])
    with left, mistakes_shown():
        st.subheader("1. Your data", anchor=False)
        spec = choose_data(with_test=goal == "watch")
        confirmed = confirm_classes(spec) if spec else None
    if confirmed and confirmed[1].ratings:
        explained.caption(f"{EXPLAINED[goal]} {OF_RATERS[goal]}")
    with right:
        # The preview's notes may lie below the screen's edge, and these should be read before starting.
        with st.container():
            show_notes(note for note in (confirmed[1].notes if confirmed else ()) if FLATTER in note)
        start = st.container(horizontal=True, vertical_alignment="center")
        mistakes = st.container()
        with about(goal), mistakes_shown(mistakes):
            if chosen := (choose_training if goal == "watch" else choose_comparison)(confirmed):
                require_unclaimed(chosen)
                request = chosen
                with st.expander("The same from a terminal"):
                    show_command(request)
    with start:
        label = "Start training" if goal == "watch" else "Start the comparison"
        if st.button(label, type="primary", disabled=request is None) and request:
            with mistakes_shown(mistakes):
                with st.spinner("Checking the folder"):
                    require_no_clash(request)
                submit(request)
                # A name is typed for one job.
                with about(goal):
                    forget("folder")
                st.rerun()
        if not confirmed:
            st.caption("First choose the data and its grades.")
        st.button("Clear the form", on_click=fill_form, args=({},), type="tertiary")


require_writable()
with st.container(key="controls"):
    section = choices.segments(
        "section", "Section", SECTIONS, "jobs" if is_busy() or choices.asked("job") else "new"
    )
{"new": show_form, "jobs": show_job_board, "runs": show_run_manager}[section]()
