"""Tables of text whose columns of figures sort by value."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import streamlit as st

from parts.common.forms import keeper, recalled, widget_key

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


def ticked_rows(
    table: pd.DataFrame, names: Sequence[str], name: str, **look: Any
) -> tuple[list[str], int | None]:
    """Shows a table whose rows have these names. Returns those that are ticked, and the row of a clicked cell."""
    # The browser holds ticks by place in its own sorting, so a table that changes is a new one, ticked afresh.
    key = f"{widget_key(name)} {hash((*names, table.to_csv()))}"
    ticked, keep = [row for row in recalled(name, ()) if row in names], keeper(name)
    cells = show_table(
        table,
        key=key,
        on_select=lambda: keep([names[row] for row in st.session_state[key].selection.rows]),
        selection_default={"selection": {"rows": [names.index(row) for row in ticked]}},
        selection_mode=["multi-row", "single-cell"],
        **{"row_height": None} | look,
    ).selection.cells
    return ticked, cells[0][0] if cells else None
