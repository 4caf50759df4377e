"""The charts of the lesson's step on the evidence."""

import streamlit as st

from cpl_core.analysis import published
from cpl_core.analysis.scores import comparison_scores
from cpl_core.viewer.charts import differences_chart, ranks_chart
from cpl_core.viewer.lesson.evidence import measured
from cpl_core.viewer.lesson.verdict import SINGLE, classic_ranks, differences_in
from parts.comparison_view import COLOURS_EXPLAINED, show_chart, show_map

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
        show_map(measured("map"), comparison_scores(measured("map")))
    elif shown == _CLASSIC:
        st.caption(
            "Each method's rank by MAE, as the mean over the tables. A bar joins ranks that cannot be told apart."
        )
        show_chart(ranks_chart(classic_ranks(), "mae"))
    else:
        st.caption(COLOURS_EXPLAINED)
        show_chart(differences_chart(differences_in(SINGLE[shown])[0], "mae"))
