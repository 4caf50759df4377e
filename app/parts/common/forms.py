"""What is filled into a page's form. It is kept in the browser's memory, by the rule in `choices.py`."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import streamlit as st

from cpl_core.common.errors import UserError
from parts.common.memory import memory, remember

_subject = ContextVar("subject", default="")


@contextmanager
def about(subject: object) -> Iterator[None]:
    """The fields in this block are chosen for this subject alone, such as one file."""
    token = _subject.set(f"{_subject.get()}{subject} | ")
    try:
        yield
    finally:
        _subject.reset(token)


def _form() -> str:
    return f"form {st.session_state['page']} | "


def _memory_key(name: str) -> str:
    return f"{_form()}{_subject.get()}{name}"


def widget_key(name: str) -> str:
    return f"{st.session_state['fields']} {_memory_key(name)}"


def renew_fields() -> None:
    """With new keys, every field is read from the memory again."""
    st.session_state["fields"] = st.session_state.get("fields", 0) + 1


def recalled(name: str, default: Any = None) -> Any:
    return memory().get(_memory_key(name), default)


def keeper(name: str) -> Callable[[Any], None]:
    """It stores this field's value, also from a callback, which runs outside any `about`."""
    key = _memory_key(name)
    return lambda value: remember({key: value})


def _forget(key: str) -> None:
    remember({}, (key,))
    renew_fields()


def forget(name: str) -> None:
    _forget(_memory_key(name))


def kept(name: str, among: Collection[Any] | None = None, proposal: str = "") -> dict[str, Any]:
    """The arguments by which a form's field keeps what the user puts in. `among` are the options of a list.

    Each `proposal` gets a field of its own, so that a slow browser that still sends the last has not chosen it.
    """
    state, stored, key = st.session_state, _memory_key(name), widget_key(name) + proposal
    if stored in memory():
        value = memory()[stored]
        values = value if isinstance(value, list) else [value]
        if gone := [one for one in values if among is not None and one is not None and one not in among]:
            st.button("Choose again", f"again {key}", on_click=_forget, args=(stored,))
            raise UserError(f"You chose {gone[0]!r}, which is no longer there.")
        if key not in state or state[key] != value:
            state[key] = value

    def keep() -> None:
        if not proposal or state[key] != proposal:
            remember({stored: state[key]})

    return {"key": key, "on_change": keep}


def folded(label: str, choose: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """A part of a form. It starts open if something in it was chosen, so that no choice is out of sight.

    While it is closed and holds no choice it is not drawn, since a hundred fields slow every click down.
    """
    with about(label):
        holds_choice, key = any(key.startswith(_memory_key("")) for key in memory()), widget_key("is open")
        is_open = st.session_state.setdefault(key, holds_choice)
        with st.expander(label, key=key, on_change="rerun"):
            return choose() if is_open or holds_choice else {}


def filled_form() -> dict[str, Any]:
    return {key: value for key, value in memory().items() if key.startswith(_form())}


def fill_form(filled: dict[str, Any]) -> None:
    remember(filled, (_form(),))
    renew_fields()
