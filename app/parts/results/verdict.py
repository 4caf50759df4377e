"""What the results of a comparison and of runs both show."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import pandas as pd
import streamlit as st

from cpl_core.analysis.reports import tables
from cpl_core.analysis.reports.factors import Factors, finding
from cpl_core.analysis.reports.report import Report
from cpl_core.analysis.scores.levels import short_settings
from cpl_core.analysis.scores.measures import MEASURES
from cpl_core.exports.charts.results import differences_chart, factors_chart
from parts.common.charts import show_chart
from parts.common.export_work import results_bytes
from parts.common.messages import as_text

COLOURS_EXPLAINED = (
    "Blue is better, orange is worse, and grey is within the noise. The 95% intervals allow for the number of "
    "rows, so one that misses zero is a finding."
)
_PAPER_EXPLAINED = "The tables as LaTeX, and the figures as PDF and SVG at a column's width."


def show_verdict(text: str, key: str = "verdict") -> None:
    with st.container(key=key):
        st.markdown(as_text(text))


def verdict_first(text: pd.DataFrame, metric: str) -> pd.DataFrame:
    """So that the difference and the verdict are in sight without scrolling. The other main metrics come next."""
    others = {measure.title for name, measure in MEASURES.items() if name != metric}
    main = sorted(tables.main_columns(text, metric).columns, key=others.__contains__)
    return text[[*main, *text.columns.drop(main)]]


def show_pooled(said: str, table: pd.DataFrame, metric: str) -> None:
    """Of `Report.pooled`."""
    show_verdict(said, "pooled-verdict")
    table = table.assign(setting=short_settings(table))
    show_chart(differences_chart(table.sort_values("difference", kind="stable"), metric))
    st.caption(f"Each data set counts by its samples. {COLOURS_EXPLAINED}")


def show_factors(factors: Factors, metric: str) -> None:
    st.subheader("What helps?", anchor=False)
    st.markdown(as_text(finding(factors)))
    show_chart(factors_chart(factors.table, metric))
    averaged = "Each effect is the mean over the rows that agree in all else."
    st.caption(" ".join([averaged, COLOURS_EXPLAINED, *map(as_text, factors.notes)]))


def show_downloads(report: Report, stem: str, files: Iterable[Path] = ()) -> None:
    """The report's exports, and these stored files. Each is saved under a name that starts with `stem`."""
    contents: dict[str, Callable[[], bytes]] = {
        name: partial(results_bytes, report, name.rpartition(".")[2])
        for name in ("paper.zip", "results.csv", "results.tex")
    }
    with st.popover("Download"):
        for name, content in (contents | {file.name: file.read_bytes for file in files}).items():
            saved = re.sub(r"[^\w=.]+", "-", f"{stem[:120]} {name}")
            explained = _PAPER_EXPLAINED if name == "paper.zip" else None
            st.download_button(name, content, saved, help=explained, on_click="ignore")
