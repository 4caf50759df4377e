"""How far grades can be trusted."""

import html
from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go

from cpl_core.viewer.palette import NEUTRAL
from figures.results import MARGIN, MARKED

_HEIGHT = 270
_SHARES = {"tickformat": ".0%", "fixedrange": True}
_LEGEND = {"x": 0.02, "y": 1, "bgcolor": "rgba(0,0,0,0)"}


def _plain(text: str) -> str:
    return html.escape(text, quote=False)


def reliability_figure(before: np.ndarray, after: np.ndarray) -> go.Figure:
    """Each is (bins, 3): the probability that was given, how often it was right, and the samples."""
    figure = go.Figure()
    figure.add_shape(type="line", x0=0, y0=0, x1=1, y1=1, line={"color": NEUTRAL, "dash": "dot", "width": 1})
    for name, bins, colour in (("as trained", before, NEUTRAL), ("calibrated", after, MARKED)):
        figure.add_scatter(
            x=bins[:, 0],
            y=bins[:, 1],
            customdata=bins[:, 2],
            name=name,
            mode="lines+markers",
            line={"color": colour, "width": 1.5},
            marker={"size": 4 + 22 * np.sqrt(bins[:, 2] / bins[:, 2].sum()), "opacity": 0.85},
            hovertemplate="Says %{x:.0%}, right in %{y:.0%} of %{customdata:,} samples<extra></extra>",
        )
    axis = _SHARES | {"range": [0, 1.06]}
    return figure.update_layout(
        height=_HEIGHT,
        margin=MARGIN,
        legend=_LEGEND,
        xaxis=axis | {"title": "the highest probability"},
        yaxis=axis | {"title": "how often it is right"},
    )


def bars_figure(
    labels: Sequence[str], values: Sequence[float], texts: Sequence[str], marked: Sequence[bool], title: str
) -> go.Figure:
    places = list(range(len(labels)))
    bars = go.Bar(
        x=values,
        y=places,
        text=texts,
        orientation="h",
        marker_color=[MARKED if is_marked else NEUTRAL for is_marked in marked],
        hoverinfo="skip",
        cliponaxis=False,
    )
    ticks = {"tickvals": places, "ticktext": [_plain(label[:40]) for label in labels]}
    return go.Figure(bars).update_layout(
        height=max(130, 70 + 26 * len(labels)),
        margin=MARGIN,
        xaxis={"title": title, "fixedrange": True},
        yaxis=ticks | {"autorange": "reversed", "fixedrange": True},
    )


def handing_over_figure(shares: np.ndarray, errors: Mapping[str, np.ndarray], chosen: str) -> go.Figure:
    """`errors` holds a curve for each name, with one MAE for each of the `shares`."""
    figure = go.Figure()
    for name in sorted(errors, key=lambda name: name == chosen):
        figure.add_scatter(
            x=shares,
            y=errors[name],
            name=_plain(name),
            mode="lines",
            line={"color": MARKED, "width": 3} if name == chosen else {"color": NEUTRAL, "width": 1},
            opacity=1 if name == chosen else 0.5,
            hovertemplate="%{fullData.name}: %{y:.3f} with %{x:.0%} handed over<extra></extra>",
        )
    return figure.update_layout(
        height=_HEIGHT,
        margin=MARGIN,
        showlegend=False,
        xaxis=_SHARES | {"title": "share handed to a person"},
        yaxis={"title": "MAE of the rest", "rangemode": "tozero", "fixedrange": True},
    )
