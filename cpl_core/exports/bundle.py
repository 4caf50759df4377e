"""The viewer's scripts and style sheets by the names that they had in release 1.0."""

from functools import cache
from importlib.resources import files

from cpl_core.viewer.assets import SOURCE, asset

_ENTRIES = {"component.js": "streamlit-player.js", "page.js": "page.js"}
_ENTRIES |= {"sandbox.js": "streamlit-sandbox.js", "lesson.js": "streamlit-lesson.js"}


def script(entry: str) -> str:
    """An entry's bundle, or one module's source."""
    return asset(_ENTRIES[entry]) if entry in _ENTRIES else styles(entry)


def styles(*names: str) -> str:
    return "\n".join(next(SOURCE.rglob(name)).read_text("utf-8") for name in names)


@cache
def plotly_script() -> str:
    """The plotly.js inside the Python package, so that nothing is fetched."""
    library = (files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8")
    return f'(function () {{\n{library}\n}}).call(window);\nwindow.dispatchEvent(new Event("cpl-plotly"));\n'
