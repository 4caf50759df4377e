"""Choosing the settings to try several values of."""

from typing import Any

import streamlit as st

from cpl_core.backbones import BUILTIN_BACKBONES
from parts.common.forms import kept
from parts.train.data_preview import Preview

_SWEEPS: dict[str, tuple[str, str, list[Any]]] = {
    "train_size": ("Few samples", "Train on only this many.", [40, 80, 160, 320]),
    "label_noise": ("Wrong labels", "Move this share to a neighbouring class.", [0.1, 0.2, 0.4]),
    "hide_class": ("A hidden class", "Keep it out of training.", []),
    "dim": ("A small D", "The size of the feature space.", [2, 4, 8]),
    "backbone": ("Backbones", "Choose some, or type their names.", list(BUILTIN_BACKBONES)),
    "readout": ("Readouts", "How a frozen model is read.", ["mean", "map"]),
}


def choose_sweep(data: Preview | None, caption: str) -> dict[str, list[str]]:
    st.caption(caption)
    classes = data.classes if data else []
    sweep = {}
    for name, (label, explanation, values) in _SWEEPS.items():
        sweep[name] = st.multiselect(
            label,
            [str(value) for value in values] or classes,
            placeholder=explanation,
            accept_new_options=bool(values),
            select_all=False,
            **kept(f"sweep {name}" if values else f"hidden among {classes}"),
        )
    return {name: values for name, values in sweep.items() if values}
