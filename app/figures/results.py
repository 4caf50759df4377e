"""Results with their spread."""

import html
from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go

from cpl_core.viewer.palette import RUN_COLOURS

NEUTRAL, MARKED = RUN_COLOURS[0], RUN_COLOURS[2]
MARGIN = {"l": 0, "r": 10, "t": 10, "b": 0}
QUIET = {"displayModeBar": False}


def interval_figure(
    labels: Sequence[str], intervals: np.ndarray, marked: Sequence[bool], title: str, reference: float
) -> go.Figure:
    return coloured_intervals(
        labels, intervals, [MARKED if one else NEUTRAL for one in marked], title, reference
    )


def coloured_intervals(
    labels: Sequence[str], intervals: np.ndarray, colours: Sequence[str], title: str, reference: float
) -> go.Figure:
    """A row for each label. `intervals` is (rows, 3): the middle, the low end and the high end."""
    figure = go.Figure()
    for colour in dict.fromkeys(colours):
        rows = np.flatnonzero(np.array(colours) == colour)
        middle, low, high = intervals[rows].T
        bars = {"array": high - middle, "arrayminus": middle - low, "width": 0, "color": colour}
        figure.add_scatter(
            x=middle,
            y=rows,
            error_x=bars,
            mode="markers",
            marker={"color": colour, "size": 8},
            hovertemplate="%{x:.3f}<extra></extra>",
        )
    figure.add_vline(reference, line={"color": NEUTRAL, "dash": "dot", "width": 1})
    ticks = {
        "tickvals": list(range(len(labels))),
        "ticktext": [html.escape(label, quote=False) for label in labels],
    }
    return figure.update_layout(
        height=70 + 22 * len(labels),
        margin=MARGIN,
        showlegend=False,
        xaxis={"title": title, "fixedrange": True},
        yaxis={**ticks, "range": [len(labels) - 0.5, -0.5], "fixedrange": True, "zeroline": False},
    )


def sweep_figure(curves: Mapping[str, np.ndarray], setting: str, metric: str) -> go.Figure:
    """Each curve is (points, 3): the setting's value, the mean and the standard deviation."""
    figure = go.Figure(layout={"colorway": RUN_COLOURS})
    for label, curve in curves.items():
        figure.add_scatter(
            x=curve[:, 0],
            y=curve[:, 1],
            error_y={"array": curve[:, 2], "thickness": 1},
            name=html.escape(label, quote=False),
        )
    values = np.concatenate([curve[:, 0] for curve in curves.values()])
    axis = {
        "title": setting,
        "type": "log" if values.max() >= 50 * values.min() > 0 else "linear",
        "tickvals": np.unique(values),
    }
    return figure.update_layout(
        height=360, margin=MARGIN, showlegend=True, xaxis=axis, yaxis_title=f"{metric}, mean ± sd"
    )
