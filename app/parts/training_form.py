"""Choosing the methods and the settings."""

import re

import streamlit as st

from cpl_core.errors import UserError
from cpl_core.locations import DEMOS, runs_folder
from cpl_core.methods.catalog import FIGURE_METHODS, METHODS, method_title
from cpl_core.settings import DataSpec, MethodOptions, Settings, TrainingRequest
from parts.fields import field_grid

_MAIN = ["epochs", "dim", "backbone", "freeze"]


def _free_name(wish: str) -> str:
    stem = re.sub(r"[^\w-]+", "-", wish).strip("-")[:60] or "runs"
    names = (stem if count == 1 else f"{stem}-{count}" for count in range(1, 10_000))
    return next(name for name in names if not (runs_folder() / name).exists())


def choose_training(spec: DataSpec, data_name: str) -> TrainingRequest:
    methods = st.multiselect("Methods", list(METHODS), FIGURE_METHODS, format_func=method_title, wrap=True)
    options = field_grid(Settings, _MAIN)
    with st.expander("The methods' constants"):
        options |= field_grid(Settings, list(MethodOptions.model_fields))
    with st.expander("More settings"):
        options |= field_grid(
            Settings,
            [name for name in Settings.model_fields if name not in {*_MAIN, *MethodOptions.model_fields}],
        )
        device = st.selectbox(
            "Device", ["auto", "cpu", "cuda", "mps"], help="auto takes a GPU if there is one."
        )
        stack = field_grid(TrainingRequest, ["stack"]).get("stack")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Folder for the runs", _free_name(data_name)).strip()
        seeds = st.number_input(
            "Seeds", 1, 100, 1, help="Each seed has its own split. Comparing needs several.", width=130
        )
        umap = st.checkbox("Compute UMAP too", True)
    if not methods:
        raise UserError("Choose at least one method.")
    if not re.fullmatch(r"\w[\w .,=+-]{0,79}", name) or runs_folder() / name == DEMOS:
        raise UserError("Name the folder with up to 80 letters, digits, spaces and hyphens. 'demo' is taken.")
    return TrainingRequest.model_validate(
        {"data": spec, "out": str(runs_folder() / name), "methods": methods, "seeds": range(seeds)}
        | {"settings": Settings(**options), "device": device, "umap": umap, "stack": stack}
    )
