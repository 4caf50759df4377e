"""A widget for a field of the settings models, with the field's own explanation and limits."""

from collections.abc import Mapping
from typing import Any, Literal, get_args, get_origin

import streamlit as st
from pydantic import BaseModel

from parts.common.choices import kept
from parts.common.labels import label_of, with_field_names
from parts.common.messages import as_text


def field_widget(
    model: type[BaseModel], name: str, columns: list[str] | None = None, usual: float | None = None
) -> Any:
    """None leaves the choice to the product. With `columns`, the field names one of them.

    `usual` is a number that stands for the model's default.
    """
    field = model.model_fields[name]
    label, explanation = label_of(name), as_text(with_field_names(field.description or ""))
    kinds = [field.annotation, *get_args(field.annotation)]
    choices = columns or next((get_args(kind) for kind in kinds if get_origin(kind) is Literal), None)
    held = kept(name, columns)
    value: Any
    if choices:
        index = None if field.default is None else choices.index(field.default)
        hint = "none" if columns else "automatic"
        value = st.selectbox(label, choices, index, placeholder=hint, accept_new_options=int in kinds, **held)
    elif bool in kinds and field.default is None:
        value = st.selectbox(
            label,
            [True, False],
            None,
            {True: "yes", False: "no"}.__getitem__,
            placeholder="automatic",
            **held,
        )
    elif bool in kinds:
        value = st.checkbox(label, field.default, **held)
    elif name == "epochs":
        # Left open, small data gets more.
        value = st.number_input(
            label, value=None, step=1, placeholder=f"{field.default}, more for small data", **held
        )
    elif int in kinds:
        value = st.number_input(label, value=usual or field.default, step=1, placeholder="automatic", **held)
    elif float in kinds:
        value = st.number_input(
            label, value=usual or field.default, step=0.01, format="%g", placeholder="automatic", **held
        )
    elif field.default == ():
        value = (
            st.multiselect(label, [], accept_new_options=True, placeholder="Type one, then Enter", **held)
            or None
        )
    else:
        value = st.text_input(label, placeholder="automatic", **held).strip() or None
    st.caption(explanation)
    return value


def field_grid(
    model: type[BaseModel],
    names: list[str],
    columns: list[str] | None = None,
    usual: Mapping[str, float] | None = None,
) -> dict[str, Any]:
    """The values that were set."""
    values = {}
    for start in range(0, len(names), 2):
        for name, cell in zip(names[start : start + 2], st.columns(2), strict=False):
            with cell.container(gap="xxsmall"):
                values[name] = field_widget(model, name, columns, (usual or {}).get(name))
    return {name: value for name, value in values.items() if value is not None}
