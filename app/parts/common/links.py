"""Links from one page to another, which look like buttons."""

import streamlit as st

from cpl_core.common.limits import MAX_RUNS_IN_SCENE


def button_link(page: str, label: str, disabled: bool = False, **address: str | list[str]) -> None:
    """A button that switched the page would leave an entry in the history that Back cannot use."""
    with st.container(key=f"link-{label}", width="content"):
        st.page_link(f"views/{page}.py", label=label, disabled=disabled, query_params=address)


def link_to_player(label: str, names: list[str]) -> None:
    button_link("explore", label, not names, run=names[:MAX_RUNS_IN_SCENE])
