"""A player whose Why tab can ask the worker for an explanation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import streamlit as st

from cpl_core.common.locations import read_only, runs_folder
from cpl_core.jobs.queue import ExplanationRequest, Job, Queue
from cpl_core.runs.explanations import read_explanations
from cpl_core.viewer.scene import pack_scene
from cpl_core.viewer.views import RunView
from parts.common.installing import can_train
from parts.common.labels import with_field_names
from parts.common.live import is_pending
from parts.fields.run_needs import moved_data, typed_plugins
from player import show_scene

_POLL_SECONDS = 0.2


def _request(asked: Any, views: Sequence[RunView], answer: Job | None) -> ExplanationRequest | None:
    """What comes from the browser is only ever looked up among what the page shows."""
    for place, view in enumerate(views):
        if (
            isinstance(asked, dict)
            and asked.get("run") == place
            and asked.get("row") in view.column("rows").tolist()
        ):
            answered = answer.state.request.model_dump(include={"data", "plugins", "moved"}) if answer else {}
            answered = {"moved": moved_data(view.run), "plugins": typed_plugins(view.run)} | answered
            return ExplanationRequest(
                run=str(view.run.path), row=asked["row"], answer=answer and str(answer.path), **answered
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
    queue, explains = Queue(runs_folder(), "quick"), can_train() and not read_only()
    name = st.session_state.get(remembered := f"explaining in {key}")
    job = queue.find(name) if name else None
    if answer:
        views = [
            replace(view, explanations=view.explanations | read_explanations(answer.path)) for view in views
        ]
    error = with_field_names(job.state.error if job else "", lambda _: "" if answer else " under “Runs”")
    stands = job and {"job": name, "pending": job.pending, "error": error}
    asked = show_scene(
        pack_scene(views, {"key": key, "explains": explains, "asked": stands, **config}, panels)
    )
    if explains and (request := _request(asked.get("explain"), views, answer)):
        name = st.session_state[remembered] = queue.submit(request).path.name
    elif not (job and job.pending):
        return asked

    @st.fragment(run_every=_POLL_SECONDS)
    def wait() -> None:
        if not is_pending(queue, name):
            st.rerun()

    wait()
    return asked
