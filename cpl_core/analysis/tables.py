"""Summary rows as tables, of numbers and of text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from cpl_core.analysis.summaries import METRICS, Difference, Row, control_for, paired_difference
from cpl_core.methods.catalog import method_title


def figure_text(value: float, metric: str, sign: str = "") -> str:
    return "" if np.isnan(value) else f"{value * METRICS[metric].factor:{sign}z.{METRICS[metric].digits}f}"


def interval_text(interval: np.ndarray, metric: str) -> str:
    mean, low, high = interval
    ends = f" [{figure_text(low, metric, '+')}, {figure_text(high, metric, '+')}]"
    return figure_text(mean, metric, "+") + ("" if np.isnan(low) else ends)


def numeric_table(rows: Sequence[Row], control: str, metric: str = "mae") -> pd.DataFrame:
    """Means and standard deviations as plain numbers, and the difference from the control in `metric`."""
    records = []
    for row in rows:
        record: dict[str, Any] = {"method": row.method, "setting": row.setting, "repeats": len(row.scores)}
        for name in METRICS:
            record |= {name: row.scores[name].mean(), f"{name}_sd": row.scores[name].std()}
        against = control_for(row, rows, control)
        gap = (against and paired_difference(row, against, metric)) or Difference(np.nan, np.nan, np.nan, "")
        verdict = "control" if row.method == control else gap.verdict
        records.append(
            record | {"difference": gap.mean, "ci_low": gap.low, "ci_high": gap.high, "verdict": verdict}
        )
    return pd.DataFrame(records)


def readable_table(rows: Sequence[Row], control: str, metric: str = "mae") -> pd.DataFrame:
    """The same, as text such as "0.412 ± 0.020"."""
    numbers = numeric_table(rows, control, metric)

    table = pd.DataFrame(
        {
            "Method": numbers["method"].map(method_title),
            "Setting": numbers["setting"],
            "n": numbers["repeats"],
        }
    )
    for name, described in METRICS.items():
        pairs = zip(numbers[name], numbers[f"{name}_sd"], strict=True)
        table[described.title] = [
            " ± ".join(filter(None, (figure_text(mean, name), figure_text(sd, name)))) for mean, sd in pairs
        ]
    if numbers["difference"].notna().any():
        table[f"Δ {METRICS[metric].title} [95% CI]"] = [
            interval_text(row, metric) for row in numbers[["difference", "ci_low", "ci_high"]].to_numpy()
        ]
        table["Verdict"] = numbers["verdict"]
    return table if table["Setting"].any() else table.drop(columns="Setting")


def measures_table(measures: dict[str, float | None]) -> pd.DataFrame:
    """One set of predictions' metrics, as a row of text."""
    cells = {
        metric.title: ""
        if (value := measures.get(name)) is None
        else f"{value * metric.factor:.{metric.digits}f}"
        for name, metric in METRICS.items()
    }
    return pd.DataFrame([cells])
