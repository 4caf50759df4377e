"""The viewer as Streamlit components. cpl_core/viewer/source/hosts holds their other side."""

import gzip
from base64 import b64encode
from collections.abc import Callable
from typing import Any

import streamlit as st

from cpl_core.viewer.assets import asset
from cpl_core.viewer.palette import playground_palettes
from cpl_core.viewer.playground import STARTS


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
    """Returns what the viewer has just asked for: a sample to "explain", or the "umap" view."""
    asked = _component("player")(
        key="cpl-player", data=scene, on_explain_change=lambda: None, on_umap_change=lambda: None
    )
    _load_plotly()
    return asked


def keep_page(cookie: str, path: str, query: str) -> None:
    """Sets the cookie, and gives an address that is bare the choices that the page came back with."""
    shell = st.components.v2.component("cpl_shell", js=asset("streamlit-shell.js"))
    shell(key="cpl-shell", data={"cookie": cookie, "page": path, "query": query})


def player_state(player: str, menu: str) -> str:
    """That of the player with this key, as it was when the element with the key `menu` was last clicked."""
    data = {"player": player, "menu": f".st-key-{menu}"}
    state = _component("state")(key="cpl-state", data=data, on_state_change=lambda: None).get("state")
    return state if isinstance(state, str) else ""


def chosen_sample() -> str | None:
    """The key of the sample that was just chosen in the player: "" for none, and "start" for the scene's first."""
    watch = st.components.v2.component("cpl_sample", js=asset("streamlit-sample.js"))
    sample = watch(key="cpl-sample", on_sample_change=lambda: None).get("sample")
    return sample if isinstance(sample, str) else None


def show_playground(page: str) -> None:
    """`page` is one of `STARTS`."""
    _component("playground")(
        key=f"cpl-{page}", data={"palettes": playground_palettes(), "start": STARTS[page]}
    )


@st.cache_resource(show_spinner="Preparing the lesson")
def _lesson() -> dict[str, Any]:
    from cpl_core.viewer.lesson.course import course, recorded_scenes

    scenes = {name: b64encode(gzip.compress(scene, 6)).decode() for name, scene in recorded_scenes().items()}
    return {
        "steps": [step.described() for step in course()],
        "scenes": scenes,
        "palettes": playground_palettes(),
    }


def show_lesson() -> None:
    _component("lesson")(key="cpl-lesson", data=_lesson())
