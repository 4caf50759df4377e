"""What one browser has chosen. A cookie names its file, so that it outlasts a reload."""

import json
import re
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

import streamlit as st

from cpl_core.common.locations import read_only, runs_folder
from cpl_core.jobs.tidying import FORMS
from cpl_core.runs.files import write_bytes

_COOKIE = "cpl-visitor"
# The oldest choices go first.
_MOST_KEPT = 1000


def _visitor() -> str:
    sent = str(st.context.cookies.get(_COOKIE))
    return st.session_state.setdefault(
        "visitor", sent if re.fullmatch("[0-9a-f]{32}", sent) else uuid.uuid4().hex
    )


def cookie() -> str:
    """For the browser to set. A read-only app stores nothing, and so has none."""
    return "" if read_only() else f"{_COOKIE}={_visitor()}"


def _file() -> Path:
    return runs_folder() / FORMS / f"{_visitor()}.json"


def _stored() -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return {} if read_only() else json.loads(_file().read_bytes())
    return {}


def memory() -> dict[str, Any]:
    if "memory" not in st.session_state:
        st.session_state["memory"] = _stored()
    return st.session_state["memory"]


def remember(changes: dict[str, Any], without: tuple[str, ...] = ()) -> None:
    """Keys that begin with one of `without` are forgotten first."""
    others = {
        key: value for key, value in memory().items() if key not in changes and not key.startswith(without)
    }
    held = st.session_state["memory"] = dict([*others.items(), *changes.items()][-_MOST_KEPT:])
    if read_only():
        return
    # Another tab may have written meanwhile. A form is stored whole, so that two are never mixed.
    forms = tuple(key.partition(" | ")[0] for key in (*changes, *without))
    stored = {key: value for key, value in _stored().items() if not key.startswith(forms)}
    stored |= {key: value for key, value in held.items() if key.startswith(forms)}
    # Runs on a disk that cannot be written can still be viewed.
    with suppress(OSError):
        write_bytes(_file(), json.dumps(stored).encode())
