"""The viewer as Streamlit components. cpl_core/viewer/source/hosts holds their other side."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import streamlit as st

from cpl_core.viewer.assets import asset
from cpl_core.viewer.palette import sandbox_palettes
from cpl_core.viewer.scene import pack_scene
from cpl_core.viewer.views import RunView


def _component(name: str) -> Callable[..., Any]:
    # Plotly styles its charts from the page's head, which a shadow root would shut out.
    return st.components.v2.component(
        f"cpl_{name}", js=asset(f"streamlit-{name}.js"), css=asset("streamlit.css"), isolate_styles=False
    )


def _load_plotly() -> None:
    """Apart from the scene and after it: the layouts play at once, and the browser keeps the library."""
    loader = f"if (!window.cplPlotly) {{\n{asset('plotly.js')}\n}}\nexport default function () {{}}\n"
    st.components.v2.component("cpl_plotly", js=loader)(key="cpl-plotly")


def show_scene(scene: bytes) -> Any:
    """Returns what the viewer has just asked to have explained, if anything."""
    shown = _component("player")(key="cpl-player", data=scene, on_explain_change=lambda: None)
    _load_plotly()
    return shown.get("explain")


def show_player(
    views: Sequence[RunView], key: str, panels: Sequence[Mapping[str, Any]] = (), **config: Any
) -> None:
    """`config` holds the fields of Config in scene.js."""
    show_scene(pack_scene(views, {"key": key, **config}, panels))


def player_state(player: str, menu: str) -> str:
    """That of the player with this key, as it was when the element with the key `menu` was last clicked."""
    data = {"player": player, "menu": f".st-key-{menu}"}
    state = _component("state")(key="cpl-state", data=data, on_state_change=lambda: None).get("state")
    return state if isinstance(state, str) else ""


def show_sandbox() -> None:
    _component("sandbox")(key="cpl-sandbox", data=sandbox_palettes())


def show_lesson_bar(titles: Sequence[str], step: int, on_move: Callable[[int], None]) -> None:
    """Steps count from 1."""

    def moved() -> None:
        if isinstance(target := st.session_state["cpl-lesson"].get("step"), int):
            on_move(target)

    _component("lesson")(key="cpl-lesson", data={"titles": list(titles), "step": step}, on_step_change=moved)
