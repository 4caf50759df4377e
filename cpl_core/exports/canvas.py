"""What every matplotlib export shares: its style, and saving."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names

from cpl_core.viewer.palette import THEMES

FIGURE_KINDS = ("svg", "pdf", "png")
# Class names may be in any script. These serve where they are installed.
_FONTS = ("DejaVu Sans", "Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei", "Noto Sans Devanagari")
# matplotlib's style is global, and the app serves each viewer on a thread.
_DRAWING = threading.Lock()


@contextmanager
def styled(theme: str, font_size: float) -> Iterator[None]:
    background, ink = THEMES[theme]
    style: dict[Any, Any] = {
        **dict.fromkeys(["figure.facecolor", "axes.facecolor"], background),
        **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], ink),
        "axes.edgecolor": "#8a8f9866",
        "axes.linewidth": 0.5,
        "axes.titlesize": font_size,
        "font.size": font_size,
        "font.family": [name for name in _FONTS if name in get_font_names()],
        "legend.frameon": False,
        "text.parse_math": False,
        # Publishers refuse the default Type 3 fonts.
        "pdf.fonttype": 42,
    }
    with _DRAWING, matplotlib.rc_context(style):
        yield


def figure_bytes(figure: Figure, kind: str) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format=kind, dpi=300)
    return file.getvalue()
