"""A finished comparison: its verdict above its picture, its ranks across data sets, and its map."""

from contextlib import suppress
from pathlib import Path

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from cpl_core.analysis.inference import rankings
from cpl_core.analysis.metrics import METRICS
from cpl_core.analysis.reports import tables, verdicts
from cpl_core.analysis.reports.factors import comparison_factors, winner_title
from cpl_core.analysis.reports.report import Report, Result, condition_titles
from cpl_core.analysis.scores.table import comparison_scores
from cpl_core.common.errors import counted
from cpl_core.common.limits import MAX_RUNS_IN_SCENE
from cpl_core.exports.charts.results import differences_chart, map_charts, ranks_chart
from cpl_core.methods.catalog import method_title
from cpl_core.runs.comparison import PLAIN, PREDICTIONS, SCORES, TRIALS, Comparison
from cpl_core.runs.reader import Run, UnreadableRun
from parts.common import choices
from parts.common.charts import show_chart
from parts.common.installing import can_train
from parts.common.library import names_of
from parts.common.links import button_link, link_to_player
from parts.common.messages import as_text, show_notes
from parts.common.tables import show_table
from parts.results.raters import show_raters
from parts.results.verdict import (
    COLOURS_EXPLAINED,
    show_downloads,
    show_factors,
    show_pooled,
    show_verdict,
    verdict_first,
)

_ALL = "*"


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


def _show_conditions(comparison: Comparison, scores: pd.DataFrame, control: str, metric: str) -> None:
    if scores["data"].nunique() == 1:
        data = scores["data"].iloc[0]
        if (factors := comparison_factors(comparison, data, control, metric)).varied:
            show_factors(factors, metric)
        _show_winner(comparison, data, pd.DataFrame(), metric)
        st.markdown(f"**{METRICS[metric].title} in each condition**")
        _show_filled(tables.conditions_text(scores, condition_titles(comparison, scores), metric))
    _show_map(comparison, scores, metric)


def _show_one(comparison: Comparison, result: Result, report: Report) -> None:
    data, condition, table, metric = result.data, result.condition, result.table, result.metric
    where = data
    if condition != PLAIN:
        where += f" with {verdicts.condition_title(comparison.info.conditions[condition])}"
    show_verdict(verdicts.verdict(where, table, result.control, metric))
    if condition == PLAIN:
        _show_winner(comparison, data, table, metric)
    if result.raters:
        show_raters(result.raters, where, report.panel(data, comparison, condition))
        st.subheader("The methods against the control", anchor=False)
    show_chart(differences_chart(table.sort_values("difference", kind="stable"), metric))
    with st.container(horizontal=True, vertical_alignment="center"):
        if runs := _runs_to_play(comparison.runs(data, condition), table, result.control):
            link_to_player("Play the chosen runs", names_of(runs))
        st.caption(COLOURS_EXPLAINED)
    _show_filled(verdict_first(tables.differences_text(result.with_rater(table), metric), metric))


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


def _show_map(comparison: Comparison, scores: pd.DataFrame, metric: str) -> None:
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


def show_comparison(comparison: Comparison, controls: DeltaGenerator) -> None:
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
        report = Report((), [comparison], control, metric)
        files = [comparison.path / name for name in (SCORES, PREDICTIONS, TRIALS)]
        show_downloads(report, comparison.path.name, filter(Path.is_file, files))
    show_notes([*info.failures, *report.doubts()])
    if condition == _ALL:
        _show_conditions(comparison, scores, control, metric)
    elif data == _ALL:
        if condition == PLAIN and (pooled := report.pooled(comparison)):
            show_pooled(*pooled, metric)
        _show_ranks(scores[scores["condition"] == condition], control, metric)
    else:
        result = Result(scores[scores["condition"] == condition], control, metric, comparison)
        _show_one(comparison, result, report)
    st.caption(
        f"{info.folds} folds, {counted(info.repeats, 'repeat')}. In each fold, each method chose among "
        f"{counted(info.trials, 'trial')} on validation data alone."
    )
    shown = {name: compared for name, compared in info.data.items() if data in (name, _ALL)}
    if notes := [f"{name}: {note}" for name, compared in shown.items() for note in compared.notes]:
        with st.expander(f"{counted(len(notes), 'note')} on the data"):
            show_notes(notes)
