"""Text that fits a width, and a legend that fits its figure. Widths are in inches, in the current style's font."""

import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.figure import FigureBase
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from cpl_core.exports.drawing.fonts import legible

# In font sizes: a legend's handle with the gaps around it, and the height of a line.
_HANDLE, LINE = 3.0, 1.3


def line_height() -> float:
    return LINE * matplotlib.rcParams["font.size"] / 72


def text_width(text: str) -> float:
    """Of its longest line. Hinting makes small print a little wider than its outline."""
    font = FontProperties()
    widths = [
        text_to_path.get_text_width_height_descent(line, font, False)[0] for line in text.split("\n") if line
    ]
    return 1.03 * max(widths, default=0) / 72


def wrapped(text: str, width: float, most_lines: int | None = None) -> str:
    # Where an SVG holds text and not its outlines, the browser finds a font.
    text = lines = text if matplotlib.rcParams["svg.fonttype"] == "none" else legible(text)
    letters = len(text)
    while letters > 4 and (found := text_width(lines)) > width:
        letters = max(4, min(letters - 1, int(max(map(len, lines.split("\n"))) * width / found) + 1))
        lines = textwrap.fill(text, letters, max_lines=most_lines, placeholder="…")
    return lines


class Legend:
    """In as many columns as fit, with long entries wrapped."""

    def __init__(self, handles: Sequence[Artist], labels: Sequence[str], width: float) -> None:
        handle = _HANDLE * matplotlib.rcParams["font.size"] / 72
        self._handles, self._labels = handles, [wrapped(label, width - handle - 0.05) for label in labels]
        widths, count = [text_width(label) + handle for label in self._labels], len(labels)
        for rows in range(1, count + 1):
            # matplotlib fills one column after another, and the first ones get the entries that are left over.
            self._columns = -(-count // rows)
            each, spare = divmod(count, self._columns)
            starts = [column * each + min(column, spare) for column in range(self._columns + 1)]
            spans = list(map(slice, starts, starts[1:]))
            if sum(max(widths[span]) for span in spans) <= width:
                break
        lines = (
            max(sum(label.count("\n") + 1 for label in self._labels[span]) for span in spans) if count else 0
        )
        self.height = (lines + 0.5) * line_height() if count else 0.0

    def draw(self, owner: FigureBase, **place: Any) -> None:
        if self._labels:
            spacing: dict[str, Any] = {
                "handlelength": 1.5,
                "handletextpad": 0.5,
                "columnspacing": 1.0,
                "labelspacing": 0.25,
            }
            owner.legend(
                self._handles,
                self._labels,
                ncols=self._columns,
                borderaxespad=0.1,
                borderpad=0.1,
                **spacing | place,
            )
