"""Charts of results, drawn with matplotlib."""

import textwrap
from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from cpl_core.exports.canvas import figure_bytes, styled
from cpl_core.exports.fonts import legible
from cpl_core.viewer.charts import Cells, Chart, Marks
from cpl_core.viewer.palette import GAIN_COLOURS

# In inches.
_WIDTH, _FRAME = 6, 0.7
# In font sizes: the height of a line, and a letter's usual width.
_LINE, _LETTER = 1.62, 0.58


def _draw_marks(axes: Axes, marks: Marks) -> None:
    axes.plot(
        marks.x,
        marks.y,
        color=marks.colour,
        marker="o" if marks.has_dots else "",
        markersize=3.5,
        linewidth=marks.line,
        linestyle=":" if marks.is_dashed else "-",
        label=legible(marks.label),
    )
    if marks.x_ends:
        axes.hlines(marks.y, *marks.x_ends, colors=marks.colour)
    if marks.y_ends:
        axes.vlines(marks.x, *marks.y_ends, colors=marks.colour, linewidth=0.6)
    for x, y, text in zip(marks.x, marks.y, marks.texts, strict=False):
        axes.annotate(text, (x, y), (-4, 0), textcoords="offset points", ha="right", va="center")


def _draw_cells(axes: Axes, cells: Cells) -> None:
    colours = LinearSegmentedColormap.from_list("gains", GAIN_COLOURS)
    axes.imshow(cells.values, colours, vmin=-1, vmax=1, aspect="auto")
    for (row, column), text in np.ndenumerate(cells.texts):
        weight = "bold" if cells.is_bold[row, column] else None
        axes.text(column, row, text, ha="center", va="center", weight=weight, size="small")
    axes.tick_params("x", labelsize="small")


def _wrapped(text: str, inches: float) -> str:
    letters = int(72 * inches / _LETTER / matplotlib.rcParams["font.size"])
    return textwrap.fill(legible(text), max(6, letters), break_long_words=False)


def _label_room(chart: Chart) -> float:
    """The inches to the left of its axes."""
    longest = max(map(len, chart.y.ticks.values()), default=6)
    return 0.1 + longest * _LETTER * matplotlib.rcParams["font.size"] / 72


def _draw(axes: Axes, chart: Chart, width: float) -> None:
    room = width - _label_room(chart)
    for marks in chart.marks:
        _draw_marks(axes, marks)
    if chart.cells:
        _draw_cells(axes, chart.cells)
    for name, axis, tick_room in (("x", chart.x, room / max(1, len(chart.x.ticks))), ("y", chart.y, width)):
        axes.set(
            **{f"{name}label": _wrapped(axis.title, room)} | ({f"{name}scale": "log"} if axis.is_log else {})
        )
        if axis.ticks:
            labels = [_wrapped(text, tick_room) for text in axis.ticks.values()]
            getattr(axes, f"set_{name}ticks")(list(axis.ticks), labels)
        if axis.ends:
            axes.set(**{f"{name}lim": axis.ends})
    axes.minorticks_off()
    axes.set_title(_wrapped(chart.title, room), loc="left")
    if any(marks.label for marks in chart.marks):
        beside = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
        axes.legend(**beside if width >= _WIDTH else {"loc": "lower left", "bbox_to_anchor": (0, 1)})


def _height(chart: Chart, width: float) -> float:
    lines = chart.height + _wrapped(chart.title, width - _label_room(chart)).count("\n")
    lines += sum(bool(marks.label) for marks in chart.marks) * (width < _WIDTH)
    return _FRAME + lines * _LINE * matplotlib.rcParams["font.size"] / 72


def charts_bytes(
    charts: Sequence[Chart], kind: str, columns: int = 1, dpi: int = 300, width: float = _WIDTH
) -> bytes:
    """One figure, with the charts in reading order. Each is `width` inches wide, or as wide as its cells need."""
    rows = [charts[start : start + columns] for start in range(0, len(charts), columns)]
    font_size = 8 if width >= _WIDTH else 6
    with styled("light", font_size, "".join(chart.words for chart in charts)):
        cell = 6.8 * _LETTER * font_size / 72
        width = max(
            [width, *(_label_room(chart) + cell * len(chart.x.ticks) for chart in charts if chart.cells)]
        )
        heights = [max(_height(chart, width) for chart in row) for row in rows]
        figure = Figure((width * len(rows[0]), sum(heights)), layout="constrained")
        grid = figure.add_gridspec(len(rows), len(rows[0]), height_ratios=heights)
        for place, chart in enumerate(charts):
            _draw(figure.add_subplot(grid[divmod(place, columns)]), chart, width)
        return figure_bytes(figure, kind, dpi)
