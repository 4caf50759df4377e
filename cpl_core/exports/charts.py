"""Charts of results, drawn with matplotlib."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from cpl_core.exports.canvas import figure_bytes, styled
from cpl_core.exports.fonts import legible
from cpl_core.viewer.charts import Cells, Chart, Marks
from cpl_core.viewer.palette import GAIN_COLOURS

# In inches.
_WIDTH, _LINE, _FRAME = 6, 0.18, 0.7
_TITLE_LETTERS = 72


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
        axes.text(column, row, text, ha="center", va="center", weight=weight)


def _draw(axes: Axes, chart: Chart) -> None:
    for marks in chart.marks:
        _draw_marks(axes, marks)
    if chart.cells:
        _draw_cells(axes, chart.cells)
    for name, axis, letters in (("x", chart.x, 10), ("y", chart.y, 200)):
        axes.set(**{f"{name}label": legible(axis.title)} | ({f"{name}scale": "log"} if axis.is_log else {}))
        if axis.ticks:
            labels = [textwrap.fill(legible(text), letters) for text in axis.ticks.values()]
            getattr(axes, f"set_{name}ticks")(list(axis.ticks), labels)
        if axis.ends:
            axes.set(**{f"{name}lim": axis.ends})
    axes.minorticks_off()
    axes.set_title(textwrap.fill(legible(chart.title), _TITLE_LETTERS), loc="left")
    if any(marks.label for marks in chart.marks):
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def charts_bytes(charts: Sequence[Chart], kind: str, columns: int = 1, dpi: int = 300) -> bytes:
    """One figure, with the charts in reading order."""
    rows = [charts[start : start + columns] for start in range(0, len(charts), columns)]
    heights = [
        max(_FRAME + _LINE * (chart.height + len(chart.title) // _TITLE_LETTERS) for chart in row)
        for row in rows
    ]
    width = max([_WIDTH, *(1.8 + 0.7 * len(chart.x.ticks) for chart in charts if chart.cells)])
    with styled("light", 8, "".join(chart.words for chart in charts)):
        figure = Figure((width * len(rows[0]), sum(heights)), layout="constrained")
        grid = figure.add_gridspec(len(rows), len(rows[0]), height_ratios=heights)
        for place, chart in enumerate(charts):
            _draw(figure.add_subplot(grid[divmod(place, columns)]), chart)
        return figure_bytes(figure, kind, dpi)
