"""Choosing what a comparison runs."""

from itertools import product
from pathlib import Path

import streamlit as st

from cpl_core.common.errors import UserError
from cpl_core.experiments.comparison.request import DEFAULT_METHODS, OWN_DEFAULTS, PROTOCOL, ComparisonRequest
from cpl_core.methods.catalog import RIVALS
from cpl_core.settings import DataSpec, Settings
from cpl_core.training.defaults import with_backbone
from parts.common.choices import field_key, folded
from parts.common.memory import memory, remember
from parts.common.messages import as_text
from parts.fields.options import field_grid
from parts.train.data_preview import Preview, previewed
from parts.train.folder_field import checked_folder, choose_folder, require_unclaimed
from parts.train.sweep_field import choose_sweep
from parts.train.training_form import choose_device, choose_methods

_METHODS = (*DEFAULT_METHODS, *RIVALS)
Chosen = tuple[DataSpec, Preview]
_FIRST_SETTINGS = [
    "backbone",
    "freeze",
    "epochs",
    "decision",
    "image_size",
    "class_weights",
    "fine_tune",
    "readout",
]
_SETTINGS = [
    name for name in dict.fromkeys([*_FIRST_SETTINGS, *Settings.model_fields]) if name != "test_share"
]


def with_added(present: Chosen | None) -> list[Chosen]:
    """The data sets that were added to the list, and the one in the form."""
    key = field_key("data to compare")
    added: list[str] = memory().get(key, [])
    if present and (spec := present[0].model_dump_json()) not in added:
        st.button("Keep it, and add another data set", on_click=remember, args=({key: [*added, spec]},))
    specs = [DataSpec.model_validate_json(spec) for spec in added]
    for place, kept_spec in enumerate(specs):
        label, others = (
            f"Remove {Path(str(kept_spec.source)).name} from the list",
            added[:place] + added[place + 1 :],
        )
        st.button(as_text(label), f"remove {place}", on_click=remember, args=({key: others},))
    return list(({spec: previewed(spec) for spec in specs} | dict([present] if present else [])).items())


def choose_comparison(data: list[Chosen]) -> ComparisonRequest | None:
    """None while there is no data."""
    methods = choose_methods(_METHODS)
    with folded("Find where a layout helps"):
        st.caption(
            "Each value is compared again by itself. Results then shows what it gains, and where a layout helps."
        )
        sweep = choose_sweep([preview for _, preview in data])
    with folded("More settings"):
        protocol = field_grid(ComparisonRequest, [*PROTOCOL, "stack"])
        protocol["device"] = choose_device()
        st.caption("A setting that you change below is the same for all methods, and is not tuned.")
        fixed = field_grid(Settings, _SETTINGS, usual=OWN_DEFAULTS)
    out = choose_folder(f"compare {data[0][1].name}" if data else "compare")
    if not data:
        return None
    if not methods:
        raise UserError("Choose at least one method.")
    usual = dict(Settings()) | OWN_DEFAULTS
    settings = {name: value for name, value in fixed.items() if name == "epochs" or value != usual[name]}
    request = ComparisonRequest.model_validate(
        protocol
        | {
            "data": [spec for spec, _ in data],
            "out": checked_folder(out),
            "settings": settings,
            "sweep": sweep,
        }
        | {"methods": () if tuple(methods) == _METHODS else methods}
    )
    for (_, preview), backbone in product(data, sweep.get("backbone", [settings.get("backbone")])):
        with_backbone(Settings(**settings | {"backbone": backbone}), preview.kind)
    require_unclaimed(request)
    return request
