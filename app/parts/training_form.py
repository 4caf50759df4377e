"""Choosing the methods and the settings."""

import re
from pathlib import Path

import streamlit as st

from cpl_core.errors import UserError
from cpl_core.jobs.queue import Queue
from cpl_core.locations import DEMOS, runs_folder
from cpl_core.methods.catalog import FIGURE_METHODS, METHODS, method_title
from cpl_core.settings import DataSpec, MethodOptions, Settings, TrainingRequest
from cpl_core.training.defaults import choose_backbone
from parts.data_preview import Preview
from parts.fields import field_grid, kept

_MAIN = ["epochs", "dim", "backbone", "freeze"]


def _claimed_folders(queue: Queue) -> dict[Path, TrainingRequest]:
    """A job that waits has made no folder yet."""
    requests = [job.state.request for job in queue.jobs() if job.pending]
    return {Path(request.out): request for request in requests if isinstance(request, TrainingRequest)}


def _folder_name(wish: str, queue: Queue) -> str:
    """A free one is proposed, and kept up to date until the user types another."""
    stem, state = re.sub(r"[^\w-]+", "-", wish).strip("-")[:60] or "runs", st.session_state
    claimed = {DEMOS, *_claimed_folders(queue)}
    folders = (runs_folder() / (stem if count == 1 else f"{stem}-{count}") for count in range(1, 10_000))
    free = next(folder.name for folder in folders if not folder.exists() and folder not in claimed)
    if state.get("folder name") in (None, "", state.get("proposed name")):
        state["folder name"] = state["proposed name"] = free
    return st.text_input("Folder for the runs", **kept("folder name")).strip()


def choose_training(data: tuple[DataSpec, Preview] | None, queue: Queue) -> TrainingRequest | None:
    """None while the data is open. The settings can be chosen meanwhile, and stay."""
    methods = st.multiselect(
        "Methods", list(METHODS), FIGURE_METHODS, format_func=method_title, wrap=True, **kept("methods")
    )
    options = field_grid(Settings, _MAIN)
    with st.expander("The methods' constants"):
        options |= field_grid(Settings, list(MethodOptions.model_fields))
    with st.expander("More settings"):
        options |= field_grid(
            Settings,
            [name for name in Settings.model_fields if name not in {*_MAIN, *MethodOptions.model_fields}],
        )
        device = st.selectbox(
            "Device",
            ["auto", "cpu", "cuda", "mps"],
            help="auto takes a GPU if there is one.",
            **kept("device"),
        )
        stack = field_grid(TrainingRequest, ["stack"]).get("stack")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = _folder_name(data[1].name if data else "", queue)
        seeds = st.number_input(
            "Seeds",
            1,
            100,
            1,
            help="Each seed has its own split. Comparing needs several.",
            width=130,
            **kept("seeds"),
        )
        umap = st.checkbox("Compute UMAP too", True, **kept("umap"))
    if data is None:
        return None
    if not methods:
        raise UserError("Choose at least one method.")
    if not re.fullmatch(r"\w[\w .,=+-]{0,79}", name) or runs_folder() / name == DEMOS:
        raise UserError("Name the folder with up to 80 letters, digits, spaces and hyphens. 'demo' is taken.")
    request = TrainingRequest.model_validate(
        {"data": data[0], "out": str(runs_folder() / name), "methods": methods, "seeds": range(seeds)}
        | {"settings": Settings(**options), "device": device, "umap": umap, "stack": stack}
    )
    choose_backbone(request.settings, data[1].has_images)
    other = _claimed_folders(queue).get(Path(request.out), request)
    if (other.data, other.settings) != (request.data, request.settings):
        raise UserError(
            f"A job with other data or settings is already training into {name!r}. Name another folder."
        )
    return request
