"""A trained run at work: on new samples, or on its own data's doubtful labels."""

import streamlit as st

from cpl_core.common.locations import runs_folder
from cpl_core.jobs.queue import Queue, require_writable
from parts.common import choices
from parts.common.library import read_library
from parts.predict.audit import show_audit
from parts.predict.prediction import show_prediction

SECTIONS = {"new": "New samples", "labels": "Doubtful labels"}

require_writable()
Queue(runs_folder(), "quick").wake()
library = read_library()
usable = {
    name: run
    for name, run in sorted(library.runs.items(), key=lambda item: item[0].startswith("demo/"))
    if run.progress.status == "finished" and run.info.kind not in (None, "tensors")
}


def why_unusable(name: str) -> str:
    if (run := library.runs.get(name)) is None:
        return library.broken.get(name, f"The run {name!r} is not here.")
    if run.progress.status != "finished":
        return f"The run {name!r} cannot predict, since it is {run.status}."
    return f"The run {name!r} takes its inputs from Python, so predict with it there."


def usual_run() -> str:
    """The winner or the first run of the newest folder."""
    newest = library.newest_folder(with_winners=True)
    return next((name for name in library.folders().get(newest, ()) if name in usable), "")


left, right = st.columns([2, 3], gap="medium")
with left:
    titles = {name: library.label(name) for name in usable}
    run = usable[choices.select("run", "Run", titles, usual_run(), gone=why_unusable)]
    section = choices.segments("section", "Section", SECTIONS)
if section == "labels":
    show_audit(run, left, right)
else:
    show_prediction(run, left, right)
