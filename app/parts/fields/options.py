"""A widget for a field of the settings models, with the field's own explanation and limits."""

from collections.abc import Mapping
from typing import Any, Literal, get_args, get_origin

import streamlit as st
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from parts.common.forms import kept
from parts.common.labels import label_of, with_field_names
from parts.common.messages import as_text


def _widget(name: str, field: FieldInfo, columns: list[str] | None, default: Any) -> Any:
    """None leaves the choice to the product."""
    label, held = label_of(name), kept(name, columns)
    kinds = [field.annotation, *get_args(field.annotation)]
    if bool in kinds and default is not None:
        return st.checkbox(label, default, **held)
    if field.default == ():
        return (
            st.multiselect(label, [], accept_new_options=True, placeholder="Type one, then Enter", **held)
            or None
        )
    held["placeholder"] = "none" if columns else "automatic"
    if name == "epochs":
        default, held["placeholder"] = None, f"{default}, more for small data"
    if choices := columns or next((get_args(kind) for kind in kinds if get_origin(kind) is Literal), None):
        index = None if default is None else choices.index(default)
        return st.selectbox(label, choices, index, accept_new_options=int in kinds, **held)
    if bool in kinds:
        return st.selectbox(label, [True, False], None, {True: "yes", False: "no"}.__getitem__, **held)
    if int in kinds:
        return st.number_input(label, value=default, step=1, **held)
    if float in kinds:
        return st.number_input(label, value=default, step=0.01, format="%g", **held)
    return st.text_input(label, **held).strip() or None


def field_grid(
    model: type[BaseModel],
    names: list[str],
    columns: list[str] | None = None,
    usual: Mapping[str, float] | None = None,
) -> dict[str, Any]:
    """The values that were set. With `columns`, each field names one of them. `usual` stands for the defaults."""
    values = {}
    for start in range(0, len(names), 2):
        for name, cell in zip(names[start : start + 2], st.columns(2), strict=False):
            with cell.container(gap="xxsmall"):
                field = model.model_fields[name]
                values[name] = _widget(name, field, columns, (usual or {}).get(name, field.default))
                st.caption(as_text(with_field_names(field.description or "")))
    return {name: value for name, value in values.items() if value is not None}
