"""Renaming and deleting the user's own runs."""

from pathlib import Path

import pandas as pd
import streamlit as st

from cpl_core.common.errors import counted
from cpl_core.common.locations import runs_folder
from cpl_core.jobs.tidying import delete_runs
from cpl_core.runs import schema
from cpl_core.runs.manage import MAX_TITLE, rename_run
from parts.common import choices
from parts.common.forms import keeper, recalled, renew_fields
from parts.common.library import folder_of, folder_title, read_library
from parts.common.links import link_to_player
from parts.common.messages import as_text, mistakes_shown
from parts.common.tables import ticked_rows

_TICKS = "ticked runs"
# So many of the table's rows share a laptop's screen with the buttons above it.
_ROWS_IN_SIGHT = 8
# The dialog lists more runs than this in a box that scrolls.
_MOST_UNSCROLLED = 12


@st.dialog("Delete these runs?")
def _confirm_deletion(labels: dict[str, str]) -> None:
    """`labels` are by the runs' names."""
    with st.container(height=300 if len(labels) > _MOST_UNSCROLLED else "content"):
        st.text("\n".join(choices.distinct(labels).values()))
    st.write(
        "Their snapshots, weights and predictions are removed from the disk, and so is uploaded data "
        "that no other run or form uses. A comparison's scores stay, and Results deletes those. This cannot be undone."
    )
    if st.button("Delete for good", type="primary"):
        with mistakes_shown():
            delete_runs(list(map(_path, labels)), runs_folder())
            st.rerun()


def _path(name: str) -> Path:
    return runs_folder() / name.removeprefix("runs/")


def _mark(name: str) -> str:
    """Another for a run that has taken this one's folder."""
    file = _path(name) / schema.INFO
    return f"{name} {file.exists() and file.stat().st_mtime_ns}"


def _untick_out_of_sight(marks: list[str]) -> None:
    """For when the user is back at the top of the table, where a tick further down would be forgotten."""
    ticked = recalled(_TICKS, [])
    if (in_sight := [mark for mark in ticked if mark in marks[:_ROWS_IN_SIGHT]]) != ticked:
        keeper(_TICKS)(in_sight)
        renew_fields()


def show_run_manager() -> None:
    library = read_library()
    own = {name: run for name, run in library.runs.items() if name.startswith("runs/")}
    labels = {name: library.label(name) for name in own} | {
        name: name for name in library.broken if name.startswith("runs/")
    }
    if not labels:
        st.info(as_text(f"There is no run in {runs_folder()} yet. Start some under New."))
        return
    rows = [
        (
            folder_title(folder_of(name)),
            run.title,
            run.info.seed,
            run.status,
            run.progress.measures.get("val", {}).get("mae"),
        )
        if (run := own.get(name))
        else (folder_title(folder_of(name)), Path(name).name, None, library.broken[name], None)
        for name in labels
    ]
    st.caption("Tick runs to open, rename or delete them.")
    actions = st.container(horizontal=True, vertical_alignment="bottom")
    table = pd.DataFrame(rows, columns=["Folder", "Run", "Seed", "Status", "Validation MAE"])
    by_mark = {_mark(name): name for name in labels}
    # Streamlit drops a button's state once a page is drawn without it, so the user has just come here.
    if "delete runs" not in st.session_state:
        _untick_out_of_sight(list(by_mark))
    # A table that scrolls by itself would jump back to its first rows with every change.
    names = [by_mark[mark] for mark in ticked_rows(table, list(by_mark), _TICKS, height="content")[0]]
    single = own.get(names[0]) if len(names) == 1 else None
    with actions:
        title = st.text_input(
            "New name",
            single.title if single else "",
            max_chars=MAX_TITLE,
            disabled=not single,
            width=300,
            key=f"name for {names}",
        )
        if st.button("Rename", disabled=not single) and single:
            rename_run(single.path, title)
            _untick_out_of_sight(list(by_mark))
            st.rerun()
        link_to_player("Open in Explore", names)
        if st.button("Delete", "delete runs", disabled=not names):
            _confirm_deletion({name: labels[name] for name in names})
        if names:
            st.caption(
                as_text(f"Ticked: {labels[names[0]] if len(names) == 1 else counted(len(names), 'run')}")
            )
