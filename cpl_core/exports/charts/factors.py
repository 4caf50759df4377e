"""The chart that answers "what helps?": a forest plot with a group of rows for each factor."""

import numpy as np
import pandas as pd

from cpl_core.analysis.scores.measures import MEASURES, verdict_word
from cpl_core.exports.charts.results import Axis, Chart, Marks
from cpl_core.viewer.palette import NEUTRAL, VERDICT_COLOURS

# In lines: between two groups.
_GAP = 0.8


def factors_chart(table: pd.DataFrame, metric: str, title: str = "") -> Chart | None:
    """Of `Factors.table`. None if it is empty."""
    measure, shown = (
        MEASURES[metric],
        table.dropna(subset="difference").sort_values("difference", kind="stable"),
    )
    if shown.empty:
        return None
    ticks, places, place = dict[float, str](), pd.Series(np.nan, shown.index), 0.0
    for factor, against in dict.fromkeys(zip(table["factor_title"], table["against_title"], strict=True)):
        ticks[place] = f"{factor.upper()}, against {against}"
        own = shown[(shown["factor_title"] == factor) & (shown["against_title"] == against)]
        for label, level in own["level_title"].items():
            places[label] = place = place + 1
            ticks[place] = level
        place += 1 + _GAP
    middle, low, high = shown[["difference", "ci_low", "ci_high"]].to_numpy(float).T * measure.factor
    ends = (place - _GAP - 0.5, -0.5)
    marks = [Marks([0, 0], ends, NEUTRAL, has_dots=False, line=0.8, is_dashed=True)]
    colours = np.array([VERDICT_COLOURS.get(word, NEUTRAL) for word in shown["verdict"]])
    for colour in dict.fromkeys(colours):
        own = colours == colour
        marks.append(Marks(middle[own], places.to_numpy()[own], str(colour), x_ends=(low[own], high[own])))
    side = {"better": " (higher is better)", "worse": " (lower is better)"}.get(verdict_word(1, metric), "")
    x = Axis(f"The change in {measure.title}, with its 95% interval{side}")
    return Chart(title, x, Axis(ticks=ticks, ends=ends), place - _GAP, marks)
