"""The runs that the app can show, by name, and bounded caches of what is read from them.

A name from a URL is only ever looked up in this listing, so it cannot reach outside the two folders.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import streamlit as st

from cpl_core.common.limits import MAX_RUNS_IN_SCENE
from cpl_core.common.locations import DEMOS, MEASURED, runs_folder
from cpl_core.methods.catalog import FIGURE_METHODS
from cpl_core.projections.umap_cache import DEFAULT_UMAP, UmapSettings, umap_path
from cpl_core.runs import comparison, schema
from cpl_core.runs.explanations import explanation_files
from cpl_core.runs.reader import Run, UnreadableRun, listing_order, run_folders
from cpl_core.viewer.views import RunView, run_view

FIRST_DEMO = "demo/spiral"
# The paper's five layouts. Each has a note for a visitor who knows none of their names.
FIRST_SCENE = {
    f"{FIRST_DEMO}/upl-euclidean-seed0": "free proxies",
    f"{FIRST_DEMO}/hard-linear-seed0": "proxies held on a line",
    f"{FIRST_DEMO}/hard-semicircular-seed0": "proxies held on a semicircle",
    f"{FIRST_DEMO}/soft-poisson-euclidean-seed0": "proxies drawn to a Poisson target",
    f"{FIRST_DEMO}/soft-binomial-euclidean-seed0": "proxies drawn to a binomial target",
}
_CACHED_VIEWS = 32


def _stamp(path: Path) -> tuple[int, ...]:
    """Changes with every commit, and when a run is deleted and trained again."""
    files = (path / schema.INFO, path / schema.PROGRESS, path / schema.CALIBRATION)
    return tuple(file.stat().st_mtime_ns if file.exists() else 0 for file in files)


@lru_cache(maxsize=2048)
def _described(path: Path, stamp: tuple[int, ...]) -> Run:
    return Run(path)


def current(path: Path) -> Run:
    """The run as it is committed now."""
    return _described(path, _stamp(path))


@st.cache_resource(max_entries=_CACHED_VIEWS, show_spinner=False)
def _view(path: str, stamp: object, neighbors: int, min_dist: float) -> RunView:
    # A fresh Run, so that the listing's entries never hold samples and thumbnails.
    return run_view(Run(Path(path)), UmapSettings(neighbors=neighbors, min_dist=min_dist))


def view_of(run: Run, umap: UmapSettings = DEFAULT_UMAP) -> RunView:
    added = (run.path / schema.LAYERS, *explanation_files(run.path), umap_path(run, umap))
    stamp = (_stamp(run.path), [file.exists() and file.stat().st_mtime_ns for file in added])
    return _view(str(run.path), stamp, umap.neighbors, umap.min_dist)


@lru_cache(maxsize=16)
def _comparison(path: Path, changed: int) -> comparison.Comparison:
    return comparison.Comparison(path)


def current_comparison(path: Path) -> comparison.Comparison:
    return _comparison(path, (path / comparison.INFO).stat().st_mtime_ns)


def comparison_paths() -> dict[str, Path]:
    """By name: the user's own, and those that were measured for the manual."""
    return {
        "/".join([prefix, *path.relative_to(root).parts]): path
        for prefix, root in (("runs", runs_folder()), ("measured", MEASURED))
        for path in comparison.comparison_folders(root)
    }


def run_name(path: Path) -> str:
    root, prefix = (DEMOS, "demo") if path.is_relative_to(DEMOS) else (runs_folder(), "runs")
    return f"{prefix}/{path.relative_to(root).as_posix()}"


def names_of(runs: Sequence[Run]) -> list[str]:
    """A job that was copied with its folder may name runs that lie elsewhere, and those have none."""
    return [run_name(run.path) for run in runs if {DEMOS, runs_folder()} & {*run.path.parents}]


def folder_of(name: str) -> str:
    return name.rpartition("/")[0]


def folder_title(folder: str) -> str:
    root, _, rest = folder.partition("/")
    return f"{root.capitalize()}: {rest}" if root in ("demo", "measured") else rest or runs_folder().name


@dataclass
class Library:
    """Names read demo/… or runs/…, followed by the path below that folder."""

    runs: dict[str, Run]
    # A message for each run that cannot be opened.
    broken: dict[str, str]

    def folders(self) -> dict[str, list[str]]:
        """The names of the runs in each folder."""
        found = defaultdict(list)
        for name in self.runs:
            found[folder_of(name)].append(name)
        return dict(sorted(found.items(), key=lambda item: item[0] != FIRST_DEMO))

    def opening_scene(self, folder: str) -> list[str]:
        """The authors' five layouts where the folder has them, and else its first runs."""
        names = self.folders().get(folder, [])
        first_seed = [name for name in names if self.runs[name].info.seed == self.runs[names[0]].info.seed]
        figure = [name for name in first_seed if self.runs[name].info.method in FIGURE_METHODS]
        return figure if len(figure) == len(FIGURE_METHODS) else names[:MAX_RUNS_IN_SCENE]

    def newest_folder(self, with_winners: bool = False) -> str:
        """Among the user's own, or "". A comparison's winner counts as newer than the runs that it recorded."""
        times = {
            name: (run.path / schema.PROGRESS).stat().st_mtime
            for name, run in self.runs.items()
            if name.startswith("runs/") and (with_winners or not run.info.vote) and run.path.exists()
        }
        newest = max(times, key=times.__getitem__, default="")
        winners = (
            name for name in times if self.runs[name].info.vote and newest.startswith(f"{folder_of(name)}/")
        )
        return folder_of(next(winners, newest))

    def label(self, name: str, within: str = "") -> str:
        """Its folder is named too, unless that is `within`."""
        run, folder = self.runs[name], folder_of(name)
        usual = run.path.name in (f"{run.info.method}-seed{run.info.seed}", "best")
        detail = (f"seed {run.info.seed}" if run.info.seed else "") if usual else run.path.name
        return " · ".join(filter(None, [run.title, detail, "" if folder == within else folder_title(folder)]))


def read_library() -> Library:
    runs: dict[str, Run] = {}
    broken: dict[str, str] = {}
    for root in (DEMOS, runs_folder()):
        found = {}
        # In a checkout the demos lie within the folder of runs, and get the same names again.
        for path in run_folders(root, with_winners=True):
            name = run_name(path)
            try:
                found[name] = current(path)
            except UnreadableRun as error:
                broken[name] = str(error)
        runs |= dict(sorted(found.items(), key=lambda item: listing_order(item[1])))
    return Library(runs, broken)
