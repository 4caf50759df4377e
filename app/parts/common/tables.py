"""Tables of text whose figures sort by value, and whose rows can be ticked."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd
import streamlit as st

from parts.common.forms import keeper, recalled, widget_key

# Such as "-0.012", "1,000", "55%", "0.41 ± 0.02", "85% of 40" or "3 to 5".
_FIGURE = r"^(?P<figure>[+-]?\d[\d,]{0,14}(?:\.\d+)?%?)(?: (?P<rest>(?:±|of|to) .*))?$"
_INTERVAL = r"^(\S*)(?: \[(\S+), (\S+)\])?$"
_WITH_INTERVAL = " [95% CI]"


def _parted_intervals(table: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    for title, cells in table.items():
        if (name := str(title)).endswith(_WITH_INTERVAL):
            titles, parts = (
                (name.removesuffix(_WITH_INTERVAL), "95% from", "to"),
                cells.str.extract(_INTERVAL),
            )
            yield from ((titles[place], part.fillna("")) for place, part in parts.items() if part.any())
        else:
            yield name, cells


def _as_numbers(figures: pd.Series) -> tuple[pd.Series, str] | None:
    """And the format that shows them as they were written. None if there is none, as for an id such as 007."""
    written, numbers = figures.dropna(), figures.str.replace("[,%]", "", regex=True).astype(float)
    sign, comma, percent = (mark * bool(written.str.contains(mark, regex=False).any()) for mark in "+,%")
    form = f"{sign}{comma}.{len(written.iloc[0].rstrip('%').partition('.')[2])}f"
    is_same = [f"{number:{form}}{percent}" for number in numbers.dropna()] == written.tolist()
    return (numbers, f"%{form}{2 * percent}") if is_same else None


def sortable(table: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The table with numbers for its figures, and the look of those columns. What follows a figure stands beside it.

    The browser would sort text, and put "100%" before "55%".
    """
    columns, config = {}, {}
    for title, cells in _parted_intervals(table):
        columns[title] = cells
        if not (pd.api.types.is_string_dtype(cells) and cells.any()):
            continue
        parts = cells.str.extract(_FIGURE)
        if (parts["figure"].notna() | cells.eq("")).all() and (found := _as_numbers(parts["figure"])):
            columns[title], config[title] = found[0], st.column_config.NumberColumn(format=found[1])
            if parts["rest"].any():
                beside = f"{title}, continued"
                columns[beside], config[beside] = parts["rest"].fillna(""), st.column_config.TextColumn(" ")
    return pd.DataFrame(columns), config


def show_table(table: pd.DataFrame, **look: Any) -> Any:
    numbers, config = sortable(table)
    look = {"row_height": 28} | look | {"column_config": config | look.get("column_config", {})}
    return st.dataframe(numbers, hide_index=True, placeholder="", **look)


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
