"""Choosing the runs of a scene. The choice lives in the URL."""

import os
from collections.abc import Sequence

import streamlit as st

from cpl_core.limits import MAX_RUNS_IN_SCENE
from cpl_core.locations import read_only
from cpl_core.runs.reader import Run
from parts.choices import LinkedChoices, distinct
from parts.library import FIRST_DEMO, Library, folder_of, folder_title, read_library


def open_in_player(names: list[str]) -> None:
    st.switch_page("views/explore.py", query_params={"run": names[:MAX_RUNS_IN_SCENE]})


def play_from(choices: LinkedChoices, runs: Sequence[Run]) -> None:
    st.session_state[f"{choices.page} left at"] = choices.shown
    open_in_player(read_library().names_of(runs))


def come_back_from_player(choices: LinkedChoices) -> None:
    """Opening runs leaves a page in the history with the player's address, and Back lands there."""
    if "run" in st.query_params:
        st.query_params.from_dict(st.session_state.get(f"{choices.page} left at", {}))


def _choose(names: list[str]) -> None:
    # An empty value keeps an emptied scene from falling back to the demo.
    st.query_params["run"] = names or [""]


def asked_names(library: Library) -> list[str]:
    """From the URL; else the scene last seen, the newest runs of a folder that the user named, or the demo."""
    if "run" not in st.query_params:
        own = [name for name in library.runs if name.startswith("runs/")]
        if last := [name for name in st.session_state.get("scene", []) if name in library.runs]:
            _choose(last)
        elif own and os.environ.get("CPL_RUNS_DIR") and not read_only():
            newest = max(own, key=lambda name: library.runs[name].path.stat().st_mtime)
            _choose(library.opening_scene(folder_of(newest)))
        else:
            return library.opening_scene(FIRST_DEMO)
    st.session_state["scene"] = list(dict.fromkeys(filter(None, st.query_params.get_all("run"))))[
        :MAX_RUNS_IN_SCENE
    ]
    return st.session_state["scene"]


def show_picker(library: Library, names: list[str]) -> None:
    folders, state = library.folders(), st.session_state
    # With no runs no folder is chosen, so that choosing any one is a change.
    folder = folder_of(names[0]) if names else state.get("folder") or FIRST_DEMO
    state["folder"] = folder if names else None
    state["picked"] = names
    st.selectbox(
        "Folder of runs",
        list(folders),
        format_func=folder_title,
        key="folder",
        placeholder="Choose a folder",
        on_change=lambda: _choose(library.opening_scene(state["folder"] or "")),
        label_visibility="collapsed",
        width=200,
    )
    labels = distinct(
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
        label_visibility="collapsed",
        wrap=False,
    )
