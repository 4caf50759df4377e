"""Runs as results: their verdict and table, the paired differences and the sweeps."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from cpl_core.analysis.inference.differences import judge
from cpl_core.analysis.metrics import METRICS
from cpl_core.analysis.reports import published, tables
from cpl_core.analysis.reports.factors import run_factors
from cpl_core.analysis.reports.held_out_rater import BesideRaters
from cpl_core.analysis.reports.report import Report, default_control, run_finding
from cpl_core.analysis.scores import grouping, sweeps
from cpl_core.analysis.scores.levels import factor_title, short_settings
from cpl_core.analysis.scores.measures import MEASURES
from cpl_core.analysis.scores.table import ROW, run_scores, with_geometry
from cpl_core.data.splits import SET_TITLES
from cpl_core.exports.charts.results import differences_chart, sweep_chart
from cpl_core.methods.catalog import method_title
from cpl_core.runs.reader import Run
from parts.common import choices
from parts.common.charts import show_chart
from parts.common.library import names_of
from parts.common.links import link_to_player
from parts.common.messages import as_text, show_notes
from parts.common.tables import show_table, ticked_rows
from parts.results.raters import show_raters
from parts.results.trust import show_trust
from parts.results.verdict import (
    COLOURS_EXPLAINED,
    show_downloads,
    show_factors,
    show_pooled,
    show_verdict,
    verdict_first,
)

# By whether there is a verdict.
_FIGURES = {
    True: "Each figure is the mean ± standard deviation over n seeds and folds.",
    False: "A verdict needs at least two seeds or folds of the control and of another method.",
}


def _show_charts(table: pd.DataFrame, metric: str, with_differences: bool) -> None:
    if with_differences and (chart := differences_chart(table, metric)):
        st.subheader(f"Paired differences in {MEASURES[metric].title}", anchor=False)
        st.caption(COLOURS_EXPLAINED)
        show_chart(chart)
    for setting in sweeps.swept(table):
        st.subheader(as_text(f"Sweep of {factor_title(setting)}"), anchor=False)
        show_chart(sweep_chart(table, setting, metric))


def _show_table(table: pd.DataFrame, rows: pd.Series, metric: str, can_tell: bool) -> None:
    """`rows` holds the runs of each row of `table`, up to those of a held-out rater."""
    # Without p, the verdict fits a laptop's screen.
    text = tables.spreads_text(table if can_tell else table.assign(difference=float("nan")), metric)
    text = text.loc[:, text.ne("").any()].drop(columns=["Holm's p", *["n"] * (not can_tell)], errors="ignore")
    text = verdict_first(text, metric)
    names = [names_of(runs) for runs in rows]
    marks = [str(own) for own in names] + [f"rater {place}" for place in range(len(rows), len(table))]
    names += [[]] * (len(table) - len(rows))
    height = "content" if len(text) <= 20 else 600
    ticked, clicked = ticked_rows(text, marks, "rows", height=height, row_height=28)
    places = [marks.index(mark) for mark in ticked] or ([] if clicked is None else [clicked])
    if places:
        link_to_player("Play the selected runs", [name for place in places for name in names[place]])
    else:
        link_to_player("Play a run of each row", [own[0] for own in names if own])


def show_runs(runs: Sequence[Run], folder: str, controls: DeltaGenerator) -> None:
    """`folder` is their folder's title. The choices and downloads go into `controls`."""
    if not (data_sets := grouping.by_data_set(runs)):
        st.info("No run in this folder has finished, so it has no results yet.")
        return
    with controls:
        titles = {grouping.data_key(group[0]): title for title, group in data_sets.items()}
        data = titles[choices.select("data", "Data", titles)]
        parts, tip = (
            {name: SET_TITLES[name] for name in ("test", "val")},
            "Use the validation set while you tune.",
        )
        part = choices.select("part", "Measured on", parts, help=tip, width=160)
        scores = run_scores(data_sets[data], part, data)
        methods = {name: method_title(name) for name in scores["method"].unique()}
        control = choices.select("control", "Control", methods, default_control(methods))
        metrics = {name: metric.title for name, metric in MEASURES.items()}
        metric = choices.select("metric", "Compare on", metrics, "mae", width=150)
        scores = scores if metric in METRICS else with_geometry(scores)
        report = Report(data_sets[data], (), control, metric, part)
        show_downloads(report, f"{folder} {data} {part}")

    table = judge(scores, control, metric)
    table["setting"] = short_settings(table)
    can_tell = bool(table["ci_low"].notna().any())
    show_notes(report.doubts())
    if can_tell and (said := run_finding(data, scores, table, control, metric)):
        show_verdict(said)
    if raters := BesideRaters(scores):
        show_raters(raters, data, report.panel(next(iter(report.run_scores))))
    varied = [factors for factors in run_factors(data, scores, control, metric) if factors.varied]
    for factors in varied:
        show_factors(factors, metric)
    where = f"the {SET_TITLES[part]} of {data}, from the folder “{folder}”"
    st.caption(as_text(f"Measured here on {where}, at the epoch that validation chose. {_FIGURES[can_tell]}"))
    rows = scores.groupby(ROW, sort=False)["runs"].sum()
    _show_table(raters.with_row(table, control, metric), rows, metric, can_tell)
    _show_charts(table, metric, with_differences=not varied)

    if column := published.DATA_SETS.get(data_sets[data][0].info.data.name):
        with st.expander("Published figures, not measured here"):
            st.caption(f"Accuracy % / MAE, as published by {published.SOURCE}.")
            show_table(published.published_table()[["Method", column]], height="content")

    if len(data_sets) > 1 and choices.tick(
        "pooled", f"Pool the differences over all {len(data_sets)} data sets"
    ):
        if pooled := Report(runs, (), control, metric, part).pooled():
            show_pooled(*pooled, metric)
        else:
            st.info("Pooling needs the control and another method on each data set, with two seeds or folds.")

    # It measures on the test set, which whoever is tuning has asked not to see.
    if part == "test":
        st.subheader("How far to trust the grades", anchor=False)
        names = [f"{method_title(method)} {setting}".strip() for method, setting in table["setting"].items()]
        st.fragment(show_trust)(dict(zip(names, rows, strict=True)))
