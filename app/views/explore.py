"""Runs side by side in the player."""

import streamlit as st

from cpl_core.common.locations import read_only
from parts.common import choices
from parts.common.installing import can_train
from parts.common.library import FIRST_SCENE, current, folder_of, read_library
from parts.common.live import keep_fresh, started_views
from parts.common.messages import as_text, show_notes, show_ways_on
from parts.explore.explaining import show_explaining_player
from parts.explore.export_menu import show_export_menu
from parts.explore.picker import asked_names, show_picker
from parts.explore.umap_menu import (
    compute_umap,
    linked_umap,
    show_umap_progress,
    show_umap_settings,
    umap_hint,
)
from parts.fields.run_needs import ask_for_code, ask_for_data

WHAT_IS_SHOWN = (
    "Watch a network learn to grade. Each dot is a sample, and each triangle is a proxy, "
    "the point that stands for a class."
)


def open_trust() -> None:
    choices.go(trust="yes")
    st.session_state["runs-menu"] = False


library, umap = read_library(), linked_umap()
asked = asked_names(library)
names = [name for name in asked if name in library.runs]
runs = [library.runs[name] for name in names]

with st.container(key="controls", horizontal=True, vertical_alignment="center"):
    with st.container(key="welcome", gap=None):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.title("CPL Explorer", anchor=False, width="content")
            st.page_link("views/learn.py", label="Take the lesson")
            page, address = (
                ("playground", {}) if read_only() else ("train", {"section": "new", "goal": "verdict"})
            )
            st.page_link(f"views/{page}.py", label="Try your own data", query_params=address)
        st.markdown(WHAT_IS_SHOWN)
    with st.popover("Runs", key="runs-menu", on_change="rerun"), st.container(width=420):
        show_picker(library, names)
        st.button(
            "Trust",
            help="Calibration, ranges of grades, and which columns matter",
            disabled=not runs,
            on_click=open_trust,
        )
        if can_train():
            show_umap_settings(umap)
        for run in {run.info.data.fingerprint: run for run in runs}.values():
            ask_for_data(run)
        for run in runs:
            ask_for_code(run)
        if library.broken:
            with st.expander(f"{len(library.broken)} unreadable"):
                show_notes(list(library.broken.values())[:20])
    show_export_menu([run for run in runs if run.epochs], umap)

show_notes(
    library.broken.get(name, f"The run {name!r} is not here. Choose another under “Runs”.")
    for name in asked
    if name not in library.runs
)
if can_train():
    show_umap_progress(runs)
for run in runs:
    if run.progress.message:
        st.warning(as_text(f"{run.title}: {run.progress.message}"))


@st.dialog("How far to trust the grades", width="large", on_dismiss=lambda: choices.go(trust=None))
def trust() -> None:
    # The first page opens sooner without it.
    from parts.results.trust import show_trust

    titles = choices.distinct({name: library.label(name, folder_of(names[0])) for name in names})
    show_trust({titles[name]: [library.runs[name]] for name in names})


if runs and choices.asked("trust"):
    trust()


def draw() -> None:
    if views := started_views([run.path for run in runs], umap):
        answer = show_explaining_player(
            views,
            "explore",
            [{"note": note} for note in FIRST_SCENE.values()] if names == list(FIRST_SCENE) else (),
            link=asked,
            umapHint=umap_hint(umap),
            computesUmap=can_train(),
            initial={"playing": True},
        )
        if answer.get("umap") and can_train():
            compute_umap(runs, umap)
    elif runs:
        st.info(waiting := "There is nothing to play yet. If these runs are not training, start them again.")
        show_ways_on(waiting)
    else:
        st.info("Choose a folder or some runs under “Runs”, to watch them learn.")


def is_training() -> bool:
    return any(run.path.exists() and current(run.path).status == "running" for run in runs)


keep_fresh(draw, is_training, is_training())
