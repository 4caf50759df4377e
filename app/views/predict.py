"""A trained run at work: on new samples, or on its own data's doubtful labels."""

import streamlit as st

from cpl_core.jobs.queue import Queue
from cpl_core.locations import runs_folder
from parts.audit_view import show_audit
from parts.choices import LinkedChoices
from parts.library import read_library
from parts.prediction_view import show_prediction

SECTIONS = {"new": "New samples", "labels": "Doubtful labels"}

queue, library, choices = Queue(runs_folder(), "quick"), read_library(), LinkedChoices("predict")
queue.wake()
job = queue.find(st.query_params.get("job"))
usable = {
    name: run
    for name, run in sorted(library.runs.items(), key=lambda item: item[0].startswith("demo/"))
    if run.progress.status == "finished" and run.info.kind not in (None, "tensors")
}
left, right = st.columns([2, 3], gap="medium")
with left:
    asked = job and getattr(job.state.request, "run", None)
    of_job = next((name for name, run in usable.items() if str(run.path) == asked), "")
    run = usable[choices.select("run", "Run", {name: library.label(name) for name in usable}, of_job)]
    section = choices.section(SECTIONS)
if section == "labels":
    show_audit(run, left, right)
else:
    show_prediction(run, job, left, right)
