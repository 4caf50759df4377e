"""What every matplotlib export shares: its style, and saving."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from cpl_core.exports.drawing.fonts import fonts_for
from cpl_core.viewer.palette import THEMES

FIGURE_KINDS = ("svg", "pdf", "png")
# In inches, of a paper with two columns.
COLUMN_WIDTH, PAGE_WIDTH = 3.3, 7.0
# In points, of a figure for a paper.
FONT_SIZE = 7
# matplotlib's style is global, and the app serves each viewer on a thread.
_DRAWING = threading.Lock()


@contextmanager
def styled(theme: str, font_size: float, words: str = "") -> Iterator[None]:
    """`words` are the user's, for whose letters fonts are found."""
    fonts = fonts_for(words)
    background, ink = THEMES[theme]
    style: dict[Any, Any] = {
        **dict.fromkeys(["figure.facecolor", "axes.facecolor"], background),
        **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], ink),
        "axes.edgecolor": "#8a8f9866",
        "axes.linewidth": 0.5,
        "axes.titlesize": font_size,
        "font.size": font_size,
        "font.family": list(fonts),
        "legend.frameon": False,
        "lines.markersize": 3.5,
        "text.parse_math": False,
        # Publishers refuse the default Type 3 fonts, but only a TrueType file can be embedded as Type 42.
        "pdf.fonttype": 42 if all(path.lower().endswith(".ttf") for path in fonts.values()) else 3,
    }
    with _DRAWING, matplotlib.rc_context(style):
        yield


def figure_bytes(figure: Figure, kind: str, dpi: int = 300) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format=kind, dpi=dpi)
    return file.getvalue()
