"""Runs as results: their verdict and table, the paired differences and the sweeps."""

import re
from collections.abc import Sequence
from functools import partial

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from cpl_core.analysis import summaries, sweeps, tables
from cpl_core.analysis.differences import judge
from cpl_core.analysis.metrics import METRICS
from cpl_core.analysis.reports import Report, default_control, run_finding
from cpl_core.analysis.scores import ROW, run_scores
from cpl_core.data.splits import SET_TITLES
from cpl_core.methods.catalog import method_title
from cpl_core.runs.reader import Run
from cpl_core.viewer.charts import differences_chart, sweep_chart
from parts.choices import LinkedChoices
from parts.comparison_view import COLOURS_EXPLAINED, PAPER_EXPLAINED, show_chart, show_verdict
from parts.export_work import results_bytes
from parts.messages import as_text
from parts.picker import play_from
from parts.trust_view import show_trust


def _show_charts(table: pd.DataFrame, metric: str) -> None:
    if chart := differences_chart(table, metric):
        st.subheader(f"Paired differences in {METRICS[metric].title}", anchor=False)
        st.caption(COLOURS_EXPLAINED)
        show_chart(chart)
    else:
        st.info(
            "Telling a difference from noise needs at least two seeds or folds of the control and of another method."
        )
    for setting in sweeps.swept(table):
        st.subheader(f"Sweep of {setting}", anchor=False)
        show_chart(sweep_chart(table, setting, metric))


def _picked_rows(text: pd.DataFrame, key: str) -> list[int]:
    picked = st.dataframe(
        text,
        hide_index=True,
        height="content" if len(text) <= 20 else 600,
        row_height=28,
        key=key,
        on_select="rerun",
        selection_mode=["single-row", "single-cell"],
    ).selection
    return [*picked.rows, *(cell[0] for cell in picked.cells)]


def show_runs(runs: Sequence[Run], folder: str, choices: LinkedChoices, controls: DeltaGenerator) -> None:
    """`folder` is their folder's title. The choices and downloads go into `controls`."""
    if not (data_sets := summaries.by_data_set(runs)):
        st.info("No run in this folder has finished, so it has no results yet.")
        return
    with controls:
        titles = {summaries.data_key(group[0]): title for title, group in data_sets.items()}
        data = titles[choices.select("data", "Data", titles)]
        part = choices.select(
            "part",
            "Measured on",
            {name: SET_TITLES[name] for name in ("test", "val")},
            help="Use the validation set while you tune.",
            width=160,
        )
        scores = run_scores(data_sets[data], part, data)
        methods = {name: method_title(name) for name in scores["method"].unique()}
        control = choices.select("control", "Control", methods, default_control(methods))
        metrics = {name: metric.title for name, metric in METRICS.items()}
        metric = choices.select("metric", "Compare on", metrics, "mae", width=150)
        stem = re.sub(r"[^\w=.]+", "-", f"results {folder} {data} {part}")[:120]
        report = Report(data_sets[data], (), control, metric, part)
        for label, kind in (("CSV", "csv"), ("LaTeX", "tex"), ("For a paper", "zip")):
            content, explained = (
                partial(results_bytes, report, kind),
                PAPER_EXPLAINED if kind == "zip" else None,
            )
            st.download_button(label, content, f"{stem}.{kind}", help=explained, on_click="ignore")

    table = judge(scores, control, metric)
    if said := run_finding(data, scores, table, control, metric):
        show_verdict(said)
    st.caption(
        as_text(f"Measured here on the {SET_TITLES[part]} of {data}, from the folder “{folder}”. ")
        + "Each figure is the mean ± standard deviation over n seeds and folds, at the epoch with the lowest "
        "validation MAE. Select a row to open its runs in the player."
    )
    rows = scores.groupby(ROW, sort=False)["runs"].sum()
    # Without p, the verdict fits a laptop's screen.
    text = tables.spreads_text(table, metric).drop(columns="Holm's p", errors="ignore")
    # With other rows it is another table, so that a click never lands on the row that took its place.
    for row in _picked_rows(text, f"results {hash((folder, data, *rows.index))}"):
        if rows.iloc[row]:
            play_from(choices, rows.iloc[row])
    _show_charts(table, metric)

    # It measures on the test set, which whoever is tuning has asked not to see.
    if part == "test":
        st.subheader("How far to trust the grades", anchor=False)
        names = [f"{method_title(method)} {setting}".strip() for method, setting in rows.index]
        st.fragment(show_trust)(dict(zip(names, rows, strict=True)), "results")
