"""Charts of results, drawn with Plotly."""

import html
import textwrap
from typing import Any

import numpy as np
import plotly.graph_objects as go

from cpl_core.exports.charts.results import Axis, Cells, Chart, Marks, Numbers
from cpl_core.viewer.palette import GAIN_COLOURS, RUN_COLOURS, THEMES

MARKED = RUN_COLOURS[2]
MARGIN = {"l": 0, "r": 10, "t": 10, "b": 0}
QUIET = {"displayModeBar": False}


def _plain(text: str, letters: int = 200) -> str:
    return "<br>".join(html.escape(line, quote=False) for line in textwrap.wrap(text, letters))


def _bars(middle: Numbers, ends: tuple[Numbers, Numbers] | None, thickness: float) -> dict[str, Any] | None:
    if ends is None:
        return None
    below, above = np.subtract(middle, ends[0]), np.subtract(ends[1], middle)
    return {"array": above, "arrayminus": below, "width": 0, "thickness": thickness}


def _scatter(marks: Marks) -> go.Scatter:
    shown = {"markers": marks.has_dots, "lines": marks.line, "text": marks.texts}
    return go.Scatter(
        x=marks.x,
        y=marks.y,
        mode="+".join(name for name, is_shown in shown.items() if is_shown),
        marker={"color": marks.colour, "size": 8},
        line={
            "color": marks.colour,
            "width": 1.6 * marks.line,
            "dash": "dot" if marks.is_dashed else "solid",
        },
        error_x=_bars(marks.x, marks.x_ends, 2),
        error_y=_bars(marks.y, marks.y_ends, 1),
        text=[f"{_plain(text)} " for text in marks.texts],
        textposition="middle left",
        name=_plain(marks.label),
        showlegend=bool(marks.label),
        hoverinfo="x+y+name" if marks.label else "x" if marks.x_ends else "skip",
    )


def _heatmap(cells: Cells) -> go.Heatmap:
    return go.Heatmap(
        z=cells.values,
        text=np.where(cells.is_bold, "<b>" + cells.texts + "</b>", cells.texts),
        texttemplate="%{text}",
        textfont={"color": THEMES["light"][1], "size": 13},
        customdata=cells.details,
        hovertemplate="%{customdata}<extra></extra>",
        colorscale=GAIN_COLOURS,
        zmin=-1,
        zmax=1,
        showscale=False,
        xgap=2,
        ygap=2,
    )


def _axis(axis: Axis, letters: int, has_grid: bool) -> dict[str, Any]:
    ticks = {
        "tickvals": list(axis.ticks),
        "ticktext": [_plain(text, letters) for text in axis.ticks.values()],
    }
    return (ticks if axis.ticks else {}) | {
        "title": _plain(axis.title, 42),
        "type": "log" if axis.is_log else "linear",
        "range": axis.ends,
        "hoverformat": ".3~f",
        "fixedrange": True,
        "zeroline": False,
        **({} if has_grid else {"showgrid": False}),
    }


def chart_figure(chart: Chart) -> go.Figure:
    """The page shows its title."""
    traces = [*map(_scatter, chart.marks), *([_heatmap(chart.cells)] if chart.cells else [])]
    return go.Figure(traces).update_layout(
        height=70 + round(22 * chart.height),
        margin=MARGIN,
        showlegend=any(marks.label for marks in chart.marks),
        xaxis=_axis(chart.x, 11, not chart.cells),
        yaxis=_axis(chart.y, 200, not chart.cells),
    )
