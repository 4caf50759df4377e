"""Charts of results, drawn with matplotlib."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D

from cpl_core.exports.charts.results import Cells, Chart, Marks
from cpl_core.exports.drawing.canvas import figure_bytes, styled
from cpl_core.exports.drawing.legends import Legend, line_height, text_width, wrapped
from cpl_core.viewer.palette import GAIN_COLOURS

# In inches.
_WIDTH, _FRAME = 6, 0.25
# In lines of text: the height of a chart's row.
_ROW = 1.2
# Of a chart's width, the most that the names of its rows take.
_NAMES = 0.45


def _line_style(marks: Marks) -> dict[str, Any]:
    dots = {"marker": "o" if marks.has_dots else "", "markersize": 3.5}
    return dots | {
        "color": marks.colour,
        "linewidth": marks.line,
        "linestyle": ":" if marks.is_dashed else "-",
    }


def _draw_marks(axes: Axes, marks: Marks) -> None:
    axes.plot(marks.x, marks.y, **_line_style(marks))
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


def _lines(text: str) -> int:
    return text.count("\n") + bool(text)


class _Fitted:
    """A chart whose texts are wrapped to fit so many inches, and the height that it then needs."""

    def __init__(self, chart: Chart, width: float) -> None:
        self._chart, line = chart, line_height()
        self._rows = [wrapped(text, _NAMES * width) for text in chart.y.ticks.values()]
        room = width - 2 * line - max(map(text_width, self._rows), default=3 * line)
        self._columns = [wrapped(text, room / len(chart.x.ticks)) for text in chart.x.ticks.values()]
        self._title, self._label = wrapped(chart.title, width - line), wrapped(chart.x.title, room)
        named = [marks for marks in chart.marks if marks.label]
        handles = [Line2D([], [], **_line_style(marks)) for marks in named]
        self._legend = Legend(handles, [marks.label for marks in named], width - line)
        rows = chart.height * max([_ROW, *map(_lines, self._rows)])
        texts = _lines(self._title) + _lines(self._label) + max(map(_lines, self._columns), default=1)
        self.height = _FRAME + (rows + texts) * line + self._legend.height

    def draw(self, figure: SubFigure) -> None:
        chart, axes = self._chart, figure.add_subplot()
        for marks in chart.marks:
            _draw_marks(axes, marks)
        if chart.cells:
            _draw_cells(axes, chart.cells)
        for name, axis, ticks in (("x", chart.x, self._columns), ("y", chart.y, self._rows)):
            axes.set(**{f"{name}scale": "log"} if axis.is_log else {})
            if axis.ticks:
                getattr(axes, f"set_{name}ticks")(list(axis.ticks), ticks)
            if axis.ends:
                axes.set(**{f"{name}lim": axis.ends})
        axes.set(xlabel=self._label, ylabel=chart.y.title)
        axes.minorticks_off()
        axes.tick_params("y", length=0)
        if self._title:
            figure.suptitle(self._title, x=0.02, ha="left", size="medium")
        self._legend.draw(figure, loc="outside lower center")


def charts_bytes(
    charts: Sequence[Chart], kind: str, columns: int = 1, dpi: int = 300, width: float = _WIDTH
) -> bytes:
    """One figure, with the charts in reading order. Each is `width` inches wide, or as wide as its cells need."""
    with styled("light", 8 if width >= _WIDTH else 7, "".join(chart.words for chart in charts)):
        needed = [
            max(map(text_width, chart.y.ticks.values()))
            + 2 * line_height()
            + text_width("+0.000*") * len(chart.x.ticks)
            for chart in charts
            if chart.cells
        ]
        width, columns = max([width, *needed]), min(columns, len(charts))
        fitted = [_Fitted(chart, width) for chart in charts]
        heights = [
            max(own.height for own in fitted[start : start + columns])
            for start in range(0, len(charts), columns)
        ]
        figure = Figure((width * columns, sum(heights)), layout="constrained")
        cells = figure.subfigures(
            len(heights), columns, squeeze=False, height_ratios=heights, wspace=0, hspace=0
        )
        for chart, cell in zip(fitted, cells.flat, strict=False):
            chart.draw(cell)
        return figure_bytes(figure, kind, dpi)
