"""The one rule for a page's state. Only what the user chose is held, by name and with what it was chosen for.

- What a page shows is held in its address, and what is filled into a form by `forms.py`. Both survive.
- A default is never held, and a choice ends with the choice that it was made within. So neither is carried over.
- An answer is looked up by the choices on screen, so it cannot stand under others.
- A choice that names something gone is an error that names it. Nothing takes its place.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import urlencode

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from cpl_core.common.errors import UserError
from parts.common.forms import renew_fields
from parts.common.memory import cookie, memory, remember
from player import keep_page

Address = dict[str, list[str]]
# For each page, the choices that say what it is about, each with those that are made within it.
_WITHIN: dict[str, dict[str, tuple[str, ...]]] = {
    "explore": {"run": ("method",)},
    "train": {"section": ("job",), "job": ("data", "condition", "control"), "data": ()},
    "results": {"folder": ("section",), "section": ("data", "condition", "control"), "data": ("method",)},
    "predict": {"run": (), "section": ()},
}


def arrive(page: str, path: str) -> None:
    """Settles which address this drawing of the page goes by. `path` is the page's place in the URL."""
    state, given = st.session_state, {name: st.query_params.get_all(name) for name in st.query_params}
    is_exact = "page" not in state or getattr(get_script_run_ctx(), "is_history_navigation", False)
    # Within a page the session knows best: a refresh on its way carries the address from before a click.
    if is_exact or state["path"] != path:
        if state.get("path") != path:
            state["defaults"] = {}
            renew_fields()
        state["page"], state["path"] = page, path
        _hold(given if given or is_exact else memory().get(f"address {page}", {}))
    state["shown"] = {}
    keep_page(cookie(), path, urlencode(state["address"], doseq=True))


def _hold(address: Address) -> None:
    st.session_state["address"] = address
    if address != memory().get(key := f"address {st.session_state['page']}", {}):
        remember({key: address})


def asked_all(name: str) -> list[str] | None:
    return st.session_state["address"].get(name)


def asked(name: str) -> str | None:
    return values[-1] if (values := asked_all(name)) else None


def is_shown(name: str, value: str) -> bool:
    return (st.session_state["shown"] | st.session_state["address"]).get(name) == [value]


def _within(name: str) -> set[str]:
    inner = _WITHIN.get(st.session_state["page"], {}).get(name, ())
    return set(inner).union(*map(_within, inner))


def show_unasked(name: str, values: list[str]) -> None:
    """Says what the page is about while the address does not. It joins the address with the first choice."""
    st.session_state["shown"][name] = values


def go(**values: str | list[str] | None) -> None:
    """Makes these choices, for the next time that the page is drawn. None takes one back."""
    state = st.session_state
    address = state["shown"] | state["address"]
    new = {name: [value] if isinstance(value, str) else value for name, value in values.items()}
    ended = set[str]().union(*(_within(name) for name in new if new[name] != address.get(name)))
    kept_on = {name: value for name, value in address.items() if name not in ended}
    state["shown"] = {}
    state["defaults"] = {name: value for name, value in state["defaults"].items() if name not in ended}
    _hold({name: value for name, value in (kept_on | new).items() if value is not None})
    st.query_params.from_dict(state["address"])


def distinct(labels: Mapping[str, str]) -> dict[str, str]:
    """Streamlit tells options apart by their labels, so each one that repeats gets its name."""
    counts = Counter(labels.values())
    return {name: label if counts[label] == 1 else f"{label} ({name})" for name, label in labels.items()}


def linked(name: str, value: Any, as_text: Callable[[Any], str | None] = str) -> dict[str, Any]:
    """The arguments by which a widget shows `value`, and makes a change of it a choice in the address."""
    key = f"{st.session_state['page']} {name}"
    st.session_state[key] = value
    return {"key": key, "on_change": lambda: go(**{name: as_text(st.session_state[key])})}


def select(
    name: str,
    label: str,
    titles: Mapping[str, str],
    default: str = "",
    widget: Callable[..., Any] = st.selectbox,
    gone: Callable[[str], str] | None = None,
    **look: Any,
) -> str:
    """One of the keys of `titles`. `gone` says why a name is none of them."""
    state, titles = st.session_state, distinct(titles)
    is_subject = name in _WITHIN.get(state["page"], {})
    # What a page is about stays as first shown, whatever joins the list.
    usual = next((wish for wish in (state["defaults"].get(name), default, *titles) if wish in titles), "")
    value = asked(name) or usual
    if is_subject and not asked(name):
        state["defaults"][name] = value
        show_unasked(name, [value])
    look |= {"index": 0 if value in titles else None} if widget is st.selectbox else {}
    widget(
        label,
        list(titles),
        format_func=titles.__getitem__,
        **linked(name, value if value in titles else None),
        **look,
    )
    if value not in titles:
        reason = gone(value) if gone else f"{value!r} is not here."
        raise UserError(f"{reason} Choose another under “{label}”." if titles else reason)
    return value


def segments(name: str, label: str, titles: Mapping[str, str], default: str = "") -> str:
    return select(
        name, label, titles, default, st.segmented_control, required=True, label_visibility="collapsed"
    )


def number(name: str, label: str, default: float | None, least: float, most: float, **look: Any) -> Any:
    """A float, or None for an empty field that has no default."""
    text, value = asked(name), default
    try:
        value = float(text) if text else default
    except ValueError:
        value = float("nan")
    is_sound = value is None or least <= value <= most
    held = linked(name, value if is_sound else None, lambda typed: None if typed is None else f"{typed:g}")
    st.number_input(label, least, most, None, format="%g", **held, **look)
    if not is_sound:
        raise UserError(f"The address sets “{label}” to {text!r}. Type a number from {least:g} to {most:g}.")
    return value


def tick(name: str, label: str, default: bool = False, **look: Any) -> bool:
    value = default if asked(name) is None else asked(name) == "yes"
    st.checkbox(label, **linked(name, value, lambda is_on: "yes" if is_on else "no"), **look)
    return value
