"""Where a run keeps its UMAP pictures. Reading them needs no numba."""

from pathlib import Path

import numpy as np
from pydantic import Field

from cpl_core.common.locations import DEMOS, cache_folder
from cpl_core.common.version import __version__
from cpl_core.projections.alignment import rising_turn
from cpl_core.runs import schema
from cpl_core.runs.reader import Run, UnreadableRun, read_arrays
from cpl_core.settings import Strict


class UmapSettings(Strict):
    neighbors: int = Field(15, ge=2, le=200, description="How many neighbours each sample tries to keep.")
    min_dist: float = Field(0.1, ge=0, le=0.99, description="How tightly samples may pack.")


DEFAULT_UMAP = UmapSettings()
_METHOD = "umap-2"


def umap_path(run: Run, settings: UmapSettings) -> Path:
    """The name holds the method's version and the number of snapshots, so a stale picture is never found."""
    name = f"{_METHOD}-n{settings.neighbors}-d{settings.min_dist:g}-t{len(run.epochs)}.safetensors"
    # The demos may lie inside an installed package, where nothing is written.
    if settings != DEFAULT_UMAP and (path := run.path.resolve()).is_relative_to(DEMOS):
        return cache_folder() / "demo-umap" / __version__ / path.relative_to(DEMOS) / name
    return run.path / schema.PROJECTIONS / name


def has_outdated_umap(run: Run, settings: UmapSettings) -> bool:
    """Whether its only such picture is by another version of the method."""
    path = umap_path(run, settings)
    return not path.exists() and any(path.parent.glob(path.name.replace(_METHOD, "umap-*")))


def read_umap(run: Run, settings: UmapSettings = DEFAULT_UMAP) -> dict[str, np.ndarray] | None:
    """points (T, N, 2), proxies (T, K, 2) and trustworthiness (T,), or None if they are yet to be computed."""
    try:
        stored = read_arrays(umap_path(run, settings))
    except UnreadableRun:
        return None
    # The demos store theirs at half the size.
    return {name: array.astype(np.float32) for name, array in stored.items()}


def umap_view(run: Run, settings: UmapSettings = DEFAULT_UMAP) -> dict[str, np.ndarray]:
    """The same as it is shown: turned so that the grades end up rising to the right. Empty if there is none."""
    if not (pictures := read_umap(run, settings)):
        return {}
    turn = rising_turn(pictures["proxies"][-1]).astype(np.float32)
    return pictures | {name: pictures[name] @ turn for name in ("points", "proxies")}
