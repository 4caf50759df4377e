"""The browser components. Each is plain ES modules from this folder, joined by `cpl_core.exports.bundle`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import streamlit as st

from cpl_core.exports.bundle import plotly_script, script, styles
from cpl_core.viewer.palette import class_colours
from cpl_core.viewer.scene import pack_scene
from cpl_core.viewer.views import RunView

SANDBOX_MOST_CLASSES = 12


def _component(name: str, entry: str, *sheets: str) -> Callable[..., Any]:
    # Plotly styles its charts from the page's head, which a shadow root would shut out.
    return st.components.v2.component(
        name, js=script(entry), css=styles("shared.css", *sheets), isolate_styles=False
    )


def _load_plotly() -> None:
    """Apart from the scene and after it: the layouts play at once, and the browser keeps the library."""
    loader = f"if (!window.Plotly) {{\n{plotly_script()}}}\nexport default function () {{}}\n"
    st.components.v2.component("cpl_plotly", js=loader)(key="cpl-plotly")


def show_player(
    views: Sequence[RunView], key: str, panels: Sequence[Mapping[str, Any]] = (), **config: Any
) -> None:
    """`config` holds the fields of Config in scene.js."""
    scene = pack_scene(views, {"key": key, **config}, panels)
    _component("cpl_player", "component.js", "player.css")(key="cpl-player", data=scene)
    _load_plotly()


def show_sandbox() -> None:
    palettes = {count: class_colours(count).tolist() for count in range(2, SANDBOX_MOST_CLASSES + 1)}
    _component("cpl_sandbox", "sandbox.js", "sandbox.css")(key="cpl-sandbox", data=palettes)


def show_lesson_bar(titles: Sequence[str], step: int, on_move: Callable[[int], None]) -> None:
    """Steps count from 1."""

    def moved() -> None:
        if isinstance(target := st.session_state["cpl-lesson"].get("step"), int):
            on_move(target)

    data = {"titles": list(titles), "step": step}
    _component("cpl_lesson", "lesson.js")(key="cpl-lesson", data=data, on_step_change=moved)
