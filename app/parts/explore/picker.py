"""Choosing the runs of a scene."""

import os

import streamlit as st

from cpl_core.common.limits import MAX_RUNS_IN_SCENE
from cpl_core.common.locations import read_only
from parts.common import choices
from parts.common.library import FIRST_SCENE, Library, folder_of, folder_title


def _choose(names: list[str]) -> None:
    # An empty value keeps an emptied scene from falling back to the demo.
    choices.go(run=names or [""])


def asked_names(library: Library) -> list[str]:
    """From the address; else the newest runs of a folder that the user named, or the demo."""
    if (names := choices.asked_all("run")) is None:
        names = st.session_state["defaults"].setdefault("run", _opening_scene(library))
        choices.show_unasked("run", names)
    return list(dict.fromkeys(filter(None, names)))[:MAX_RUNS_IN_SCENE]


def _opening_scene(library: Library) -> list[str]:
    is_named = os.environ.get("CPL_RUNS_DIR") and not read_only()
    return (
        library.opening_scene(folder)
        if is_named and (folder := library.newest_folder())
        else list(FIRST_SCENE)
    )


def show_picker(library: Library, names: list[str]) -> None:
    folders, state = library.folders(), st.session_state
    # With no runs no folder is chosen, so that choosing any one is a change.
    folder = folder_of(names[0]) if names else ""
    state["folder"] = folder or None
    state["picked"] = names
    st.selectbox(
        "Folder of runs",
        list(folders),
        format_func=folder_title,
        key="folder",
        placeholder="Choose a folder",
        on_change=lambda: _choose(library.opening_scene(state["folder"] or "")),
    )
    labels = choices.distinct(
        {name: library.label(name, folder) for name in [*folders.get(folder, []), *library.runs]}
    )
    st.multiselect(
        "Runs",
        list(labels),
        format_func=labels.__getitem__,
        key="picked",
        on_change=lambda: _choose(state["picked"]),
        max_selections=MAX_RUNS_IN_SCENE,
        placeholder="Choose up to eight runs",
        wrap=True,
    )
