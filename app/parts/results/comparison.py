"""A finished comparison: its verdict above its picture, its ranks across data sets, and its map."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from cpl_core.analysis.inference import rankings
from cpl_core.analysis.inference.differences import judge
from cpl_core.analysis.metrics import METRICS
from cpl_core.analysis.reports import tables, verdicts
from cpl_core.analysis.reports.factors import Factors, comparison_factors, finding, winner_title
from cpl_core.analysis.reports.held_out_rater import BesideRaters
from cpl_core.analysis.reports.report import Report, condition_titles
from cpl_core.analysis.scores.levels import short_settings
from cpl_core.analysis.scores.table import comparison_scores
from cpl_core.common.errors import counted
from cpl_core.common.limits import MAX_RUNS_IN_SCENE
from cpl_core.exports.charts.results import differences_chart, factors_chart, map_charts, ranks_chart
from cpl_core.methods.catalog import method_title
from cpl_core.runs.comparison import PLAIN, PREDICTIONS, SCORES, TRIALS, Comparison
from cpl_core.runs.reader import Run, UnreadableRun
from parts.common import choices
from parts.common.charts import show_chart
from parts.common.export_work import results_bytes
from parts.common.installing import can_train
from parts.common.library import names_of
from parts.common.links import button_link, link_to_player
from parts.common.messages import as_text, show_notes
from parts.common.tables import show_table
from parts.results.raters import show_raters

_ALL = "*"
PAPER_EXPLAINED = "The tables as LaTeX, and the figures as PDF and SVG at a column's width."
COLOURS_EXPLAINED = (
    "Blue is better, orange is worse, and grey is within the noise. The 95% intervals allow for the number of "
    "rows, so one that misses zero is a finding."
)


def show_verdict(text: str) -> None:
    with st.container(key="verdict"):
        st.markdown(as_text(text))


def _runs_to_play(runs: list[Run], table: pd.DataFrame, control: str) -> list[Run]:
    """The control, the other proxy variants, and then the baselines with the lowest validation MAE."""

    def turn(run: Run) -> tuple[bool, bool, float]:
        method = run.info.method
        is_baseline = not run.info.has_proxies
        return method != control, is_baseline, table["val_mae"][method] * is_baseline

    return sorted((run for run in runs if run.info.method in table.index), key=turn)[:MAX_RUNS_IN_SCENE]


def _show_winner(comparison: Comparison, data: str, table: pd.DataFrame, metric: str) -> None:
    """`table` is the one that the verdict above is of. `show_state` tells of a winner that is missing or damaged."""
    with suppress(UnreadableRun):
        if (best := comparison.best(data)) and (vote := best.info.vote):
            kept = f"{winner_title(comparison.info, data, vote)} is kept to predict with, since validation chose it."
            said = [kept, verdicts.why_kept(vote, table, metric), vote.expectation]
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(as_text(" ".join(filter(None, said))), width="stretch")
                if can_train():
                    label = as_text(f"Predict with {vote.title}")
                    button_link("predict", label, run=names_of([best]))


def _show_filled(text: pd.DataFrame) -> None:
    show_table(text.loc[:, text.ne("").any()], height="content")


def main_first(text: pd.DataFrame, metric: str) -> pd.DataFrame:
    """So that the main metrics and the verdict are in sight without scrolling."""
    main = tables.main_columns(text, metric).columns
    return text[[*main, *text.columns.drop(main)]]


def show_pooled(table: pd.DataFrame, metric: str) -> None:
    """Of `Report.pooled`."""
    table = table.assign(unbeaten=False, setting=short_settings(table))
    show_chart(differences_chart(table.sort_values("difference", kind="stable"), metric))
    st.caption(f"Each data set counts by its samples. {COLOURS_EXPLAINED}")


def show_factors(factors: Factors, metric: str) -> None:
    st.subheader("What helps?", anchor=False)
    st.markdown(as_text(finding(factors)))
    show_chart(factors_chart(factors.table, metric))
    averaged = "Each effect is the mean over the rows that agree in all else."
    st.caption(" ".join([averaged, COLOURS_EXPLAINED, *map(as_text, factors.notes)]))


def _show_conditions(comparison: Comparison, scores: pd.DataFrame, control: str, metric: str) -> None:
    if scores["data"].nunique() == 1:
        data = scores["data"].iloc[0]
        if (factors := comparison_factors(comparison, data, control, metric)).varied:
            show_factors(factors, metric)
        _show_winner(comparison, data, pd.DataFrame(), metric)
        st.markdown(f"**{METRICS[metric].title} in each condition**")
        _show_filled(tables.conditions_text(scores, condition_titles(comparison, scores), metric))
    show_map(comparison, scores, metric)


def _show_one(
    comparison: Comparison,
    scores: pd.DataFrame,
    control: str,
    metric: str,
) -> None:
    """`scores` are those of one data set in one condition."""
    info, (data, condition) = comparison.info, scores[["data", "condition"]].iloc[0]
    table = judge(scores, control, metric)
    where = (
        data if condition == PLAIN else f"{data} with {verdicts.condition_title(info.conditions[condition])}"
    )
    show_verdict(verdicts.verdict(where, table, control, metric))
    if condition == PLAIN:
        _show_winner(comparison, data, table, metric)
    if raters := BesideRaters(scores):
        show_raters(raters, where, Report(compared=[comparison]).panel(data, comparison, condition))
        st.subheader("The methods against the control", anchor=False)
    show_chart(differences_chart(table.sort_values("difference", kind="stable"), metric))
    with st.container(horizontal=True, vertical_alignment="center"):
        runs = _runs_to_play(comparison.runs(data, condition), table, control)
        if runs:
            link_to_player("Play the chosen runs", names_of(runs))
        st.caption(COLOURS_EXPLAINED)
    _show_filled(main_first(tables.differences_text(raters.with_row(table, control, metric), metric), metric))


def _show_ranks(scores: pd.DataFrame, control: str, metric: str) -> None:
    ranked = rankings.ranked_methods(scores, metric)
    if min(ranked.shape) < 2:
        st.info("Ranking needs two methods that ran on all of the data sets.")
        return
    st.subheader("Ranks", anchor=False)
    st.markdown(as_text(verdicts.rank_verdict(ranked, control, scores)))
    show_chart(ranks_chart(ranked, metric))
    st.caption(
        "On each data set the methods are ranked. A grey bar joins mean ranks that cannot be told apart."
    )
    _show_filled(tables.means_text(scores, metric))


def show_map(comparison: Comparison, scores: pd.DataFrame, metric: str = "mae") -> None:
    charts = map_charts(scores, condition_titles(comparison, scores), metric)
    if not charts:
        st.info("A map of gains needs a CPL variant, and its control or a baseline.")
        return
    for chart in charts:
        st.markdown(f"**{chart.title}**")
        show_chart(chart)
    st.caption(
        as_text(f"The mean over {', '.join(scores['data'].unique())}. ")
        + "A layout's control has free proxies and the same similarity. The best baseline is chosen in each "
        "fold, on validation data."
    )


def _show_downloads(comparison: Comparison, control: str, metric: str) -> None:
    report = Report((), [comparison], control, metric)
    contents: dict[str, Callable[[], bytes]] = {
        name: partial(results_bytes, report, name.rpartition(".")[2])
        for name in ("paper.zip", "results.csv", "results.tex")
    }
    for name in (SCORES, PREDICTIONS, TRIALS):
        if (file := comparison.path / name).is_file():
            contents[name] = file.read_bytes
    with st.popover("Download"):
        for name, content in contents.items():
            saved = re.sub(r"[^\w=.]+", "-", f"{comparison.path.name} {name}")
            explained = PAPER_EXPLAINED if name == "paper.zip" else None
            st.download_button(name, content, saved, help=explained, on_click="ignore")


def show_comparison(
    comparison: Comparison,
    controls: DeltaGenerator,
) -> None:
    """Its choices and downloads go into `controls`."""
    info, scores = comparison.info, comparison_scores(comparison)
    methods = {name: method_title(name) for name in scores["method"].unique()}
    names, conditions = list(scores["data"].unique()), scores["condition"].unique()
    with controls:
        every = {_ALL: f"All {len(names)}"} if len(names) > 1 else {}
        data = choices.select("data", "Data", every | {name: name for name in names}, width=170)
        scores = scores if data == _ALL else scores[scores["data"] == data]
        titles = condition_titles(comparison, scores)
        condition = next(iter(titles))
        if len(conditions) > 1:
            condition = choices.select("condition", "Condition", {_ALL: "All"} | titles, width=180)
        control = Report(compared=[comparison]).control_of(comparison)
        if condition != _ALL:
            control = choices.select("control", "Control", methods, control)
        metrics = {name: metric.title for name, metric in METRICS.items()}
        metric = choices.select("metric", "Compare on", metrics, "mae", width=140)
        _show_downloads(comparison, control, metric)
    show_notes([*info.failures, *Report(compared=[comparison]).doubts()])
    if condition == _ALL:
        _show_conditions(comparison, scores, control, metric)
    elif data == _ALL:
        if condition == PLAIN and (pooled := Report((), [comparison], control, metric).pooled(comparison)):
            show_verdict(pooled[0])
            show_pooled(pooled[1], metric)
        _show_ranks(scores[scores["condition"] == condition], control, metric)
    else:
        _show_one(comparison, scores[scores["condition"] == condition], control, metric)
    st.caption(
        f"{info.folds} folds, {counted(info.repeats, 'repeat')}. In each fold, each method chose among "
        f"{counted(info.trials, 'trial')} on validation data alone."
    )
    if notes := [
        f"{name}: {note}"
        for name, compared in info.data.items()
        if data in (name, _ALL)
        for note in compared.notes
    ]:
        with st.expander(f"{counted(len(notes), 'note')} on the data"):
            show_notes(notes)
