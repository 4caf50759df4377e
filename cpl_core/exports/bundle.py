"""The viewer's scripts and style sheets by the names that they had in release 1.0."""

from importlib.resources import files
from pathlib import Path

from cpl_core.viewer.assets import SOURCE, asset

_ANNOUNCEMENT = 'window.cplPlotly = Plotly;\nwindow.dispatchEvent(new Event("cpl-plotly"));\n'
_ENTRIES = {"component.js": "streamlit-player.js", "page.js": "page.js"}
_ENTRIES |= {"sandbox.js": "streamlit-playground.js", "lesson.js": "streamlit-lesson.js"}


def _is_later(path: Path) -> bool:
    """The playground has files of the same names as the player's."""
    return "playground" in path.relative_to(SOURCE).parts


def script(entry: str) -> str:
    """An entry's bundle, or one module's source."""
    return (
        asset(_ENTRIES[entry])
        if entry in _ENTRIES
        else min(SOURCE.rglob(entry), key=_is_later).read_text("utf-8")
    )


def styles(*names: str) -> str:
    """A host's bundled sheet holds all the others."""
    return asset("site.css" if "page.css" in names else "streamlit.css")


def plotly_script() -> str:
    """All of plotly.js, from the Python package."""
    library = (files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8")
    return f"(function () {{\n{library}\n}}).call(window);\n{_ANNOUNCEMENT}"
