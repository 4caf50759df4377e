"""A comparison; or a folder of runs, as means over seeds and folds, paired differences and sweeps."""

import re
from contextlib import suppress

import streamlit as st

from cpl_core.analysis.scores import grouping
from cpl_core.runs import comparison, schema
from cpl_core.runs.reader import Run, UnreadableRun
from parts.common import choices
from parts.common.library import (
    Library,
    comparison_paths,
    current_comparison,
    folder_of,
    folder_title,
    read_library,
)
from parts.common.messages import mistakes_shown, show_notes
from parts.results.comparison import show_comparison
from parts.results.comparison_state import show_delete, show_state
from parts.results.runs import show_runs

MOST_NOTES = 8
FIRST_COMPARISON = "measured/wine"
SECTIONS = {"comparison": "Comparison", "runs": "Trained runs"}


def show_left_out(library: Library, runs: dict[str, Run], folder: str) -> None:
    names = {run.path: name.removeprefix(f"{folder}/") for name, run in runs.items()}
    notes = grouping.left_out_notes(list(runs.values()), lambda run: names[run.path])
    notes += [
        f"Skipped: {message}" for name, message in library.broken.items() if name.startswith(f"{folder}/")
    ]
    show_notes(notes[:MOST_NOTES] + [f"And {len(notes) - MOST_NOTES:,} more."] * (len(notes) > MOST_NOTES))


library, compared = read_library(), comparison_paths()
# A comparison's own runs are there to be played, and are no results.
trained = {name: run for name, run in library.runs.items() if not run.info.vote}
for path in compared.values():
    with suppress(UnreadableRun):
        recorded = current_comparison(path).recorded
        trained = {name: run for name, run in trained.items() if not recorded(run)}
damaged = [name for name in library.broken if not name.startswith(tuple(f"{folder}/" for folder in compared))]
# A study's sweep spreads over sub-folders, so each folder above a run can be chosen.
above = [
    name.rsplit("/", depth)[0] for name in [*trained, *damaged] for depth in range(name.count("/"), 0, -1)
]
folders = sorted(
    (folder for folder in dict.fromkeys([*compared, *above]) if folder != "demo"),
    key=lambda folder: (folder.startswith("demo"), folder.startswith("measured"), folder == "runs"),
)
written = {path / comparison.INFO: folder for folder, path in compared.items()}
# Folds and the points of a sweep lie in folders such as fold=0, and are read together.
written |= {
    run.path / schema.PROGRESS: re.sub(r"(/[^/]*=[^/]*)+$", "", folder_of(name))
    for name, run in trained.items()
}
own = [
    (file.stat().st_mtime, name)
    for file, name in written.items()
    if name.startswith("runs") and file.exists()
]
_, newest = max(own, default=(0, FIRST_COMPARISON))

controls = st.container(horizontal=True, vertical_alignment="bottom")
with controls:
    folder = choices.select(
        "folder",
        "Folder",
        {folder: folder_title(folder) for folder in folders},
        newest,
        gone=lambda name: f"The folder {name!r} is not here.",
    )
    runs = {name: run for name, run in trained.items() if name.startswith(f"{folder}/")}
    is_compared = folder in compared and (
        not runs or choices.segments("section", "Section", SECTIONS) == "comparison"
    )
if is_compared:
    with mistakes_shown():
        if show_state(compared[folder]):
            show_comparison(current_comparison(compared[folder]), controls)
    with controls:
        show_delete(compared[folder])
else:
    show_left_out(library, runs, folder)
    show_runs(list(runs.values()), folder_title(folder), controls)
