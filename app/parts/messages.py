"""Messages in the page. Streamlit reads them as Markdown, so users' text is escaped first."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import streamlit as st
from pydantic import ValidationError

from cpl_core.errors import UserError, explain
from cpl_core.locations import DEMOS, read_only, runs_folder

_WORD_JOINER = "\u2060"


def as_text(text: str) -> str:
    if read_only():
        text = text.replace(str(DEMOS), "demo").replace(str(runs_folder()), "runs")
    # Links and emoji are found after escapes are undone, so an invisible letter has to break them up.
    unlinked = re.sub(r"(?<=[:@])(?=\S)|(?<=www)(?=\.)", _WORD_JOINER, text, flags=re.IGNORECASE)
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", unlinked)


def show_notes(notes: Iterable[str]) -> None:
    if lines := [as_text(note) for note in notes]:
        st.warning("\n\n".join(lines))


@contextmanager
def mistakes_shown() -> Iterator[None]:
    """A mistake that the user can mend ends the block with its message."""
    try:
        yield
    except (UserError, ValidationError, OSError) as error:
        st.error(as_text(explain(error)))
