"""The pictures of results: those in a comparison's folder, and a report's as one figure."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from cpl_core.analysis.inference import rankings
from cpl_core.analysis.reports import verdicts
from cpl_core.analysis.reports.factors import factor_tables, finding
from cpl_core.analysis.reports.report import Report, condition_titles
from cpl_core.analysis.scores import sweeps
from cpl_core.analysis.scores.levels import factor_title, short_settings
from cpl_core.analysis.scores.measures import MEASURES
from cpl_core.analysis.scores.table import comparison_scores
from cpl_core.common.errors import UserError, unknown
from cpl_core.data.splits import SET_TITLES
from cpl_core.exports.charts.chart import Chart
from cpl_core.exports.charts.drawing import charts_bytes
from cpl_core.exports.charts.results import (
    differences_chart,
    factors_chart,
    map_charts,
    ranks_chart,
    sweep_chart,
)
from cpl_core.exports.drawing.canvas import COLUMN_WIDTH, FIGURE_KINDS
from cpl_core.exports.series.choice import best_places
from cpl_core.methods.catalog import method_title
from cpl_core.runs.comparison import FIGURES, PLAIN, Comparison
from cpl_core.runs.files import write_bytes
from cpl_core.viewer.palette import RUN_COLOURS

_MOST_PANELS = 24


class Named(NamedTuple):
    kind: str
    # What tells it from another of its kind.
    subject: str
    chart: Chart


def _differences_chart(table: pd.DataFrame, metric: str, title: str) -> Chart | None:
    """With its rows named by their levels, which are shorter than their settings."""
    named = table.assign(setting=[f"({own})" * bool(own) for own in short_settings(table)])
    return differences_chart(named, metric, title)


def _comparison_charts(report: Report, comparison: Comparison) -> Iterator[Named]:
    scores, control, metric = comparison_scores(comparison), report.control_of(comparison), report.metric
    for result in report.results(comparison)[:_MOST_PANELS]:
        said = verdicts.verdict(result.data, result.table, control, metric)
        if chart := differences_chart(report.shown(result.table), metric, said):
            yield Named("differences", result.data, chart)
    plain = scores[scores["condition"] == PLAIN]
    ranked = rankings.ranked_methods(plain, metric)
    if min(ranked.shape) > 1:
        yield Named("ranks", "", ranks_chart(ranked, metric, verdicts.rank_verdict(ranked, control, plain)))
    if set(titles := condition_titles(comparison, scores)) != {PLAIN}:
        for chart in map_charts(scores, titles, metric):
            yield Named("map", chart.title, chart)


def save_figures(comparison: Comparison) -> None:
    """Each of `FIGURES` is named after a kind of chart. One that the comparison has no data for is removed."""
    found = list(_comparison_charts(Report(compared=[comparison]), comparison))
    for path in (comparison.path / name for name in FIGURES):
        if charts := [own.chart for own in found if own.kind == path.stem]:
            write_bytes(path, charts_bytes(charts, "png", 2 if path.stem == "differences" else 1, 160))
        else:
            path.unlink(missing_ok=True)


def _best_curves(chart: Chart, metric: str) -> Chart:
    """Of a sweep with more curves than there are colours."""
    sign = -1 if MEASURES[metric].higher_is_better else 1
    places = best_places([np.min(sign * np.asarray(marks.y)) for marks in chart.marks])
    if len(places) == len(chart.marks):
        return chart
    marks = [
        replace(chart.marks[place], colour=colour, is_dashed=False)
        for place, colour in zip(places, RUN_COLOURS, strict=True)
    ]
    title = f"{chart.title} Of the {len(chart.marks)} curves, these are the {len(places)} that reach the best values."
    return replace(chart, title=title, marks=marks, height=min(chart.height, 13))


def _pooled(report: Report, source: Comparison | None) -> Iterator[Named]:
    if (found := report.pooled(source)) and (
        chart := _differences_chart(report.shown(found[1]), report.metric, found[0])
    ):
        yield Named("pooled", "", chart)


def _factor_charts(report: Report, with_methods_alone: bool = False) -> Iterator[Named]:
    for factors in factor_tables(report):
        title = f"What helps? {finding(factors)}"
        if (factors.varied or with_methods_alone) and (
            chart := factors_chart(factors.table, report.metric, title)
        ):
            yield Named("factors", factors.data, chart)


def factors_bytes(report: Report, kind: str, width: float | None = None) -> bytes:
    report.require_results()
    if not (charts := [own.chart for own in _factor_charts(report, with_methods_alone=True)]):
        raise UserError("Nothing differs between these results, so there is no factor to draw.")
    return charts_bytes(charts, kind, width=width or COLUMN_WIDTH)


def named_charts(report: Report) -> Iterator[Named]:
    """What helps; a comparison's pictures; and the sweeps of runs, or their differences where nothing was swept."""
    yield from _factor_charts(report)
    for comparison in report.compared if report.part == "test" else ():
        yield from _comparison_charts(report, comparison)
        yield from _pooled(report, comparison)
    metric = MEASURES[report.metric].title
    for result in report.results():
        data, control, table = result.data, result.control, result.table
        where, swept = f"on the {SET_TITLES[report.part]} of {data}", sweeps.swept(table)
        for setting in swept:
            title = f"{metric} {where}, by {factor_title(setting)}."
            sweep = _best_curves(sweep_chart(table, setting, report.metric, title), report.metric)
            yield Named("sweep", f"{setting} {data}", sweep)
        title = f"Each method's {metric} {where}, against that of {method_title(control)}, the control."
        if not swept and (chart := _differences_chart(table, report.metric, title)):
            yield Named("differences", data, chart)
    yield from _pooled(report, None)


def save_report_figure(report: Report, path: Path) -> None:
    kind = path.suffix.lower().removeprefix(".")
    if kind not in FIGURE_KINDS:
        raise unknown("kind of figure", kind, FIGURE_KINDS)
    if not (charts := [own.chart for own in named_charts(report)]):
        raise UserError(
            "A comparison's pictures are of its test folds. Leave out --part val."
            if report.compared and report.part == "val"
            else "There is no sweep to plot, nor a difference: that takes two methods with two seeds or folds."
        )
    write_bytes(path, charts_bytes(charts, kind, 1 if len(charts) < 5 else 2))
