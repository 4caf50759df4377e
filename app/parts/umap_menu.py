"""UMAP's settings, and computing the pictures that are missing."""

from collections.abc import Sequence

import streamlit as st

from cpl_core.jobs.queue import Queue, UmapRequest
from cpl_core.locations import read_only, runs_folder
from cpl_core.projections.umap_cache import DEFAULT_UMAP, UmapSettings, umap_path
from cpl_core.runs.reader import Run
from parts.installing import can_train
from parts.live import follow


def linked_umap() -> UmapSettings:
    try:
        return UmapSettings.model_validate(
            {name: st.query_params[name] for name in UmapSettings.model_fields if name in st.query_params}
        )
    except ValueError:
        return DEFAULT_UMAP


def umap_hint(settings: UmapSettings) -> str:
    """What the player says after "No UMAP yet"."""
    asked = f"The address asks for {settings.neighbors} neighbours and a least distance of {settings.min_dist:g}. "
    advice = "" if read_only() else "Compute it with the UMAP button above."
    return asked * (settings != DEFAULT_UMAP) + advice


def show_umap_menu(runs: Sequence[Run], settings: UmapSettings) -> None:
    with st.popover("UMAP"):
        st.caption(
            "UMAP keeps neighbours, but neither global distances nor straight lines. Choose it in the player."
        )
        if read_only():
            st.caption("This app is read-only, so it shows the pictures that are already computed.")
            return
        if not can_train():
            st.caption("Computing more pictures needs training's packages, which are not installed yet.")
            return
        fields = UmapSettings.model_fields
        chosen = UmapSettings(
            neighbors=st.slider(
                "Neighbours", 2, 200, settings.neighbors, help=fields["neighbors"].description
            ),
            min_dist=st.slider(
                "Least distance", 0.0, 0.99, settings.min_dist, help=fields["min_dist"].description
            ),
        )
        missing = tuple(str(run.path) for run in runs if not umap_path(run, chosen).exists())
        if st.button(
            "Compute" if missing else "Use these", type="primary", disabled=not missing and chosen == settings
        ):
            st.query_params.update({name: str(value) for name, value in chosen})
            if missing:
                Queue(runs_folder(), "umap").submit(UmapRequest(runs=missing, settings=chosen))
            st.rerun()


def show_umap_progress(runs: Sequence[Run]) -> None:
    """Of the newest job on any of these runs, also after a refresh."""
    queue, paths = Queue(runs_folder(), "umap"), {str(run.path) for run in runs}
    jobs = [
        job
        for job in queue.jobs()
        if isinstance(job.state.request, UmapRequest) and paths & {*job.state.request.runs}
    ]
    if jobs and jobs[-1].status != "done" and not read_only():
        follow(queue, jobs[-1])
