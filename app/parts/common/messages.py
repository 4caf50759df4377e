"""Messages in the page. Streamlit reads them as Markdown, so users' text is escaped first."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import streamlit as st
from pydantic import ValidationError
from streamlit.delta_generator import DeltaGenerator

from cpl_core.common.errors import UserError, explain
from cpl_core.common.locations import DEMOS, read_only, runs_folder
from parts.common import choices
from parts.common.labels import READING, with_field_names
from parts.common.library import comparison_paths

_WORD_JOINER = "\u2060"
# The fields that stand on other pages than Train.
_OF_ANY_RUN = {"coverage", "by_grade", "plugin", "data"}
_OF_NEW_SAMPLES = {*READING, "text_column", "images", "image_column"}
_ARROW = ":material/arrow_forward:"
_ON_TRAIN = " on the Train page"
# What a message advises, and the link to where that is done: its label, page and section.
_WAYS_ON = [
    (_ON_TRAIN, "Open the form on Train", "train", "new"),
    ("delete th(e|at) run", "Open Your runs", "train", "runs"),
    ("cpl train command again|starts? (it|them) again", "Open Jobs, to resume it", "train", "jobs"),
    ("cpl compare again|same command resumes", "Open it on Results, to resume it", "results", ""),
]


def as_text(text: str) -> str:
    if read_only():
        text = text.replace(str(DEMOS), "demo").replace(str(runs_folder()), "runs")
    # Links and emoji are found after escapes are undone, so an invisible letter has to break them up.
    unlinked = re.sub(r"(?<=[:@])(?=\S)|(?<=www)(?=\.)", _WORD_JOINER, text, flags=re.IGNORECASE)
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", unlinked)


def _where(field: str) -> str:
    page = st.session_state.get("page", "train")
    is_here = page == "train" or field in _OF_ANY_RUN or (page == "predict" and field in _OF_NEW_SAMPLES)
    return "" if is_here else _ON_TRAIN


def _comparison_in(message: str) -> dict[str, str]:
    named = [name for name, path in comparison_paths().items() if f"{path}{os.sep}" in message]
    return {"folder": max(named, key=len)} if named else {}


def _section_button(label: str, section: str, message: str) -> None:
    """Within a page, a link does not change what is shown."""
    # Its message may be gone when the page is drawn again, or be in a part that is drawn alone.
    if st.button(label, f"{label} {message}", on_click=lambda: choices.go(section=section)):
        st.rerun()


def show_ways_on(message: str) -> None:
    """A button to each other place where something that the message advises is done."""
    for advice, label, page, section in _WAYS_ON:
        if read_only() or not re.search(advice, message):
            continue
        address = {"section": section} if section else _comparison_in(message)
        if page != st.session_state.get("page"):
            st.page_link(f"views/{page}.py", label=label, icon=_ARROW, query_params=address)
        elif section and not choices.is_shown("section", section):
            _section_button(label, section, message)


def show_notes(notes: Iterable[str]) -> None:
    if lines := [with_field_names(note, _where) for note in notes]:
        st.warning("\n\n".join(map(as_text, lines)))
        show_ways_on(" ".join(lines))


def show_error(message: str, place: DeltaGenerator | None = None) -> None:
    with place or st.container():
        st.error(as_text(said := with_field_names(message, _where)))
        show_ways_on(said)


@contextmanager
def mistakes_shown(place: DeltaGenerator | None = None) -> Iterator[None]:
    """A mistake that the user can mend ends the block with its message, which may have a place of its own."""
    try:
        yield
    except (UserError, ValidationError, OSError) as error:
        show_error(explain(error), place)
