"""Charts drawn with matplotlib: as a file, or as SVG inside a web page."""

import html
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure, FigureBase
from matplotlib.lines import Line2D

from cpl_core.exports.charts.chart import Bar, Cells, Chart, Marks
from cpl_core.exports.drawing.canvas import FONT_SIZE, figure_bytes, styled
from cpl_core.exports.drawing.legends import Legend, line_height, text_width, wrapped
from cpl_core.viewer.palette import GAIN_COLOURS, THEMES

# In inches.
_WIDTH, _FRAME = 6, 0.25
# Of a chart's width, the most that the names of its rows take.
_NAMES = 0.45
# In lines of text: the height of a row, on paper and on a screen.
_PRINTED_ROW, _SCREEN_ROW = 1.2, 1.6
# Over the light theme. Black text gets no colour in an SVG, and so takes the page's.
_IN_PAGE: dict[Any, Any] = {
    **dict.fromkeys(["figure.facecolor", "axes.facecolor"], "none"),
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], "black"),
    **{f"axes.spines.{side}": False for side in ("left", "right", "top", "bottom")},
    **{"axes.grid": True, "axes.axisbelow": True, "grid.color": "#8a8f9833", "xtick.major.size": 0},
    **dict.fromkeys(["xtick.major.pad", "ytick.major.pad", "axes.labelpad"], 6),
    **{"lines.markersize": 7, "lines.linewidth": 2.2, "svg.fonttype": "none"},
}
# Something that was drawn, and what it says in words.
Reading = tuple[Artist, str]


def _line_style(marks: Marks) -> dict[str, Any]:
    return {
        "color": marks.colour,
        "marker": "o" if marks.dot else "",
        "markersize": marks.dot * matplotlib.rcParams["lines.markersize"],
        "linewidth": marks.line * matplotlib.rcParams["lines.linewidth"] / 1.5,
        "linestyle": ":" if marks.is_dashed else "-",
    }


def _draw_marks(axes: Axes, marks: Marks) -> Reading:
    (line,), pen = axes.plot(marks.x, marks.y, **_line_style(marks)), matplotlib.rcParams["lines.linewidth"]
    if marks.x_ends:
        axes.hlines(marks.y, *marks.x_ends, colors=marks.colour)
    if marks.y_ends:
        axes.vlines(marks.x, *marks.y_ends, colors=marks.colour, linewidth=0.4 * pen)
    if marks.text:
        gap = (-0.5 - line.get_markersize(), 0)
        axes.annotate(
            marks.text, (marks.x[0], marks.y[0]), gap, textcoords="offset points", ha="right", va="center"
        )
    return line, marks.reading


def _draw_bar(axes: Axes, place: int, bar: Bar, is_across: bool) -> Reading:
    drawn = (axes.barh if is_across else axes.bar)(place, bar.value, color=bar.colour)
    axes.grid(False, axis="y" if is_across else "x")
    if is_across:
        end = (max(0, bar.value), place)
        axes.annotate(bar.text, end, (4, 0), textcoords="offset points", va="center", annotation_clip=False)
    else:
        axes.bar_label(drawn, [bar.text])
    return drawn[0], bar.reading


def _draw_cells(axes: Axes, cells: Cells, size: str) -> Iterator[Reading]:
    colours = LinearSegmentedColormap.from_list("gains", GAIN_COLOURS)
    axes.imshow(cells.values, colours, vmin=-1, vmax=1, aspect="auto", interpolation="nearest")
    axes.tick_params("x", labelsize="small")
    axes.grid(False)
    for (row, column), text in np.ndenumerate(cells.texts):
        font: dict[str, Any] = {
            "weight": "bold" if "*" in text else None,
            "size": size,
            "color": THEMES["light"][1],
        }
        yield axes.text(column, row, text, ha="center", va="center", **font), str(cells.readings[row, column])


def _lines(text: str) -> int:
    return text.count("\n") + bool(text)


def _least_width(chart: Chart) -> float:
    """Only the numbers in a grid's cells cannot be wrapped."""
    if not chart.cells:
        return 0
    names = max(map(text_width, chart.y.ticks.values()))
    return names + 2 * line_height() + text_width("+0.000*") * len(chart.x.ticks)


