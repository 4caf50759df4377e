"""Charts on a page. They are those of the exported files, and style.css shows the drawing that fits."""

import pickle

import streamlit as st

from cpl_core.exports.charts.chart import Chart

# In pixels.
_WIDTHS = {"narrow": 350, "wide": 880}


@st.cache_data(hash_funcs={Chart: pickle.dumps}, max_entries=200, show_spinner=False)
def _drawing(chart: Chart, size: str) -> str:
    # matplotlib loads only now, since it would slow the pages that have no chart.
    from cpl_core.exports.charts.drawing import chart_svg

    return f'<div class="{size}">{chart_svg(chart, _WIDTHS[size])}</div>'


def show_chart(chart: Chart | None, in_column: bool = False) -> None:
    """The server does not know the window's width, so it draws for both. A column is never wide."""
    if chart:
        drawings = "".join(_drawing(chart, size) for size in (["narrow"] if in_column else _WIDTHS))
        # A grid keeps its width and scrolls, which must work by keyboard too.
        focus = ' tabindex="0"' if chart.cells else ""
        # st.html would take the SVG out.
        st.markdown(f'<figure class="cpl-chart"{focus}>{drawings}</figure>', unsafe_allow_html=True)
