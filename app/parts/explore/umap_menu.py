"""UMAP's settings, and computing the pictures that are missing."""

from collections.abc import Sequence

import streamlit as st

from cpl_core.common.locations import read_only
from cpl_core.jobs.queue import jobs_of, queue_for
from cpl_core.jobs.requests import UmapRequest
from cpl_core.projections.umap_cache import DEFAULT_UMAP, UmapSettings, umap_path
from cpl_core.runs.reader import Run
from parts.common import choices
from parts.common.installing import can_train
from parts.common.live import follow


def linked_umap() -> UmapSettings:
    try:
        return UmapSettings.model_validate(
            {name: value for name in UmapSettings.model_fields if (value := choices.asked(name))}
        )
    except ValueError:
        return DEFAULT_UMAP


def umap_hint(settings: UmapSettings) -> str:
    """What the player says after "No UMAP yet"."""
    asked = (
        f"The address asks for {settings.neighbors} neighbours and a least distance of {settings.min_dist:g}."
    )
    lacking = " Computing it needs training's packages, which are not installed yet."
    return asked * (settings != DEFAULT_UMAP) + lacking * (not (read_only() or can_train()))


def show_umap_settings(settings: UmapSettings) -> None:
    with st.expander("Settings of the UMAP view"):
        for name, label, ends in (
            ("neighbors", "Neighbours", (2, 200)),
            ("min_dist", "Least distance", (0.0, 0.99)),
        ):
            explanation = UmapSettings.model_fields[name].description
            st.slider(label, *ends, help=explanation, **choices.linked(name, getattr(settings, name)))


def compute_umap(runs: Sequence[Run], settings: UmapSettings) -> None:
    if missing := [str(run.path) for run in runs if not umap_path(run, settings).exists()]:
        request = UmapRequest(runs=tuple(missing), settings=settings)
        queue_for(request).submit(request)
        st.rerun()


def show_umap_progress(runs: Sequence[Run]) -> None:
    """Of the newest job on any of these runs, also after a refresh."""
    paths = {str(run.path) for run in runs}
    jobs = [job for job in jobs_of(UmapRequest) if paths & {*job.request.model_dump()["runs"]}]
    if jobs and jobs[-1].status != "done":
        follow(jobs[-1])
