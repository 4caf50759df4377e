"""Tables of text whose columns of figures sort by value."""

from typing import Any

import pandas as pd
import streamlit as st

_WHOLE_PART = r"^(\d[\d,]*)(?:\.\d+)?%?(?:$| )"
_DIGIT_SPACE = "\u2007"


def _aligned(cells: pd.Series) -> pd.Series:
    if not pd.api.types.is_string_dtype(cells):
        return cells
    widths = cells.str.extract(_WHOLE_PART)[0].str.len()
    if (widths.isna() & cells.ne("")).any():
        return cells
    lacking = (widths.max() - widths).fillna(0)
    return [_DIGIT_SPACE * int(count) for count in lacking] + cells


def sortable(table: pd.DataFrame) -> pd.DataFrame:
    """The browser sorts text, and would put "100%" before "55%". Figures whose digits are aligned sort by value."""
    return table.apply(_aligned)


def show_table(table: pd.DataFrame, **look: Any) -> Any:
    look.setdefault("row_height", 28)
    return st.dataframe(sortable(table), hide_index=True, **look)
