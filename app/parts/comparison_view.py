"""A finished comparison: its verdict above its picture, its ranks across data sets, and its map."""

import re
from collections.abc import Callable

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from cpl_core.analysis import comparisons, verdicts
from cpl_core.analysis.summaries import METRICS
from cpl_core.errors import counted
from cpl_core.limits import MAX_RUNS_IN_SCENE
from cpl_core.methods.catalog import method_title
from cpl_core.runs.comparison import PLAIN, PREDICTIONS, SCORES, TRIALS, Comparison
from cpl_core.runs.reader import Run
from figures.comparisons import differences_figure, map_figure, ranks_figure
from figures.results import QUIET
from parts.choices import LinkedChoices
from parts.messages import as_text, show_notes

_ALL = "*"


def _show_verdict(text: str) -> None:
    with st.container(key="verdict"):
        st.markdown(as_text(text))


def _runs_to_play(runs: list[Run], table: pd.DataFrame, control: str) -> list[Run]:
    """The control, the other proxy variants, and then the baselines with the lowest validation MAE."""

    def turn(run: Run) -> tuple[bool, bool, float]:
        method = run.info.method
        is_baseline = not run.info.has_proxies
        return method != control, is_baseline, table["val_mae"][method] * is_baseline

    return sorted((run for run in runs if run.info.method in table.index), key=turn)[:MAX_RUNS_IN_SCENE]


def _show_one(
    comparison: Comparison,
    data: str,
    condition: str,
    control: str,
    metric: str,
    play: Callable[[list[Run]], None],
) -> None:
    info = comparison.info
    table = comparisons.differences(comparison.scores_in(condition, data), control, info.folds, metric)
    where = (
        data if condition == PLAIN else f"{data} with {verdicts.condition_title(info.conditions[condition])}"
    )
    _show_verdict(verdicts.verdict(where, table, control, metric))
    st.plotly_chart(differences_figure(table, metric), config=QUIET)
    with st.container(horizontal=True, vertical_alignment="center"):
        runs = _runs_to_play(comparison.runs(data, condition), table, control)
        if runs and st.button("Play the chosen runs", type="primary"):
            play(runs)
        st.caption(
            "The 95% intervals allow for overlapping folds. Blue is better and orange worse. Grey is within the "
            "noise once Holm's correction has allowed for the number of methods, even if it misses zero."
        )
    st.dataframe(verdicts.differences_text(table, metric), hide_index=True, height="content", row_height=28)


def _show_ranks(scores: pd.DataFrame, control: str, metric: str) -> None:
    ranked = verdicts.ranked_methods(scores, metric)
    if min(ranked.shape) < 2:
        st.info("Ranking needs two methods that ran on all of the data sets.")
        return
    _show_verdict(verdicts.rank_verdict(ranked, control))
    st.plotly_chart(ranks_figure(ranked), config=QUIET)
    st.caption(
        "On each data set the methods are ranked. A grey bar joins mean ranks that cannot be told apart."
    )
    st.dataframe(verdicts.means_text(scores, metric), hide_index=True, height="content", row_height=28)


def show_map(comparison: Comparison, scores: pd.DataFrame, metric: str = "mae") -> None:
    info = comparison.info
    titles = {name: verdicts.condition_title(changed) for name, changed in info.conditions.items()}
    found = {name: comparisons.gains(scores, info.folds, name, metric) for name in comparisons.AGAINST}
    if not (found := {name: gains for name, gains in found.items() if len(gains)}):
        st.info("A map of gains needs a CPL variant, and its control or a baseline.")
        return
    reach = max(1e-3, *(gains["gain"].abs().max() for gains in found.values()))
    for name, gains in found.items():
        st.markdown(f"**{METRICS[metric].title} gained over {comparisons.AGAINST[name]}**")
        st.plotly_chart(map_figure(gains, titles, metric, reach), config=QUIET)
    st.caption(
        as_text(f"The mean over {', '.join(scores['data'].unique())}. ")
        + "Blue is a gain and orange a loss; a star marks one beyond the noise. A layout's control has free "
        "proxies and the same similarity. The best baseline is chosen in each fold, on validation data."
    )


def show_comparison(
    comparison: Comparison,
    choices: LinkedChoices,
    controls: DeltaGenerator,
    play: Callable[[list[Run]], None],
) -> None:
    """Its choices and downloads go into `controls`."""
    info, scores = comparison.info, comparison.scores
    names, conditions = list(scores["data"].unique()), scores["condition"].unique()
    with controls:
        every = {_ALL: f"All {len(names)}"} if len(names) > 1 else {}
        data = choices.select("data", "Data", every | {name: name for name in names}, width=170)
        scores = scores if data == _ALL else scores[scores["data"] == data]
        titles = {
            name: verdicts.condition_title(info.conditions[name]) for name in scores["condition"].unique()
        }
        condition = next(iter(titles))
        if len(conditions) > 1:
            condition = choices.select("condition", "Condition", {_ALL: "All, as a map"} | titles, width=180)
        control = info.control
        if condition != _ALL:
            control = choices.select(
                "control", "Control", {name: method_title(name) for name in info.methods}, control
            )
        metrics = {name: metric.title for name, metric in METRICS.items()}
        metric = choices.select("metric", "Compare on", metrics, "mae", width=140)
        with st.popover("Download"):
            for name in (SCORES, PREDICTIONS, TRIALS):
                if (file := comparison.path / name).is_file():
                    saved = re.sub(r"[^\w=.]+", "-", f"{comparison.path.name} {name}")
                    st.download_button(name, file.read_bytes, saved, "text/csv", on_click="ignore")
    show_notes(info.failures)
    if condition == _ALL:
        show_map(comparison, scores, metric)
    elif data == _ALL:
        _show_ranks(comparison.scores_in(condition), control, metric)
    else:
        _show_one(comparison, data, condition, control, metric, play)
    st.caption(
        f"{info.folds} folds, {counted(info.repeats, 'repeat')}. In each fold, each method chose among "
        f"{counted(info.trials, 'trial')} on validation data alone."
    )
    if notes := [
        f"{name}: {note}" for name, one in info.data.items() if data in (name, _ALL) for note in one.notes
    ]:
        with st.expander(f"{counted(len(notes), 'note')} on the data"):
            st.markdown("\n\n".join(map(as_text, notes)))
