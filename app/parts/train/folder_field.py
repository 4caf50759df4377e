"""The name of the folder that a job writes to."""

import re
from pathlib import Path

import streamlit as st

from cpl_core.common.errors import UserError
from cpl_core.common.locations import DEMOS, runs_folder
from cpl_core.experiments.comparison.request import PROTOCOL
from cpl_core.jobs.queue import jobs_of
from cpl_core.jobs.requests import Writing
from parts.common.forms import kept, recalled
from parts.common.labels import LABELS


def _claimed_folders() -> dict[Path, Writing]:
    """A job that waits has made no folder yet."""
    requests = [job.request for job in jobs_of(Writing) if job.pending]
    return {Path(request.out): request for request in requests if isinstance(request, Writing)}


def choose_folder(wish: str) -> str:
    """A free name is proposed, and kept up to date until the user types another."""
    stem = re.sub(r"[^\w-]+", "-", wish).strip("-")[:60] or "runs"
    claimed = {DEMOS, *_claimed_folders()}
    folders = (runs_folder() / (stem if count == 1 else f"{stem}-{count}") for count in range(1, 10_000))
    free = next(folder.name for folder in folders if not folder.exists() and folder not in claimed)
    held = kept("folder", proposal="" if recalled("folder") else free)
    return st.text_input(LABELS["out"], free, placeholder=free, **held).strip() or free


def checked_folder(name: str) -> str:
    if not re.fullmatch(r"\w[\w .,=+-]{0,79}", name) or runs_folder() / name == DEMOS:
        raise UserError("--out takes up to 80 letters, digits, spaces and hyphens. 'demo' is taken.")
    return str(runs_folder() / name)


def require_unclaimed(request: Writing) -> None:
    other, shared = (
        _claimed_folders().get(Path(request.out), request),
        {"data", "settings", *PROTOCOL} - {"repeats"},
    )
    if other.model_dump(include=shared) != request.model_dump(include=shared):
        raise UserError(
            f"A job with other data or settings is already training into {Path(request.out).name!r}. "
            "Choose another --out."
        )
