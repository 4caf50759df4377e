"""The last step: the published tables, and this project's measurements with their spread."""

import numpy as np
import streamlit as st

from cpl_core.analysis import published
from cpl_core.analysis.summaries import DEFAULT_CONTROL
from cpl_core.methods.catalog import METHODS, PROXY_METHODS, method_title
from figures.results import interval_figure
from lesson.evidence import measured_results

TITLE = "What the evidence says"
FORMULA = r"\bar d \pm t_{n-1} \, s_d / \sqrt{n}"
CPL_METHODS = [method for method in PROXY_METHODS if not method.startswith("upl")]
_PUBLISHED = "Published"


def verdict_text() -> str:
    results = measured_results()
    verdicts = results[results["method"].isin(CPL_METHODS)]["verdict"]
    better, worse, unclear = ((verdicts == word).sum() for word in ("better", "worse", "within the noise"))
    return f"""**Published:** on three image sets, every CPL variant has a lower MAE than the unconstrained control.

**Measured here,** on other data: in {len(verdicts)} paired comparisons with that control, CPL's MAE is lower in
**{better}**, higher in **{worse}**, and within the noise in **{unclear}**, by the interval below.

What CPL surely changes is the layout. Whether it predicts better on your data is a thing to measure."""


def show_verdict() -> None:
    results = measured_results()
    names = [*results["data"].unique(), _PUBLISHED]
    shown = st.segmented_control(
        "Evidence", names, default=names[0], required=True, label_visibility="collapsed"
    )
    if shown == _PUBLISHED:
        st.caption(f"Accuracy % / MAE, as published by {published.SOURCE}. Not measured here.")
        st.dataframe(published.published_table(), hide_index=True, height="content", row_height=28)
        return
    rows = results[(results["data"] == shown) & results["method"].isin(METHODS)]
    st.caption(
        f"Measured here: mean ± standard deviation over {rows['repeats'].max()} seeds. "
        "CPL is blue; the dotted line is the control."
    )
    intervals = rows[["mae"]].to_numpy() + rows[["mae_sd"]].to_numpy() * np.array([0, -1, 1])
    control = rows[rows["method"] == DEFAULT_CONTROL]["mae"].iloc[0]
    titles, marked = list(map(method_title, rows["method"])), list(rows["method"].isin(CPL_METHODS))
    st.plotly_chart(
        interval_figure(titles, intervals, marked, "test MAE (lower is better)", control),
        config={"displayModeBar": False},
    )
