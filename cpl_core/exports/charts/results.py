"""The charts of results: differences, factors, ranks, the map of gains and sweeps."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from cpl_core.analysis.inference import rankings
from cpl_core.analysis.inference.significance import critical_difference
from cpl_core.analysis.reports import tables
from cpl_core.analysis.scores import sweeps
from cpl_core.analysis.scores.measures import MEASURES, verdict_word
from cpl_core.exports.charts.chart import Axis, Cells, Chart, Marks, named_rows
from cpl_core.methods.catalog import CONSTANT, method_title
from cpl_core.viewer.palette import NEUTRAL, RUN_COLOURS, VERDICT_COLOURS

# In rows: between two factors.
_GAP = 0.8


def _forest(title: str, subject: str, metric: str, rows: Mapping[float, str], effects: pd.DataFrame) -> Chart:
    """Differences with their intervals, each in its verdict's colour. Each has a name, and a place in `rows`."""
    bottom = max(rows) + 0.5
    marks = [Marks([0, 0], [-0.5, bottom], NEUTRAL, dot=0, line=0.8, is_dashed=True)]
    columns = ["place", "name", "verdict", "difference", "ci_low", "ci_high"]
    for place, name, verdict, *ends in effects[columns].sort_values("place").to_numpy():
        interval = np.array(ends, float)
        middle, low, high = interval * MEASURES[metric].factor
        reading = f"{name}: {tables.interval_text(interval, metric)} {verdict}"
        colour = VERDICT_COLOURS.get(verdict, NEUTRAL)
        marks.append(Marks([middle], [place], colour, x_ends=([low], [high]), reading=reading))
    side = {"better": " (higher is better)", "worse": " (lower is better)"}.get(verdict_word(1, metric), "")
    x = Axis(f"{subject}, with its 95% interval{side}")
    return Chart(title, x, Axis(ticks=rows, ends=(bottom, -0.5)), bottom + 0.5, marks)


def differences_chart(table: pd.DataFrame, metric: str, title: str = "") -> Chart | None:
    """Of `judge`; None if nothing has two pairs. The constant guess is left out where it lies so far off that
    the methods' intervals would shrink to dots."""
    shown = table.dropna(subset="p_holm")
    methods = shown[shown.index != CONSTANT]
    if methods.empty:
        return None
    reach = methods[["difference", "ci_low", "ci_high"]].abs().max(axis=None)
    shown = shown[(shown.index != CONSTANT) | shown["unbeaten"] | (shown["difference"].abs() <= 2 * reach)]
    names = [f"{method_title(str(method))} {setting}".strip() for method, setting in shown["setting"].items()]
    subject = f"{MEASURES[metric].title} minus the control's"
    return _forest(
        title, subject, metric, dict(enumerate(names)), shown.assign(place=range(len(names)), name=names)
    )


def factors_chart(table: pd.DataFrame, metric: str, title: str = "") -> Chart | None:
    """Of `Factors.table`, with a group of rows for each factor. None if it is empty."""
    shown = table.dropna(subset="difference").sort_values("difference", kind="stable")
    if shown.empty:
        return None
    rows, places, place = dict[float, str](), pd.Series(np.nan, shown.index), 0.0
    for factor, against in dict.fromkeys(zip(table["factor_title"], table["against_title"], strict=True)):
        rows[place] = f"{factor.upper()}, against {against}"
        own = shown[(shown["factor_title"] == factor) & (shown["against_title"] == against)]
        for label, level in own["level_title"].items():
            places[label] = place = place + 1
            rows[place] = level
        place += 1 + _GAP
    effects = shown.assign(place=places, name=shown["factor_title"] + " " + shown["level_title"])
    return _forest(title, f"The change in {MEASURES[metric].title}", metric, rows, effects)


def ranks_chart(ranked: pd.DataFrame, metric: str, title: str = "") -> Chart:
    """The critical-difference diagram of `rankings.ranked_methods`."""
    means, critical = ranked.mean().sort_values(kind="stable"), critical_difference(*reversed(ranked.shape))
    ties, names = rankings.rank_ties(means, critical), [method_title(name) for name in means.index]
    top = -len(ties) / 2 - 0.6
    marks = [
        Marks(ends, [top + 0.3 + place / 2] * 2, NEUTRAL, dot=0, line=3) for place, ends in enumerate(ties)
    ]
    for place, (name, rank) in enumerate(zip(names, means, strict=True)):
        text, stem = f"{rank:.1f}", ([top], [place])
        marks.append(Marks([rank], [place], NEUTRAL, y_ends=stem, text=text, reading=f"{name}: {text}"))
    x = Axis(
        f"Mean rank by {MEASURES[metric].title}. A bar joins ranks within the critical difference, {critical:.1f}.",
        ends=(1 - 0.08 * len(means), len(means) + 0.1),
    )
    return Chart(title, x, named_rows(names, top), len(means) - top, marks)


def map_charts(scores: pd.DataFrame, titles: Mapping[str, str], metric: str) -> list[Chart]:
    """The layouts' gains in each condition: over their controls, and over the best baseline."""
    found = {name: rankings.gains(scores, name, metric) for name in rankings.AGAINST}
    found = {name: gains for name, gains in found.items() if len(gains)}
    reach, charts = max([0.01, *(gains["gain"].abs().max() for gains in found.values())]), []
    for name, gains in found.items():
        text = tables.gains_text(gains, titles, metric).set_index("Method")
        readings = [
            f"{method_title(method)}, {titles[condition]}: {tables.interval_text(interval, metric)}"
            for method, condition, *interval in gains[
                ["method", "condition", "gain", "low", "high"]
            ].to_numpy()
        ]
        cells = Cells(
            rankings.gain_grid(gains, "gain").to_numpy() / reach,
            text.to_numpy(),
            rankings.gain_grid(gains.assign(reading=readings), "reading").fillna("").to_numpy(),
        )
        title = f"{MEASURES[metric].title} gained over {rankings.AGAINST[name]}"
        key = "Blue is a gain and orange a loss. A star marks one beyond the noise."
        x, y = Axis(key, dict(enumerate(text.columns))), named_rows(list(text.index))
        charts.append(Chart(title, x, y, 1.4 * len(text) + 2, cells=cells))
    return charts


def sweep_chart(table: pd.DataFrame, setting: str, metric: str, title: str = "") -> Chart:
    """Of `judge`."""
    marks = []
    for place, (label, curve) in enumerate(sweeps.curves(table, setting, metric).items()):
        (x, mean, sd), (turn, colour) = curve.T, divmod(place, len(RUN_COLOURS))
        values = ", ".join(f"{value:.3g} at {level:g}" for level, value in zip(x, mean, strict=True))
        line = Marks(x, mean, RUN_COLOURS[colour], line=1, is_dashed=turn % 2 == 1, label=label)
        marks.append(replace(line, y_ends=(mean - sd, mean + sd), reading=f"{label}: {values}"))
    levels = sorted({float(level) for own in marks for level in own.x})
    is_log = bool(levels and levels[-1] >= 50 * levels[0] > 0)
    x_axis = Axis(setting, {level: f"{level:g}" for level in levels}, is_log=is_log)
    return Chart(title, x_axis, Axis(f"{MEASURES[metric].title}, mean ± sd"), max(13, len(marks)), marks)
