"""What a prediction and an audit both show: their samples, and those samples' places in the run's layout."""

import base64
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import streamlit as st
from PIL import Image

from cpl_core.jobs.answers import is_answer_of
from cpl_core.jobs.queue import Job
from cpl_core.runs.reader import Run
from cpl_core.runs.schema import CALIBRATION, Tracked
from cpl_core.settings import PATH_FIELDS, DataSpec
from cpl_core.viewer.views import RunView
from parts.explore.explaining import show_explaining_player
from parts.fields.uploads import upload_name
from player import chosen_sample

# Of a larger folder, a change may go unnoticed.
_MOST_FILES_CHECKED = 20_000


def thumbnails(tracked: Tracked) -> list[str]:
    """As data URLs."""
    assert tracked.thumbnails and tracked.texts.tile
    sheet, (width, height, across), found = Image.open(io.BytesIO(tracked.thumbnails)), tracked.texts.tile, []
    for place in range(len(tracked.rows)):
        left, top, file = place % across * width, place // across * height, io.BytesIO()
        sheet.crop((left, top, left + width, top + height)).save(file, "JPEG", quality=90)
        found.append(f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}")
    return found


def sample_column(tracked: Tracked) -> tuple[dict[str, list[str]], dict[str, Any]]:
    """The column that shows each image or text, if they are that, and the look of a table that holds it."""
    texts = tracked.texts
    if texts.tile:
        config = {"image": st.column_config.ImageColumn(width=100)}
        return {"image": thumbnails(tracked)}, {"row_height": 56, "column_config": config}
    if texts.is_prose:
        config = {"text": st.column_config.TextColumn(width=220)}
        return {"text": [cells[0] for cells in texts.cells]}, {"row_height": 56, "column_config": config}
    return {}, {"row_height": 28}


def _is_newer(file: Path, job: Job) -> bool:
    return file.exists() and file.stat().st_mtime_ns > int(job.path.name)


def outdated(job: Job, run: Run, data: DataSpec, with_ranges: bool = False) -> str:
    """Why a finished job's answer no longer stands, or ""."""
    if not is_answer_of(job.path, run):
        return "This run has been trained again since."
    if with_ranges and _is_newer(run.path / CALIBRATION, job):
        return "This run has been calibrated again since."
    for path in (Path(str(name)) for field in PATH_FIELDS if (name := getattr(data, field))):
        files = [path, *islice(path.rglob("*"), _MOST_FILES_CHECKED)] if path.is_absolute() else []
        if any(_is_newer(file, job) for file in files):
            return f"{upload_name(path)} has changed since."
    return ""


@dataclass
class Choice:
    """The added sample that a table and its player both show, whichever of the two it was chosen in."""

    # The last click in the table, from which the player starts afresh.
    start: int = 0
    clicks: int = 0
    # None while the player has no added sample chosen.
    place: int | None = 0

    def click(self, cells: Sequence[tuple[int, str]]) -> None:
        if cells:
            self.start = self.place = cells[0][0]
            self.clicks += 1


def followed_choice(table_key: str, count: int) -> Choice:
    """Call it before the table is drawn, which has `count` rows."""
    state, name = st.session_state, f"choice in {table_key}"
    # Streamlit drops a table's state once a page is drawn without it, and the player then starts afresh too.
    choice: Choice = state[name] if table_key in state else Choice()
    state[name] = choice
    if (sample := chosen_sample()) is not None:
        row = re.fullmatch(r"\w+\.-(\d{1,9})", sample)
        place = int(row[1]) - 1 if row and 0 < int(row[1]) <= count else None
        choice.place = choice.start if sample == "start" else place
        state[table_key] = {"selection": {"cells": []}}
    return choice


def show_in_layout(
    view: RunView, job: Job, place: int, clicks: int = 0, is_calibrated: bool = False, **config: Any
) -> None:
    """With the added sample at `place` chosen, afresh for each count of `clicks`."""
    run = view.run
    notes = [f"its best epoch, {run.epochs[run.progress.best or 0]:g}"] * (not run.info.vote)
    show_explaining_player(
        [view],
        f"answer {job.path.name} {place} {clicks}",
        [{"note": "; ".join(notes + ["a new sample's P is calibrated"] * is_calibrated)}],
        job,
        still=True,
        calibrated=is_calibrated,
        lesson=True,
        tabs=["why", "selection"],
        initial={"sample": f"{run.info.data.fingerprint[:8]}.{-1 - place}"},
        **config,
    )
