"""Choices that are held by what they name, never by their place in a list or their label."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx


def distinct(labels: Mapping[str, str]) -> dict[str, str]:
    """Streamlit tells options apart by their labels, so each one that repeats gets its name."""
    counts = Counter(labels.values())
    return {name: label if counts[label] == 1 else f"{label} ({name})" for name, label in labels.items()}


class LinkedChoices:
    """One page's choices. They live in its address, so that Reload, Back and a link keep them."""

    def __init__(self, page: str) -> None:
        self.page, self.shown = page, dict[str, str]()

    def go(self, **values: str) -> None:
        """Make these choices, for the next time that the page is drawn."""
        st.query_params.update(values)
        st.session_state.update({f"{self.page} {name} chosen": value for name, value in values.items()})

    def choose(
        self,
        name: str,
        widget: Callable[..., Any],
        label: str,
        titles: Mapping[str, str],
        default: str = "",
        **look: Any,
    ) -> str:
        """One of the keys of `titles`. Until it is chosen it stays as first shown, whatever joins the list."""
        state, key, titles = st.session_state, f"{self.page} {name}", distinct(titles)
        # A refresh on its way carries the address from before a click. So only Back and Forward overrule one.
        if getattr(get_script_run_ctx(), "is_history_navigation", False):
            state.pop(f"{key} chosen", None)
        if (chosen := state.get(f"{key} chosen")) in titles and st.query_params.get(name) != chosen:
            st.query_params[name] = chosen
        wishes = (st.query_params.get(name), state.get(f"{key} unasked"), default, *titles)
        state[key] = self.shown[name] = value = next(wish for wish in wishes if wish in titles)
        if name not in st.query_params:
            state[f"{key} unasked"] = value

        def on_change() -> None:
            self.go(**self.shown | {name: state[key]})

        widget(label, list(titles), format_func=titles.__getitem__, key=key, on_change=on_change, **look)
        return value

    def select(self, name: str, label: str, titles: Mapping[str, str], default: str = "", **look: Any) -> str:
        return self.choose(name, st.selectbox, label, titles, default, **look)

    def section(self, titles: Mapping[str, str], default: str = "") -> str:
        look = {"required": True, "label_visibility": "collapsed"}
        return self.choose("section", st.segmented_control, "Section", titles, default, **look)


def ticked_rows(table: pd.DataFrame, names: Sequence[str], key: str) -> list[str]:
    """Shows a table whose rows have these names, and returns those that are ticked."""
    state = st.session_state
    # The browser holds ticks by place in its own sorting, so a table that changes is a new one, ticked afresh.
    table_key = f"{key} {hash((*names, table.to_csv()))}"
    ticked = [name for name in state.get(key, ()) if name in names]

    def on_select() -> None:
        state[key] = [names[row] for row in state[table_key].selection.rows]

    rows = [names.index(name) for name in ticked]
    st.dataframe(
        table,
        hide_index=True,
        key=table_key,
        on_select=on_select,
        selection_default={"selection": {"rows": rows}},
    )
    return ticked