class _Wrapped:
    """A chart whose texts are wrapped to fit so many inches, and the height that it then needs."""

    def __init__(self, chart: Chart, width: float, on_screen: bool = False) -> None:
        self._chart, line = chart, line_height()
        row, self._cell_font = (_SCREEN_ROW, "medium") if on_screen else (_PRINTED_ROW, "small")
        self._rows = [wrapped(text, _NAMES * width) for text in chart.y.ticks.values()]
        room = width - 2 * line - max(map(text_width, self._rows), default=3 * line)
        self._columns = [wrapped(text, room / len(chart.x.ticks)) for text in chart.x.ticks.values()]
        self._title, self._label = wrapped(chart.title, width - line), wrapped(chart.x.title, room)
        named = [marks for marks in chart.marks if marks.label]
        handles = [Line2D([], [], **_line_style(marks)) for marks in named]
        self._legend = Legend(handles, [marks.label for marks in named], width - line)
        rows = chart.height * max([row, *map(_lines, self._rows)])
        texts = _lines(self._title) + _lines(self._label) + max(map(_lines, self._columns), default=1)
        self.height = _FRAME + (rows + texts) * line + self._legend.height

    def draw(self, figure: FigureBase) -> list[Reading]:
        chart, axes = self._chart, figure.add_subplot()
        drawn = [_draw_marks(axes, marks) for marks in chart.marks]
        drawn += [_draw_bar(axes, place, bar, bool(chart.y.ticks)) for place, bar in enumerate(chart.bars)]
        drawn += _draw_cells(axes, chart.cells, self._cell_font) if chart.cells else ()
        if chart.x.is_log:
            axes.set_xscale("log")
        for axis, described, names in (
            (axes.xaxis, chart.x, self._columns),
            (axes.yaxis, chart.y, self._rows),
        ):
            if names:
                axis.set_ticks(list(described.ticks), names)
        axes.set(xlabel=self._label, ylabel=chart.y.title, xlim=chart.x.ends, ylim=chart.y.ends)
        axes.minorticks_off()
        axes.tick_params("y", length=0)
        if self._title:
            figure.suptitle(self._title, x=0.02, ha="left", size="medium")
        self._legend.draw(figure, loc="outside lower center")
        return [(artist, reading) for artist, reading in drawn if reading]


def _words(chart: Chart) -> str:
    ticks = [*chart.x.ticks.values(), *chart.y.ticks.values()]
    return "".join([chart.title, chart.x.title, *ticks, *(marks.label for marks in chart.marks)])


def charts_bytes(
    charts: Sequence[Chart], kind: str, columns: int = 1, dpi: int = 300, width: float = _WIDTH
) -> bytes:
    """One figure, with the charts in reading order. Each is `width` inches wide, or as wide as its cells need."""
    with styled("light", 8 if width >= _WIDTH else FONT_SIZE, "".join(map(_words, charts))):
        width, columns = max([width, *map(_least_width, charts)]), min(columns, len(charts))
        fitted = [_Wrapped(chart, width) for chart in charts]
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


def chart_svg(chart: Chart, pixels: int) -> str:
    """An <svg> element on one line, in the page's own colours and font. The page shows its title.

    Its style has its width as `--width`.
    """
    with styled("light", 11), matplotlib.rc_context(_IN_PAGE), warnings.catch_warnings():
        # The browser draws the letters, with fonts of its own.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        width = max(pixels / 72, _least_width(chart))
        fitted = _Wrapped(replace(chart, title=""), width, on_screen=True)
        figure = Figure((width, fitted.height), layout="constrained")
        readings = fitted.draw(figure)
        for place, (artist, _) in enumerate(readings):
            artist.set_gid(f"reading-{place}")
        svg = figure_bytes(figure, "svg", dpi=144).decode()
    # Its style sheet would apply to the whole page.
    svg = re.sub(r"<(metadata|style)\b.*?</\1>", "", svg.partition("<svg")[2], flags=re.DOTALL)
    tips = [html.escape(reading) for _, reading in readings]
    svg = re.sub(r'<g id="reading-(\d+)">', lambda found: f"<g><title>{tips[int(found[1])]}</title>", svg)
    subject = html.escape(
        " by ".join(filter(None, [chart.y.title, chart.title or chart.x.title])).rstrip(".")
    )
    described = (
        f'role="img" aria-label="Chart: {subject}. {"; ".join(tips)}" style="--width: {72 * width:.0f}px"'
    )
    # Markdown would end the element at a blank line.
    return " ".join(f"<svg {described}{svg}".split())
