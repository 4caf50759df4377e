"""Choosing the methods and the settings."""

from itertools import product
from typing import Any

import streamlit as st

from cpl_core.common.errors import UserError
from cpl_core.jobs.requests import SweepRequest
from cpl_core.methods.catalog import METHODS, STARTING_METHODS, method_title
from cpl_core.methods.own import installed_methods, method_names
from cpl_core.settings import HARDSHIPS, DataSpec, MethodOptions, Settings, TrainingRequest
from cpl_core.training.defaults import with_backbone
from parts.common.forms import folded, kept
from parts.fields.options import field_grid
from parts.train.data_preview import Preview
from parts.train.folder_field import checked_folder, choose_folder
from parts.train.sweep_field import choose_sweep

# Beside the epochs and the dimensions, what matters most for each kind of input.
_MAIN = {"images": ["backbone", "freeze"], "text": ["backbone", "fine_tune"]}
_CONSTANTS = [*MethodOptions.model_fields, "set"]
_SWEEP = "Every combination trains, in a folder of its own. Results then shows what each value gains."


def choose_methods(default: tuple[str, ...]) -> list[str]:
    """A file of the user's is only named here. The worker runs it."""
    methods = st.multiselect(
        "Methods",
        list(dict.fromkeys([*METHODS, *default, *installed_methods()])),
        default,
        format_func=method_title,
        accept_new_options=True,
        help="The centred and the spaced line are this project's own, and not the paper's. "
        "For a method of your own, type FILE.py:Class and press Enter.",
        wrap=True,
        **kept("methods"),
    )
    method_names([name for name in methods if name not in default])
    return methods


def choose_device() -> dict[str, Any]:
    """And how many runs train on it at once."""
    explanation = "auto takes a GPU if there is one."
    device = st.selectbox("Device", ["auto", "cpu", "cuda", "mps"], help=explanation, **kept("device"))
    return {"device": device} | field_grid(TrainingRequest, ["stack"])


def _choose_hardships() -> dict[str, Any]:
    return field_grid(DataSpec, ["folds", "fold"]) | field_grid(Settings, list(HARDSHIPS))


def choose_training(data: tuple[DataSpec, Preview] | None) -> TrainingRequest | None:
    """None while the data is open. The settings can be chosen meanwhile, and stay."""
    main = ["epochs", "dim", *_MAIN.get(data[1].kind.name if data else "", [])]
    others = [name for name in Settings.model_fields if name not in {*main, *HARDSHIPS, *_CONSTANTS}]
    methods, options = choose_methods(STARTING_METHODS), field_grid(Settings, main)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        out = choose_folder(data[1].name if data else "")
        explanation = "Each seed has its own split. Comparing needs several."
        seeds = st.number_input("Seeds", 1, 100, 1, help=explanation, width=130, **kept("seeds"))
        umap = st.checkbox("Compute UMAP too", True, **kept("umap"))
    sweep = folded("Try several values", lambda: choose_sweep(data and data[1], _SWEEP))
    options |= folded("Folds, and a harder problem", _choose_hardships)
    options |= folded("The methods' constants", lambda: field_grid(Settings, _CONSTANTS))
    options |= folded("More settings", lambda: field_grid(Settings, others) | choose_device())
    if data is None:
        return None
    if not methods:
        raise UserError("Choose at least one method.")
    folds = {name: options.pop(name) for name in ("folds", "fold") if name in options}
    device: dict[str, Any] = {name: options.pop(name) for name in ("device", "stack") if name in options}
    asked: dict[str, Any] = {
        "data": data[0].model_dump() | folds,
        "out": checked_folder(out),
        "settings": Settings(**options),
    }
    asked |= {"methods": methods, "seeds": range(seeds), "umap": umap, **device}
    request = SweepRequest(**asked, sweep=sweep) if sweep else TrainingRequest(**asked)
    for point in product(*sweep.values()):
        with_backbone(Settings(**options | dict(zip(sweep, point, strict=True))), data[1].kind)
    return request
