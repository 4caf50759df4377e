"""What a page that trains shows while only the viewer's packages are installed."""

import os
from importlib import invalidate_caches, metadata

import streamlit as st

from cpl_core.common.locations import read_only
from parts.common.messages import as_text

# The product's own record is the last that pip writes, so it marks the end of an installation that is under way.
_OWN = "cpl-explorer"


def _is_installed(name: str) -> bool:
    return any(metadata.distributions(name=name))


def can_train() -> bool:
    """Whether this app may start a job, and has the packages for it."""
    if read_only():
        return False
    if _is_installed("torch") and (_is_installed(_OWN) or "CPL_INSTALL_LOG" not in os.environ):
        return True
    invalidate_caches()
    return False


@st.fragment(run_every=5)
def show_installing() -> None:
    """It gives way to the page by itself, once the packages are there."""
    if can_train():
        st.rerun()
    if log := os.environ.get("CPL_INSTALL_LOG"):
        st.info(
            "This page needs PyTorch, which is being installed now. That takes some minutes, and the page then opens "
            f"by itself. Explore, Learn, Playground and Results work meanwhile. The log is {as_text(log)}."
        )
    else:
        st.info(
            "This page needs training's packages. Install them with `pip install -e .` in the project's folder."
        )
