"""Asking for what a stored run needs and its folder does not hold: its own code, and its data if that has moved."""

from pathlib import Path
from typing import Any

import streamlit as st

from cpl_core.common.locations import DEMOS
from cpl_core.methods.own import installed_methods
from cpl_core.runs.reader import Run
from parts.common.forms import about, recalled
from parts.common.installing import can_train
from parts.common.labels import LABELS
from parts.common.messages import as_text
from parts.fields.paths import path_of, typed_path


def _code_fields(run: Run) -> dict[str, str]:
    """For each piece of the run's own code that is not installed, the label of its field."""
    members = [member.own_method for member in run.info.vote.members] if run.info.vote else []
    origins = dict.fromkeys(code.origin for code in (*run.info.own_code, *members) if code)
    installed = {method.origin for method in installed_methods().values()} if origins else set()
    return {
        origin: as_text(f"{LABELS['plugin']} that holds {origin.rpartition(':')[2]}")
        for origin in origins
        if origin not in installed
    }


def needs_of(run: Run) -> dict[str, Any]:
    """The fields of a `RunRequest`, from what was typed into those of `ask_for_code` and `ask_for_data`."""
    with about(run.path):
        files = [path_of(recalled(label, "")) for label in _code_fields(run).values()]
    with about(run.info.data.fingerprint):
        moved = path_of(recalled(LABELS["data"], ""))
    return {
        "run": str(run.path),
        "plugins": [str(file) for file in files if file],
        "moved": moved and str(moved),
    }


def ask_for_code(run: Run) -> None:
    """The fields start empty: a run's folder never decides what code is run."""
    for origin, label in _code_fields(run).items() if can_train() else ():
        with about(run.path):
            typed_path(label, "Its code is run.")
        st.caption(as_text(f"This run was trained with {origin}."))


def ask_for_data(run: Run, always: bool = False) -> None:
    """Unless `always`, the field is there only where the data is not."""
    if not (can_train() and run.info.kind) or run.info.data.in_memory or run.path.is_relative_to(DEMOS):
        return
    # The readers need training's packages, which a host that only shows runs lacks.
    from cpl_core.data.builtin import BUILTIN
    from cpl_core.grading.stored_run import trained_spec

    source = trained_spec(run).source
    if source not in BUILTIN and (always or needs_of(run)["moved"] or not Path(str(source)).exists()):
        with about(run.info.data.fingerprint):
            where = f"It was at {source}." if source else "A kept winner does not know where it was."
            typed_path(LABELS["data"], as_text(where))
