"""Which of a table's columns a run depends on."""

import streamlit as st

from cpl_core.common.locations import DEMOS
from cpl_core.exports.charts.trust import bars_chart
from cpl_core.jobs.queue import queue_for
from cpl_core.jobs.requests import ImportanceRequest
from cpl_core.runs.explanations import Importance, read_importance
from cpl_core.runs.reader import Run
from parts.common.charts import show_chart
from parts.common.forms import about
from parts.common.installing import can_train
from parts.common.live import follow
from parts.common.messages import as_text
from parts.fields.run_needs import ask_for_code, ask_for_data, needs_of

_MOST_COLUMNS = 20


def _draw(found: Importance, run: Run) -> None:
    rows = list(zip(found.columns, found.rises, found.deviations, strict=True))[:_MOST_COLUMNS]
    names, rises, _ = zip(*rows, strict=True)
    texts, clear = (
        [f"{rise:.3f} ± {noise:.3f}" for _, rise, noise in rows],
        [rise > 2 * noise for _, rise, noise in rows],
    )
    show_chart(bars_chart(names, rises, texts, clear, "rise in validation MAE when it is shuffled"))
    st.caption(
        as_text(f"Of {run.title}, seed {run.info.seed}. ")
        + "Grey ones lie within twice the spread between shuffles. Columns that say the same share their credit."
    )


def show_importance(run: Run) -> None:
    if not run.info.columns:
        return
    st.markdown("**Which columns matter?**")
    if found := read_importance(run.path):
        _draw(found, run)
    elif run.info.vote:
        st.caption(
            "A winner has no validation set to shuffle. The player's Why tab shows what pushes each grade."
        )
    elif run.info.data.in_memory:
        st.caption("No file holds this run's data. In Python, call `cpl_core.importance(run, data=frame)`.")
    elif run.path.is_relative_to(DEMOS) or not can_train():
        st.caption("It has not been measured for this run. `cpl importance` does that.")
    else:
        # Explore has these fields in its menu of runs too.
        with about("importance"):
            ask_for_code(run)
            ask_for_data(run)
            typed_here = {name: value for name, value in needs_of(run).items() if value}
        request = ImportanceRequest(**needs_of(run) | typed_here)
        if st.button("Shuffle each column, and measure"):
            queue_for(request).submit(request)
        if job := queue_for(request).latest(request):
            follow(job)
