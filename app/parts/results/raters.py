"""How the models stand beside a held-out rater, and what is known of the raters."""

import streamlit as st

from cpl_core.analysis.reports.held_out_rater import BesideRaters, agreement_text, raters_table
from cpl_core.exports.spreadsheets import csv_bytes
from cpl_core.runs.schema import Panel
from parts.common.messages import as_text
from parts.common.tables import show_table

_COLUMNS = {
    "rater": st.column_config.TextColumn("Rater"),
    "ratings": st.column_config.NumberColumn("Ratings"),
    "offset": st.column_config.NumberColumn("Offset", format="%+.2f"),
    "mae": st.column_config.NumberColumn("MAE", format="%.2f"),
    "spread": st.column_config.NumberColumn("Spread", format="%.2f"),
}
_EXPLAINED = (
    "Over all the data, in grades. The offset is above 0 for one who grades higher than the others, the MAE is their "
    "distance from the others, and the spread is what is left of it without the offsets."
)
_MAE_EXPLAINED = (
    "The MAE is the mean error in grades. The table of all results also counts the samples with one rating."
)


def show_raters(beside: BesideRaters, data: str, panel: Panel | None) -> None:
    st.subheader("Is it as good as a rater?", anchor=False)
    st.markdown(f"**{as_text(beside.finding(data) or 'Too few test samples have two raters to tell.')}**")
    show_table(beside.text(), height="content", width="content")
    st.caption(f"{as_text(beside.caveat())} {_MAE_EXPLAINED} {as_text(agreement_text(panel))}")
    if panel and panel.raters:
        with st.expander("The raters"):
            show_table(table := raters_table(panel), column_config=_COLUMNS)
            st.caption(_EXPLAINED)
            st.download_button("Download the raters", csv_bytes(table), "raters.csv", on_click="ignore")
