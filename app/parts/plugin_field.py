"""Asking for the files of a run's own code."""

import streamlit as st

from cpl_core.methods.own import installed_methods
from cpl_core.runs.reader import Run
from parts.messages import as_text
from parts.uploads import typed_path


def choose_plugins(run: Run) -> tuple[str, ...]:
    """The fields start empty: a run's folder never decides what code is run."""
    installed = {method.origin for method in installed_methods().values()}
    files = []
    for code in run.info.own_code:
        if code and code.origin not in installed:
            name = code.origin.rpartition(":")[2]
            files.append(
                typed_path(as_text(f"The .py file that holds {name}"), "Its code is run. `--plugin`")
            )
            st.caption(as_text(f"This run was trained with {code.origin}."))
    return tuple(str(file) for file in files if file)
