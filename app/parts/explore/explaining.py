"""A player whose Why tab can ask the worker for an explanation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import streamlit as st

from cpl_core.jobs.queue import Job, queue_for
from cpl_core.jobs.requests import ExplanationRequest
from cpl_core.runs.explanations import read_explanations
from cpl_core.viewer.scene import pack_scene
from cpl_core.viewer.views import RunView
from parts.common.installing import can_train
from parts.common.labels import with_field_names
from parts.common.live import keep_fresh
from parts.fields.run_needs import needs_of
from player import show_scene


def _request(asked: Any, views: Sequence[RunView], answer: Job | None) -> ExplanationRequest | None:
    """What comes from the browser is only ever looked up among what the page shows."""
    for place, view in enumerate(views):
        if (
            isinstance(asked, dict)
            and asked.get("run") == place
            and asked.get("row") in view.column("rows").tolist()
        ):
            fields = answer.request.model_dump(include={"data", "plugins", "moved"}) if answer else {}
            return ExplanationRequest(
                **needs_of(view.run) | fields, row=asked["row"], answer=answer and str(answer.path)
            )
    return None


def show_explaining_player(
    views: Sequence[RunView],
    key: str,
    panels: Sequence[Mapping[str, Any]] = (),
    answer: Job | None = None,
    **config: Any,
) -> Any:
    """Returns what `show_scene` does.

    `config` holds the fields of Config in scene.js. `answer` is the job whose samples were added to the one view.
    """
    job = st.session_state.get(remembered := f"explaining in {key}")
    is_pending, explains = bool(job and job.poll()), can_train()
    if answer:
        views = [
            replace(view, explanations=view.explanations | read_explanations(answer.path)) for view in views
        ]
    error = with_field_names(job.state.error if job else "", lambda _: "" if answer else " under “Runs”")
    stands = job and {"job": job.path.name, "pending": is_pending, "error": error}
    asked = show_scene(
        pack_scene(views, {"key": key, "explains": explains, "asked": stands, **config}, panels)
    )
    if explains and (request := _request(asked.get("explain"), views, answer)):
        job = st.session_state[remembered] = queue_for(request).submit(request)
        is_pending = True
    if job and is_pending:
        keep_fresh(lambda: None, job.poll, was_busy=True, seconds=0.2)
    return asked
