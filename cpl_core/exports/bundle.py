"""The browser's ES modules as one script, which both Streamlit and a lone HTML file can inline."""

import re
from functools import cache
from importlib.resources import files

from cpl_core.locations import APP

_IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w-]+\.js)";\n', re.MULTILINE)


@cache
def script(entry: str) -> str:
    """The module `entry` after all that it imports. Top-level names must differ between modules."""
    bodies: dict[str, str] = {}

    def add(name: str) -> None:
        if name not in bodies:
            source = (APP / "player" / name).read_text("utf-8")
            for imported in _IMPORT.findall(source):
                add(imported)
            bodies[name] = _IMPORT.sub("", source)

    add(entry)
    return "\n".join(bodies.values())


@cache
def styles(*names: str) -> str:
    return "\n".join((APP / "player" / name).read_text("utf-8") for name in names)


@cache
def plotly_script() -> str:
    """The plotly.js inside the Python package, so that nothing is fetched."""
    library = (files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8")
    return f'(function () {{\n{library}\n}}).call(window);\nwindow.dispatchEvent(new Event("cpl-plotly"));\n'
