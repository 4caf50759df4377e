"""Saying which columns of a table hold its grades: one label, or several raters' ratings."""

from typing import Any

import streamlit as st

from cpl_core.data.tables.table import Table
from cpl_core.data.tables.telling_names import named_like_raters
from parts.common.forms import kept
from parts.common.labels import COUNTS, LABELS, LONG, ONE_LABEL, WIDE


def _one(name: str, columns: list[str], hint: str, guess: str | None = None) -> str | None:
    index = columns.index(guess) if guess else None
    return st.selectbox(LABELS[name], columns, index, placeholder=hint, **kept(name, columns))


def _several(title: str, name: str, columns: list[str], hint: str, guess: list[str]) -> list[str]:
    return st.multiselect(
        title, columns, guess, placeholder=hint, select_all=False, wrap=True, **kept(name, columns)
    )


def choose_grades(table: Table) -> dict[str, Any]:
    """Fields of `DataSpec`. Empty until the user has said enough."""
    columns = list(table.cells.columns)
    guess, raters = table.usual_label, named_like_raters(columns)
    shapes = [ONE_LABEL, WIDE, LONG, COUNTS]
    shape = st.radio(
        "The table has", shapes, int(bool(raters and not guess)), horizontal=True, **kept("shape")
    )
    if shape == COUNTS:
        counts = _several(LABELS["counts"], "counts", columns, "From the lowest grade to the highest", [])
        return {"counts": counts} if len(counts) > 1 else {}
    if shape == WIDE:
        labels = _several("The raters' columns", "labels", columns, "Two or more columns of grades", raters)
        return {"label": labels} if len(labels) > 1 else {}
    label = _one("label", columns, "The column of the grades", guess)
    if shape == ONE_LABEL:
        return {"label": label} if label else {}
    rater = _one("rater", columns, "The column that says who gave each grade")
    sample = _one("id_column", columns, "The column that says which sample a row rates")
    return {"label": label, "rater": rater, "id_column": sample} if label and rater else {}


def choose_who_rated(grades: dict[str, Any], columns: list[str]) -> dict[str, Any]:
    """For columns of grades that different people filled in."""
    if not isinstance(grades.get("label"), list):
        return {}
    hint = "none, if each column is one rater's"
    return {
        "rater": _several(
            "Columns that say who gave those grades, in their order", "raters", columns, hint, []
        )
    }
