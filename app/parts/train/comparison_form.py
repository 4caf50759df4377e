"""Choosing what a comparison runs."""

from typing import Any

import streamlit as st

from cpl_core.common.errors import UserError
from cpl_core.experiments.comparison.request import DEFAULT_METHODS, OWN_DEFAULTS, PROTOCOL, ComparisonRequest
from cpl_core.methods.catalog import RIVALS
from cpl_core.settings import DataSpec, Settings
from cpl_core.training.defaults import with_backbone
from parts.common.forms import folded
from parts.fields.options import field_grid
from parts.train.data_preview import Preview
from parts.train.folder_field import checked_folder, choose_folder
from parts.train.sweep_field import choose_sweep
from parts.train.training_form import choose_device, choose_methods

_METHODS = (*DEFAULT_METHODS, *RIVALS)
_FIRST = ["backbone", "freeze", "epochs", "decision", "image_size", "class_weights", "fine_tune", "readout"]
_SETTINGS = [name for name in dict.fromkeys([*_FIRST, *Settings.model_fields]) if name != "test_share"]
_SWEEP = "Each value is compared again by itself. Results then shows what it gains, and where a layout helps."


def _choose_fixed() -> dict[str, Any]:
    st.caption("A setting that you change here is the same for all methods, and is not tuned.")
    fixed, usual = field_grid(Settings, _SETTINGS, usual=OWN_DEFAULTS), dict(Settings()) | OWN_DEFAULTS
    return {name: value for name, value in fixed.items() if name == "epochs" or value != usual[name]}


def choose_comparison(data: tuple[DataSpec, Preview] | None) -> ComparisonRequest | None:
    """None while there is no data."""
    methods, out = choose_methods(_METHODS), choose_folder(f"compare {data[1].name}" if data else "compare")
    sweep = folded("Find where a layout helps", lambda: choose_sweep(data and data[1], _SWEEP))
    protocol = folded(
        "Folds and trials", lambda: field_grid(ComparisonRequest, list(PROTOCOL)) | choose_device()
    )
    settings = folded("More settings", _choose_fixed)
    if not data:
        return None
    if not methods:
        raise UserError("Choose at least one method.")
    request = ComparisonRequest.model_validate(
        protocol
        | {"data": [data[0]], "out": checked_folder(out), "settings": settings, "sweep": sweep}
        | {"methods": () if tuple(methods) == _METHODS else methods}
    )
    for backbone in sweep.get("backbone", [settings.get("backbone")]):
        with_backbone(Settings(**settings | {"backbone": backbone}), data[1].kind)
    return request
