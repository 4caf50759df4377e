"""A comparison's pictures: differences with their verdicts, the critical-difference diagram, and the map of gains."""

import html
import textwrap
from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from cpl_core.analysis import comparisons, verdicts
from cpl_core.analysis.significance import critical_difference
from cpl_core.analysis.summaries import METRICS
from cpl_core.methods.catalog import method_title
from cpl_core.viewer.palette import GAIN_COLOURS, THEMES, VERDICT_COLOURS
from figures.results import MARGIN, MARKED, NEUTRAL, coloured_intervals


def differences_figure(table: pd.DataFrame, metric: str) -> go.Figure:
    """Of `comparisons.differences`."""
    shown, measure = table.dropna(subset="difference"), METRICS[metric]
    better = "higher" if measure.higher_is_better else "lower"
    return coloured_intervals(
        [method_title(name) for name in shown.index],
        shown[["difference", "ci_low", "ci_high"]].to_numpy() * measure.factor,
        [VERDICT_COLOURS[word] for word in shown["verdict"]],
        f"{measure.title} minus the control's ({better} is better)",
        0,
    )


def ranks_figure(ranked: pd.DataFrame) -> go.Figure:
    """Of `comparisons.ranks`. A bar above joins the ranks that cannot be told apart."""
    means, critical = ranked.mean().sort_values(kind="stable"), critical_difference(*reversed(ranked.shape))
    ties, figure = comparisons.rank_ties(means, critical), go.Figure()
    top, rows = -len(ties) / 2 - 0.6, np.arange(len(means))
    for place, (low, high) in enumerate(ties):
        height = [top + 0.3 + place / 2] * 2
        figure.add_scatter(
            x=[low, high], y=height, mode="lines", line={"color": NEUTRAL, "width": 5}, hoverinfo="skip"
        )
    stems = {"array": 0 * rows, "arrayminus": rows - top, "width": 0, "thickness": 0.6, "color": NEUTRAL}
    figure.add_scatter(
        x=means,
        y=rows,
        error_y=stems,
        mode="markers+text",
        marker={"color": MARKED, "size": 8},
        text=[f" {rank:.1f}" for rank in means],
        textposition="middle right",
        hoverinfo="skip",
    )
    ticks = {"tickvals": rows, "ticktext": [method_title(name) for name in means.index]}
    return figure.update_layout(
        height=80 + 22 * len(means) + 11 * len(ties),
        margin=MARGIN,
        showlegend=False,
        xaxis={"title": "mean rank (1 is the best)", "range": [0.9, len(means) + 0.6], "fixedrange": True},
        yaxis={**ticks, "range": [len(means) - 0.5, top], "fixedrange": True, "zeroline": False},
    )


def map_figure(gains: pd.DataFrame, titles: Mapping[str, str], metric: str, reach: float) -> go.Figure:
    """Of `comparisons.gains`. A gain of `reach` gets the full colour."""
    text = verdicts.gains_text(gains, titles, metric).set_index("Method")
    ends = np.dstack([comparisons.gain_grid(gains, end) for end in ("low", "high")]) * METRICS[metric].factor
    columns = ["<br>".join(html.escape(line) for line in textwrap.wrap(title, 11)) for title in text.columns]
    cells = go.Heatmap(
        z=comparisons.gain_grid(gains, "gain"),
        x=columns,
        y=list(text.index),
        text=text.map(lambda cell: f"<b>{cell}</b>" if "*" in cell else cell),
        customdata=ends,
        texttemplate="%{text}",
        textfont={"color": THEMES["light"][1], "size": 13},
        hovertemplate="95% interval: %{customdata[0]:+.3f} to %{customdata[1]:+.3f}<extra></extra>",
        colorscale=GAIN_COLOURS,
        zmin=-reach,
        zmax=reach,
        showscale=False,
        xgap=2,
        ygap=2,
    )
    return go.Figure(cells).update_layout(
        height=60 + 30 * len(text),
        margin=MARGIN,
        xaxis={"side": "top", "type": "category", "fixedrange": True, "tickangle": 0},
        yaxis={"autorange": "reversed", "fixedrange": True, "showgrid": False},
    )
