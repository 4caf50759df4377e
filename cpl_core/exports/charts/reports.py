"""The pictures of results: those in a comparison's folder, and a report's as one figure."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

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


def _differences_chart(table: pd.DataFrame, metric: str, title: str) -> Chart | None:
    """With its rows named by their levels, which are shorter than their settings."""
    named = table.assign(
        setting=[f"({own})" * bool(own) for own in short_settings(table)],
        unbeaten=table.get("unbeaten", False),
    )
    return differences_chart(named, metric, title)


def _differences(report: Report, comparison: Comparison) -> dict[str, Chart]:
    control, metric = report.control_of(comparison), report.metric
    found = {
        f"differences {data}": differences_chart(
            report.shown(table), metric, verdicts.verdict(data, table, control, metric)
        )
        for data, table in islice(report.judged(comparison), _MOST_PANELS)
    }
    return {name: chart for name, chart in found.items() if chart}


def _ranks(report: Report, comparison: Comparison) -> dict[str, Chart]:
    scores = comparison_scores(comparison)
    plain = scores[scores["condition"] == PLAIN]
    ranked = rankings.ranked_methods(plain, report.metric)
    if min(ranked.shape) < 2:
        return {}
    said = verdicts.rank_verdict(ranked, report.control_of(comparison), plain)
    return {"ranks": ranks_chart(ranked, report.metric, said)}


def _map(report: Report, comparison: Comparison) -> dict[str, Chart]:
    scores = comparison_scores(comparison)
    titles = condition_titles(comparison, scores)
    charts = map_charts(scores, titles, report.metric) if set(titles) != {PLAIN} else []
    return {f"map {chart.title}": chart for chart in charts}


_CHARTS = dict(zip(FIGURES, (_differences, _ranks, _map), strict=True))


def picture_bytes(comparison: Comparison, name: str) -> bytes | None:
    """One of `FIGURES`, or None if the comparison has no data for it."""
    charts = list(_CHARTS[name](Report(compared=[comparison]), comparison).values())
    return charts_bytes(charts, "png", 2 if name == FIGURES[0] else 1, 160) if charts else None


def save_figures(comparison: Comparison) -> None:
    for name in FIGURES:
        if picture := picture_bytes(comparison, name):
            write_bytes(comparison.path / name, picture)
        else:
            (comparison.path / name).unlink(missing_ok=True)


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


def _pooled(report: Report, source: Comparison | None) -> Iterator[tuple[str, Chart]]:
    if (found := report.pooled(source)) and (
        chart := _differences_chart(report.shown(found[1]), report.metric, found[0])
    ):
        yield "pooled", chart


def _factor_charts(report: Report, with_methods_alone: bool = False) -> Iterator[tuple[str, Chart]]:
    for factors in factor_tables(report):
        title = f"What helps? {finding(factors)}"
        if (factors.varied or with_methods_alone) and (
            chart := factors_chart(factors.table, report.metric, title)
        ):
            yield f"factors {factors.data}", chart


def factors_bytes(report: Report, kind: str, width: float | None = None) -> bytes:
    report.require_results()
    if not (charts := [chart for _, chart in _factor_charts(report, with_methods_alone=True)]):
        raise UserError("Nothing differs between these results, so there is no factor to draw.")
    return charts_bytes(charts, kind, width=width or COLUMN_WIDTH)


def named_charts(report: Report) -> Iterator[tuple[str, Chart]]:
    """What helps; a comparison's pictures; and the sweeps of runs, or their differences where nothing was swept."""
    yield from _factor_charts(report)
    for comparison in report.compared if report.part == "test" else ():
        for draw in _CHARTS.values():
            yield from draw(report, comparison).items()
        yield from _pooled(report, comparison)
    metric = MEASURES[report.metric].title
    for data, control, table in report.judged_runs():
        where, swept = f"on the {SET_TITLES[report.part]} of {data}", sweeps.swept(table)
        for setting in swept:
            title = f"{metric} {where}, by {factor_title(setting)}."
            yield (
                f"sweep {setting} {data}",
                _best_curves(sweep_chart(table, setting, report.metric, title), report.metric),
            )
        title = f"Each method's {metric} {where}, against that of {method_title(control)}, the control."
        if not swept and (chart := _differences_chart(table, report.metric, title)):
            yield f"differences {data}", chart
    yield from _pooled(report, None)


def report_charts(report: Report) -> list[Chart]:
    return [chart for _, chart in named_charts(report)]


def save_report_figure(report: Report, path: Path) -> None:
    kind = path.suffix.lower().removeprefix(".")
    if kind not in FIGURE_KINDS:
        raise unknown("kind of figure", kind, FIGURE_KINDS)
    if not (charts := report_charts(report)):
        raise UserError(
            "A comparison's pictures are of its test folds. Leave out --part val."
            if report.compared and report.part == "val"
            else "There is no sweep to plot, nor a difference: that takes two methods with two seeds or folds."
        )
    write_bytes(path, charts_bytes(charts, kind, 1 if len(charts) < 5 else 2))
