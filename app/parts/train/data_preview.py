"""What the chosen data holds, and the order of its classes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import streamlit as st

from cpl_core.common.errors import listed
from cpl_core.data.class_order import order_by_numbers
from cpl_core.data.classes import OrderNeeded
from cpl_core.data.images.nesting import WhichFolders
from cpl_core.data.kinds import Kind
from cpl_core.data.sources import load_dataset
from cpl_core.data.tables.giveaways import FLATTER
from cpl_core.exports.charts.trust import class_counts_chart
from cpl_core.settings import DataSpec
from parts.common.charts import show_chart
from parts.common.forms import kept
from parts.common.messages import as_text, show_notes

_MOST_EXAMPLES = 8


@dataclass(frozen=True)
class Preview:
    name: str
    classes: list[str]
    counts: np.ndarray
    notes: list[str]
    # The first rows, or an image of each of the first classes.
    examples: pd.DataFrame | dict[str, np.ndarray]
    kind: Kind
    # A sentence, where samples have several.
    ratings: str


# Only the preview is kept, and briefly: a folder can change without its own time changing.
@st.cache_resource(max_entries=8, ttl=600, show_spinner="Reading the data")
def _preview(spec_json: str, changed: int) -> Preview | list[str]:
    """A list holds the names whose order must be asked for."""
    try:
        dataset = load_dataset(DataSpec.model_validate_json(spec_json))
    except OrderNeeded as needed:
        return needed.found
    samples, labels = dataset.samples, np.unique(dataset.labels, return_index=True)
    firsts = {dataset.classes[label]: row for label, row in list(zip(*labels, strict=True))[:_MOST_EXAMPLES]}
    examples = samples.kind.examples(samples.shown, firsts)
    return Preview(
        samples.name,
        dataset.classes,
        dataset.counts,
        dataset.notes,
        examples,
        samples.kind,
        dataset.ratings.summary if dataset.ratings else "",
    )


def _read(spec: DataSpec) -> Preview | list[str]:
    paths = [Path(str(name)) for name in (spec.source, spec.test) if name]
    return _preview(spec.model_dump_json(), sum(path.stat().st_mtime_ns for path in paths if path.exists()))


def _choose_folders(spec: DataSpec, levels: list[list[str]]) -> list[str] | None:
    by_title = {listed(names, 6): names for names in levels}
    chosen = st.radio(
        "Which folders are the grades?",
        list(by_title),
        None,
        as_text,
        **kept(f"{spec.source} | folders", list(by_title)),
    )
    return by_title.get(chosen or "")


def confirm_classes(spec: DataSpec) -> tuple[DataSpec, Preview] | None:
    """The spec with its class order, and what it holds. None while the order is open."""
    try:
        preview = _read(spec)
    except WhichFolders as asked:
        if not (names := _choose_folders(spec, asked.levels)):
            return None
        spec = spec.model_copy(update={"classes": tuple(order_by_numbers(names) or names)})
        preview = _read(spec) if order_by_numbers(names) else names
    found, known = (preview, []) if isinstance(preview, list) else (preview.classes, preview.classes)
    if not known:
        st.info(
            "These names do not tell their order. Pick them one by one, from the lowest class to the highest."
        )
    label = "Class order, from lowest to highest"
    order = st.multiselect(
        label,
        found,
        known,
        disabled=spec.bins is not None,
        select_all=False,
        wrap=True,
        **kept(f"{spec.source} | {spec.label or spec.counts or None} | order of {found}"),
    )
    if len(order) < len(found):
        st.caption(as_text(f"Still to place: {', '.join(name for name in found if name not in order)}"))
        return None
    if order != known:
        spec = spec.model_copy(update={"classes": tuple(order)})
        preview = _read(spec)
    assert isinstance(preview, Preview)
    st.caption(
        f"{preview.counts.sum():,} samples in {len(order)} classes. To change the order, clear it and pick again."
    )
    if preview.ratings:
        st.caption(f"{preview.ratings} The chart counts each sample by its median.")
    show_chart(class_counts_chart(preview.classes, preview.counts), in_column=True)
    show_notes(note for note in preview.notes if FLATTER not in note)
    if isinstance(preview.examples, dict):
        st.image(list(preview.examples.values()), [as_text(name) for name in preview.examples], width=104)
    else:
        st.dataframe(preview.examples, hide_index=True)
    return spec, preview
