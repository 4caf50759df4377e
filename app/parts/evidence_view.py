"""The charts of the lesson's step on the evidence."""

import streamlit as st

from cpl_core.analysis import published
from cpl_core.viewer.lesson.evidence import measured
from cpl_core.viewer.lesson.verdict import SINGLE, classic_ranks, differences_in
from figures.comparisons import differences_figure, ranks_figure
from figures.results import QUIET
from parts.comparison_view import show_map

_CLASSIC, _MAP, _PUBLISHED = "Classic tables", "When it helps", "Published"


def show_evidence() -> None:
    names = [*SINGLE, _CLASSIC, _MAP, _PUBLISHED]
    shown = st.segmented_control(
        "Evidence", names, default=names[0], required=True, label_visibility="collapsed"
    )
    if shown == _PUBLISHED:
        st.caption(f"Accuracy % / MAE, as published by {published.SOURCE}. Not measured here.")
        st.dataframe(published.published_table(), hide_index=True, height="content", row_height=28)
    elif shown == _MAP:
        show_map(measured("map"), measured("map").scores)
    elif shown == _CLASSIC:
        st.caption(
            "Each method's rank by MAE, as the mean over the tables. A bar joins ranks that cannot be told apart."
        )
        st.plotly_chart(ranks_figure(classic_ranks()), config=QUIET)
    else:
        st.caption(
            "Differences from the control, with 95% intervals. Blue is better and orange worse. Grey is within the "
            "noise once the number of methods is allowed for, even if it misses zero."
        )
        st.plotly_chart(differences_figure(differences_in(SINGLE[shown])[0], "mae"), config=QUIET)
