"""Runs side by side in the player."""

import streamlit as st

from parts.choices import distinct
from parts.explaining import show_explaining_player
from parts.export_menu import show_export_menu
from parts.library import current, folder_of, read_library
from parts.live import keep_fresh, started_views
from parts.messages import as_text, show_notes
from parts.picker import asked_names, show_picker
from parts.umap_menu import linked_umap, show_umap_menu, show_umap_progress, umap_hint

library, umap = read_library(), linked_umap()
asked = asked_names(library)
names = [name for name in asked if name in library.runs]
runs = [library.runs[name] for name in names]

with st.container(key="controls", horizontal=True, vertical_alignment="center"):
    show_picker(library, names)
    if library.broken:
        with st.popover(f"{len(library.broken)} unreadable"):
            show_notes(list(library.broken.values())[:20])
    if st.button("Trust", help="Calibration, ranges of grades, and which columns matter", disabled=not runs):
        st.session_state["trust is open"] = True
    show_umap_menu(runs, umap)
    show_export_menu([run for run in runs if run.epochs], umap)

show_notes(
    library.broken.get(name, f"The link names the run {name!r}, which is not here. Choose another above.")
    for name in asked
    if name not in library.runs
)
show_umap_progress(runs)
for run in runs:
    if run.progress.message:
        st.warning(as_text(f"{run.title}: {run.progress.message}"))


@st.dialog(
    "How far to trust the grades",
    width="large",
    on_dismiss=lambda: st.session_state.pop("trust is open", None),
)
def trust() -> None:
    # Its charts load Plotly's Python side, which the first page does without.
    from parts.trust_view import show_trust

    titles = distinct({name: library.label(name, folder_of(names[0])) for name in names})
    show_trust({titles[name]: [library.runs[name]] for name in names}, "explore")


if runs and st.session_state.get("trust is open"):
    trust()


def draw() -> None:
    if views := started_views([run.path for run in runs], umap):
        show_explaining_player(
            views,
            "explore",
            link=asked,
            umapHint=umap_hint(umap),
        )
    elif runs:
        st.info(
            "There is nothing to play yet. If these runs are not training, start them again, or choose others."
        )
    else:
        st.info("Choose a folder or some runs above to watch them learn.")


keep_fresh(draw, lambda: any(run.path.exists() and current(run.path).status == "running" for run in runs))
