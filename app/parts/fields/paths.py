"""A field for a path on the machine that runs the app."""

from pathlib import Path

import streamlit as st

from parts.common.forms import kept


def path_of(typed: str) -> Path | None:
    # "Copy as path" on Windows adds quotes.
    text = typed.strip().strip("\"'")
    return Path(text).expanduser().resolve() if text else None


def typed_path(label: str, help: str) -> Path | None:
    return path_of(st.text_input(label, help=help, **kept(label)))
