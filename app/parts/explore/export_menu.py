"""The exports of a scene."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import streamlit as st

from cpl_core.analysis.geometry.samples import GEOMETRY
from cpl_core.common.errors import UserError
from cpl_core.exports.formats import MAX_FIGURE_EPOCHS, ExportOptions, export_notes
from cpl_core.projections.umap_cache import UmapSettings, umap_path
from cpl_core.runs.reader import Run
from cpl_core.viewer.state import SceneState, read_state
from cpl_core.viewer.views import run_names
from parts.common.choices import distinct
from parts.common.export_work import draw_clip, drawn_clip, file_bytes
from parts.common.forms import kept
from parts.common.messages import as_text, mistakes_shown
from player import player_state

_CHOICES: dict[str, tuple[str, dict[str, str]]] = {
    "Player, as one HTML file": ("html", {}),
    "Clip, MP4": ("mp4", {}),
    "Clip, GIF": ("gif", {}),
    "Figure, PDF": ("pdf", {}),
    "Figure, SVG": ("svg", {}),
    "Figure, PNG": ("png", {}),
    "P against Q by epoch, PDF": ("pdf", {"table": "distributions"}),
    "Geometry by epoch, PDF": ("pdf", {"table": "curves"}),
    "Plotted points, CSV": ("csv", {"table": "points"}),
    "Curves, CSV": ("csv", {"table": "curves"}),
    "One run's arrays, NPZ": ("npz", {}),
}
_WIDTHS = {None: "By the number of runs", 3.3: "One column, 3.3 in", 7.0: "Two columns, 7 in"}


@st.fragment
def show_export_menu(runs: Sequence[Run], umap: UmapSettings) -> None:
    with st.container(key="export", width="content", gap=None):
        # Its content is drawn only once it is open, and so from the state that the opening click sent.
        menu = st.popover("Export", disabled=not runs, key="export-menu", on_change="rerun")
        scene = player_state("explore", "export")
    if not (runs and menu.open):
        return
    with menu, mistakes_shown():
        kind, fixed = _CHOICES[st.selectbox("What", list(_CHOICES), width=320, **kept("export kind"))]
        is_figure, is_clip = kind in ("pdf", "svg", "png"), kind in ("mp4", "gif")
        options: dict[str, Any] = {"umap": umap, "scene": f"#{scene}", **fixed}
        state, table = read_state(scene), fixed.get("table")
        is_still = table == "points" or (is_figure and not table)
        if (
            (is_still or is_clip)
            and state.view == "umap"
            and state.depth == 1
            and not all(umap_path(run, umap).exists() for run in runs)
        ):
            raise UserError("Some of these runs have no UMAP view yet. Compute it, or choose another view.")
        if is_figure or is_clip:
            options["theme"] = st.radio(
                "Colours", ["Light", "Dark"], horizontal=True, **kept("colours")
            ).lower()
        if is_figure and table == "curves":
            options["metric"] = st.selectbox(
                "Measure",
                list(GEOMETRY),
                format_func=lambda name: GEOMETRY[name].title,
                width=320,
                **kept("measure"),
            )
        if (is_still and state.depth == 1) or table == "distributions":
            options["epochs"] = st.multiselect(
                "Epochs",
                sorted({epoch for run in runs for epoch in run.epochs}),
                format_func="{:g}".format,
                max_selections=MAX_FIGURE_EPOCHS,
                placeholder="The one that is shown" if is_still else "The first, a quarter in, and the last",
                select_all=False,
                width=320,
                # It is not kept, or it would overrule the epoch of a later scene.
                key=f"export epochs {scene} {[str(run.path) for run in runs]}",
            )
        if is_still or is_clip or kind == "html":
            st.caption(_what_is_shown(state, kind, options.get("epochs", ())), width=320)
        if is_figure:
            options["width"] = st.radio(
                "Width", list(_WIDTHS), format_func=_WIDTHS.__getitem__, **kept("width")
            )
        chosen, name = ExportOptions(**options), f"cpl-{fixed.get('table', 'layouts')}.{kind}"
        if kind == "npz":
            runs = [_one_of(runs)]
            name = f"{runs[0].path.name}.npz"
        for note in export_notes(runs, kind, chosen):
            st.caption(as_text(note), width=320)
        content = _clip(runs, kind, chosen) if is_clip else partial(file_bytes, runs, kind, chosen)
        if content:
            st.download_button("Download", content, name, on_click="ignore", type="primary")


def _what_is_shown(state: SceneState, kind: str, epochs: Sequence[float]) -> str:
    when = "at the epochs chosen here" if epochs else "as it is now"
    view = {"umap": "UMAP", "space": "3-D" if kind == "html" else "linear"}.get(state.view, "linear")
    return f"It shows the scene {when}, {'at its depth' if state.depth < 1 else f'in the {view} view'}."


def _one_of(runs: Sequence[Run]) -> Run:
    by_path = {str(run.path): run for run in runs}
    titles = distinct(dict(zip(by_path, run_names(runs), strict=True)))
    return by_path[
        st.selectbox(
            "Of", list(by_path), format_func=titles.__getitem__, width=320, **kept(f"one of {list(by_path)}")
        )
    ]


def _clip(runs: Sequence[Run], kind: str, options: ExportOptions) -> bytes | None:
    clip, place = drawn_clip(runs, kind, options), st.empty()
    if clip is None and place.button("Draw the clip", type="primary", help="It takes up to a minute."):
        with mistakes_shown():
            clip = draw_clip(runs, kind, options)
            place.empty()
    return clip
