"""Choosing the methods and the settings."""

from itertools import product

import streamlit as st

from cpl_core.common.errors import UserError
from cpl_core.jobs.queue import SweepRequest
from cpl_core.methods.catalog import METHODS, STARTING_METHODS, method_title
from cpl_core.methods.own import installed_methods, method_names
from cpl_core.settings import HARDSHIPS, DataSpec, MethodOptions, Settings, TrainingRequest
from cpl_core.training.defaults import with_backbone
from parts.common.choices import folded, kept
from parts.fields.options import field_grid
from parts.train.data_preview import Preview
from parts.train.folder_field import checked_folder, choose_folder, require_unclaimed
from parts.train.sweep_field import choose_sweep

_MAIN = ["epochs", "dim", "backbone", "freeze"]
_MAIN_FOR_TEXT = ["epochs", "dim", "backbone", "fine_tune"]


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


def choose_device() -> str:
    explanation = "auto takes a GPU if there is one."
    return st.selectbox("Device", ["auto", "cpu", "cuda", "mps"], help=explanation, **kept("device"))


def choose_training(data: tuple[DataSpec, Preview] | None) -> TrainingRequest | None:
    """None while the data is open. The settings can be chosen meanwhile, and stay."""
    methods, main = (
        choose_methods(STARTING_METHODS),
        _MAIN_FOR_TEXT if data and data[0].text_column else _MAIN,
    )
    options = field_grid(Settings, main)
    with folded("The methods' constants"):
        options |= field_grid(Settings, [*MethodOptions.model_fields, "set"])
    with folded("Folds, and a harder problem"):
        folds = field_grid(DataSpec, ["folds", "fold"])
        options |= field_grid(Settings, list(HARDSHIPS))
    with folded("Try several values"):
        st.caption(
            "Every combination trains, in a folder of its own. Results then shows what each value gains."
        )
        sweep = choose_sweep([data[1]] if data else [])
    with folded("More settings"):
        options |= field_grid(
            Settings,
            [
                name
                for name in Settings.model_fields
                if name not in {*main, "set", *HARDSHIPS, *MethodOptions.model_fields}
            ],
        )
        device = choose_device()
        stack = field_grid(TrainingRequest, ["stack"]).get("stack")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = choose_folder(data[1].name if data else "")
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
    request = (SweepRequest if sweep else TrainingRequest).model_validate(
        {
            "data": data[0].model_dump() | folds,
            "out": checked_folder(name),
            "methods": methods,
            "seeds": range(seeds),
        }
        | {"settings": Settings(**options), "device": device, "umap": umap, "stack": stack}
        | ({"sweep": sweep} if sweep else {})
    )
    for point in product(*sweep.values()):
        with_backbone(Settings(**options | dict(zip(sweep, point, strict=True))), data[1].kind)
    require_unclaimed(request)
    return request
