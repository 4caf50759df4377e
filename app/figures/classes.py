"""How many samples each class has."""

import html

import numpy as np
import plotly.graph_objects as go

from cpl_core.viewer.palette import class_colours


def class_counts_figure(classes: list[str], counts: np.ndarray) -> go.Figure:
    """`counts` is (K,)."""
    # Plotly reads tags in any text.
    names, places = [html.escape(name[:24], quote=False) for name in classes], list(range(len(classes)))
    colours = [f"rgb({red},{green},{blue})" for red, green, blue in class_colours(len(classes))]
    bars = go.Bar(
        x=places,
        y=counts,
        text=counts,
        marker_color=colours,
        textposition="outside",
        cliponaxis=False,
        hoverinfo="skip",
    )
    every = -(-len(classes) // 24)
    return go.Figure(bars).update_layout(
        height=150,
        margin={"l": 0, "r": 0, "t": 20, "b": 0},
        xaxis={"tickvals": places[::every], "ticktext": names[::every], "fixedrange": True},
        yaxis={"visible": False, "fixedrange": True},
    )
