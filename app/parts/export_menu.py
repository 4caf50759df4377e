"""The exports of a scene."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import streamlit as st

from cpl_core.exports.formats import MAX_FIGURE_EPOCHS, ExportOptions
from cpl_core.projections.umap_cache import UmapSettings, umap_path
from cpl_core.runs.reader import Run
from parts.export_work import draw_clip, drawn_clip, file_bytes
from parts.messages import mistakes_shown

_CHOICES: dict[str, tuple[str, dict[str, str]]] = {
    "Player, as one HTML file": ("html", {}),
    "Clip, MP4": ("mp4", {}),
    "Clip, GIF": ("gif", {}),
    "Figure, PDF": ("pdf", {}),
    "Figure, SVG": ("svg", {}),
    "Figure, PNG": ("png", {}),
    "Plotted points, CSV": ("csv", {"table": "points"}),
    "Curves, CSV": ("csv", {"table": "curves"}),
    "First run's arrays, NPZ": ("npz", {}),
}
_WIDTHS = {None: "By the number of runs", 3.3: "One column, 3.3 in", 7.0: "Two columns, 7 in"}


@st.fragment
def show_export_menu(runs: Sequence[Run], umap: UmapSettings) -> None:
    with st.popover("Export", disabled=not runs):
        if not runs:
            return
        kind, fixed = _CHOICES[st.selectbox("What", list(_CHOICES), width=320)]
        is_figure, is_clip = kind in ("pdf", "svg", "png"), kind in ("mp4", "gif")
        has_epochs = is_figure or fixed.get("table") == "points"
        options: dict[str, Any] = {"umap": umap, **fixed}
        if (has_epochs or is_clip) and all(umap_path(run, umap).exists() for run in runs):
            options["view"] = st.radio("View", ["Linear", "UMAP"], horizontal=True).lower()
        if is_figure or is_clip:
            options["theme"] = st.radio("Colours", ["Light", "Dark"], horizontal=True).lower()
        if has_epochs:
            options["epochs"] = st.multiselect(
                "Epochs",
                sorted({epoch for run in runs for epoch in run.epochs}),
                format_func="{:g}".format,
                max_selections=MAX_FIGURE_EPOCHS,
                placeholder="Early, a quarter in, and the last",
                width=320,
            )
        if is_figure:
            options["width"] = st.radio("Width", list(_WIDTHS), format_func=_WIDTHS.__getitem__)
        chosen, name = ExportOptions(**options), f"cpl-{fixed.get('table', 'layouts')}.{kind}"
        content = _clip(runs, kind, chosen) if is_clip else partial(file_bytes, runs, kind, chosen)
        if content:
            st.download_button("Download", content, name, on_click="ignore", type="primary")


def _clip(runs: Sequence[Run], kind: str, options: ExportOptions) -> bytes | None:
    clip, place = drawn_clip(runs, kind, options), st.empty()
    if clip is None and place.button("Draw the clip", type="primary", help="It takes up to a minute."):
        with mistakes_shown():
            clip = draw_clip(runs, kind, options)
            place.empty()
    return clip
