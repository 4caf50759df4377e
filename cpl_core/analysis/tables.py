"""Judged scores, ranks and gains as tables of text."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cpl_core.analysis import comparisons
from cpl_core.analysis.metrics import FURTHER_METRICS, METRICS
from cpl_core.analysis.significance import LEVEL
from cpl_core.methods.catalog import method_title


def figure_text(value: float, metric: str, sign: str = "") -> str:
    return "" if np.isnan(value) else f"{value * METRICS[metric].factor:{sign}z.{METRICS[metric].digits}f}"


def interval_text(interval: np.ndarray, metric: str) -> str:
    mean, low, high = interval
    ends = f" [{figure_text(low, metric, '+')}, {figure_text(high, metric, '+')}]"
    return figure_text(mean, metric, "+") + ("" if np.isnan(low) else ends)


def _verdict_columns(table: pd.DataFrame, metric: str) -> dict[str, list[str]]:
    intervals = table[["difference", "ci_low", "ci_high"]].to_numpy()
    return {
        f"Δ {METRICS[metric].title} [95% CI]": [interval_text(row, metric) for row in intervals],
        "Holm's p": ["" if pd.isna(p) else "< 0.001" if p < 0.001 else f"{p:.3f}" for p in table["p_holm"]],
        "Verdict": list(table["verdict"]),
    }


def _further_last(text: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Those that no row has are left out."""
    further = text[[METRICS[name].title for name in FURTHER_METRICS if name != metric]]
    return text.drop(columns=further.columns).join(further.loc[:, further.ne("").any()])


def spreads_text(table: pd.DataFrame, metric: str = "mae") -> pd.DataFrame:
    """Of `judge`, for runs: every metric as "0.412 ± 0.020", and then the verdict."""
    text: dict[str, list[object]] = {"Method": [method_title(name) for name in table.index]}
    text |= {"Setting": list(table["setting"])} if table["setting"].any() else {}
    text["n"] = list(table["repeats"])
    for name, described in METRICS.items():
        text[described.title] = [
            " ± ".join(filter(None, (figure_text(mean, name), figure_text(sd, name))))
            for mean, sd in table[[name, f"{name}_sd"]].to_numpy()
        ]
    verdicts = _verdict_columns(table, metric) if table["difference"].notna().any() else {}
    text |= {title: list(cells) for title, cells in verdicts.items() if any(cells)}
    return _further_last(pd.DataFrame(text), metric)


def differences_text(table: pd.DataFrame, metric: str = "mae") -> pd.DataFrame:
    """Of `judge`, for a comparison: the verdict, and then the other metrics' means."""
    text: dict[str, list[str]] = {"Method": [method_title(name) for name in table.index]}
    if "repeats" in table and table["repeats"].nunique() > 1:
        text["Folds"] = list(map(str, table["repeats"]))
    text[METRICS[metric].title] = [figure_text(value, metric) for value in table[metric]]
    text |= _verdict_columns(table, metric)
    text["MAE by the median"] = [figure_text(value, "mae") for value in table["median_mae"]]
    for name, described in METRICS.items():
        text[described.title] = [figure_text(value, name) for value in table[name]]
    if table["hidden_found"].notna().any():
        text["Hidden class found %"] = [figure_text(value, "accuracy") for value in table["hidden_found"]]
    return _further_last(pd.DataFrame(text), metric)


def ranks_text(ranked: pd.DataFrame) -> pd.DataFrame:
    means = ranked.mean().sort_values(kind="stable")
    return pd.DataFrame(
        {"Method": means.index.map(method_title), "Mean rank": [f"{rank:.2f}" for rank in means]}
    )


def means_text(scores: pd.DataFrame, metric: str = "mae") -> pd.DataFrame:
    """For one condition: a row a method, and a column a data set."""
    means = comparisons.with_chosen(scores).pivot_table(metric, "method", "data", sort=False)
    text = means.map(lambda value: figure_text(value, metric)).rename(index=method_title)
    return text.rename_axis(index="Method", columns=None).reset_index(allow_duplicates=True)


def gains_text(gains: pd.DataFrame, titles: Mapping[str, str], metric: str = "mae") -> pd.DataFrame:
    """Of `comparisons.gains`: a row a layout, and a column a condition. A star marks a gain beyond the noise."""
    cells = [
        figure_text(gain, metric, "+") + ("*" if p < LEVEL else "")
        for gain, p in gains[["gain", "p_holm"]].to_numpy()
    ]
    wide = comparisons.gain_grid(gains.assign(cell=cells), "cell").fillna("")
    return (
        wide.rename(index=method_title, columns=titles)
        .rename_axis(index="Method", columns=None)
        .reset_index()
    )


def measures_table(measures: dict[str, float | None]) -> pd.DataFrame:
    """One set of predictions' metrics, as a row of text."""
    cells = {
        metric.title: ""
        if (value := measures.get(name)) is None
        else f"{value * metric.factor:.{metric.digits}f}"
        for name, metric in METRICS.items()
    }
    return pd.DataFrame([cells])
