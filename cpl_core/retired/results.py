"""Results as lists of rows, from before there was one table of scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cpl_core.analysis import sweeps
from cpl_core.analysis.differences import counterpart, judge
from cpl_core.analysis.metrics import FURTHER_METRICS, METRICS
from cpl_core.analysis.reports import Report, default_control, numbers_of
from cpl_core.analysis.scores import ROW, fold_scores, run_scores
from cpl_core.analysis.summaries import setting_text
from cpl_core.analysis.tables import spreads_text
from cpl_core.errors import unknown
from cpl_core.exports.latex import report_latex
from cpl_core.methods.catalog import CONSTANT, method_title
from cpl_core.runs.reader import Run

MEDIAN_GUESS = method_title(CONSTANT)


@dataclass
class Row:
    """One method at one choice of settings on one data set. `scores` has a row a repeat."""

    method: str
    choices: dict[str, Any]
    runs: list[Run]
    scores: pd.DataFrame

    @property
    def setting(self) -> str:
        return setting_text(self.choices)


@dataclass(frozen=True)
class Difference:
    mean: float
    low: float
    high: float
    verdict: str


def summarise(runs: Sequence[Run], part: str = "test") -> list[Row]:
    rows = []
    for (method, _), own in run_scores(runs, part).groupby(ROW, sort=False) if runs else ():
        trained = [run for held in own["runs"] for run in held]
        folds = own["fold"] if runs[0].choices.get("fold") is not None else [None] * len(own)
        repeats = [f"{seed}/{fold}" for seed, fold in zip(own["repeat"], folds, strict=True)]
        scores = own[list(METRICS)].drop(columns=list(FURTHER_METRICS)).set_axis(repeats)
        # What `judge` needs beyond the metrics, which were a row's only columns.
        scores.attrs = {name: float(own[name].iloc[0]) for name in ("test_share", "tested")}
        rows.append(Row(str(method) if trained else MEDIAN_GUESS, own["choices"].iloc[0], trained, scores))
    return rows


def _judged(rows: Sequence[Row], control: str = "", metric: str = "mae") -> pd.DataFrame:
    """Rows that a program made itself are taken not to overlap."""
    scores = pd.DataFrame(
        dict.fromkeys(METRICS, np.nan)
        | dict(measures)
        | {"method": CONSTANT if row.method == MEDIAN_GUESS else row.method, "setting": row.setting}
        | {"choices": row.choices, "runs": row.runs, "repeat": repeat, "fold": 0}
        | {"test_share": 1e-9, "tested": 0}
        | row.scores.attrs
        for row in rows
        for repeat, measures in row.scores.iterrows()
    )
    return judge(scores, control, metric)


def paired_difference(row: Row, control: Row, metric: str) -> Difference | None:
    pair = [Row("row", {}, [], row.scores), Row("control", {}, [], control.scores)]
    found = _judged(pair, "control", metric).iloc[0]
    return Difference(*found[["difference", "ci_low", "ci_high", "verdict"]]) if found["verdict"] else None


def control_for(row: Row, rows: Sequence[Row], control: str) -> Row | None:
    candidates = [other for other in rows if other.method == control != row.method]
    place = counterpart(row.choices, [other.choices for other in candidates])
    return None if place is None else candidates[place]


def choose_control(rows: Sequence[Row], asked: str | None = None) -> str:
    methods = list(dict.fromkeys(row.method for row in rows if row.runs))
    if asked and asked not in methods:
        raise unknown("finished run of the control", asked, methods)
    return asked or default_control(methods)


def swept_settings(rows: Sequence[Row]) -> list[str]:
    return sweeps.swept(_judged(rows)) if rows else []


def sweep_curves(rows: Sequence[Row], setting: str, metric: str) -> dict[str, np.ndarray]:
    return sweeps.curves(_judged(rows), setting, metric) if rows else {}


def numeric_table(rows: Sequence[Row], control: str, metric: str = "mae") -> pd.DataFrame:
    return numbers_of(_judged(rows, control, metric)).loc[:, :"verdict"]


def readable_table(rows: Sequence[Row], control: str, metric: str = "mae") -> pd.DataFrame:
    return spreads_text(_judged(rows, control, metric), metric).drop(columns="Holm's p", errors="ignore")


def differences(scores: pd.DataFrame, control: str, folds: int, metric: str = "mae") -> pd.DataFrame:
    return judge(fold_scores(scores, folds), control, metric).drop(columns=["setting", "choices"])


def results_table(runs: Sequence[Run], control: str | None, metric: str, part: str) -> pd.DataFrame:
    return Report(runs, (), control, metric, part).numbers()


def results_latex(runs: Sequence[Run], control: str | None, metric: str, part: str) -> str:
    return report_latex(Report(runs, (), control, metric, part))


def save_sweeps(runs: Sequence[Run], path: Path, metric: str, part: str) -> None:
    from cpl_core.exports.comparisons import save_report_figure

    save_report_figure(Report(runs, (), None, metric, part), path)
