"""Messages in the page. Streamlit reads them as Markdown, so users' text is escaped first."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import streamlit as st
from pydantic import ValidationError
from streamlit.delta_generator import DeltaGenerator

from cpl_core.errors import UserError, explain
from cpl_core.locations import DEMOS, read_only, runs_folder
from parts.labels import with_field_names

_WORD_JOINER = "\u2060"


def as_text(text: str) -> str:
    if read_only():
        text = text.replace(str(DEMOS), "demo").replace(str(runs_folder()), "runs")
    # Links and emoji are found after escapes are undone, so an invisible letter has to break them up.
    unlinked = re.sub(r"(?<=[:@])(?=\S)|(?<=www)(?=\.)", _WORD_JOINER, text, flags=re.IGNORECASE)
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", unlinked)


def show_notes(notes: Iterable[str]) -> None:
    if lines := [as_text(with_field_names(note)) for note in notes]:
        st.warning("\n\n".join(lines))


def show_error(message: str, place: DeltaGenerator | None = None) -> None:
    (place or st).error(as_text(with_field_names(message)))


@contextmanager
def mistakes_shown(place: DeltaGenerator | None = None) -> Iterator[None]:
    """A mistake that the user can mend ends the block with its message, which may have a place of its own."""
    try:
        yield
    except (UserError, ValidationError, OSError) as error:
        show_error(explain(error), place)
