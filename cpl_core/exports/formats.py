"""Runs to the bytes of any kind of export. `cpl export` and the app both come through here."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import Annotated, Literal

from pydantic import Field

from cpl_core.analysis.reports import Report
from cpl_core.errors import UserError, unknown
from cpl_core.exports import numbers
from cpl_core.exports.contents import columns_note, ids_note
from cpl_core.exports.latex import report_latex
from cpl_core.exports.page import html_bytes
from cpl_core.exports.spreadsheets import csv_bytes
from cpl_core.limits import MAX_RUNS_IN_SCENE
from cpl_core.projections.umap_cache import DEFAULT_UMAP, UmapSettings
from cpl_core.runs.reader import Run
from cpl_core.settings import Strict
from cpl_core.viewer.state import read_scene, read_state
from cpl_core.viewer.views import run_view
from cpl_core.watching import SILENT, Watcher

KINDS = ("html", "svg", "pdf", "png", "gif", "mp4", "csv", "tex", "zip", "npz")
MAX_FIGURE_EPOCHS = 12


class ExportOptions(Strict):
    epochs: tuple[Annotated[float, Field(ge=0)], ...] = Field((), max_length=MAX_FIGURE_EPOCHS)
    view: Literal["linear", "umap"] = "linear"
    umap: UmapSettings = DEFAULT_UMAP
    theme: Literal["light", "dark"] = "light"
    width: float | None = Field(None, ge=2, le=20)
    table: Literal["results", "points", "curves"] = "results"
    control: str | None = None
    metric: str = "mae"
    part: Literal["val", "test"] = "test"
    # The player's state: the text after # in the app's address, or the whole address. Its view overrules `view`.
    scene: str = Field("", max_length=100_000)

    @property
    def is_of_a_moment(self) -> bool:
        """Whether the scene says which snapshot to draw. An address leaves out its epoch while that is the first."""
        is_address = "#" in self.scene or "://" in self.scene
        return not self.epochs and (
            is_address or bool({"epoch", "best", "depth"} & read_state(self.scene).model_fields_set)
        )

    @property
    def picture(self) -> str:
        state = read_state(self.scene)
        view = state.view if "view" in state.model_fields_set else self.view
        return "umap" if view == "umap" and state.depth == 1 else "linear"


def fitting_runs(runs: Sequence[Run], kind: str, options: ExportOptions) -> list[Run]:
    """Those of the runs that this kind of file has room for."""
    if kind not in KINDS:
        raise unknown("kind of export", kind, KINDS)
    started = [run for run in runs if run.epochs]
    if not started:
        raise UserError("These runs have no snapshot yet. Wait for their training, or start it again.")
    if options.table == "curves" and kind not in ("csv", "svg", "pdf", "png"):
        raise UserError(
            "The curves can be written as .csv, .svg, .pdf or .png. Give -o one of these endings."
        )
    if kind == "npz" and len(started) > 1:
        raise UserError(f"An .npz holds one run. Name its folder, such as {started[0].path}.")
    return started if kind in ("csv", "tex", "zip") else started[:MAX_RUNS_IN_SCENE]


def export_notes(runs: Sequence[Run], kind: str, options: ExportOptions) -> list[str]:
    """What this file holds of the samples, or what it cannot carry of the scene."""
    if kind in ("html", "npz") or (kind == "csv" and options.table == "points"):
        return [(columns_note if kind == "html" else ids_note)([run.tracked.texts for run in runs])]
    if kind not in ("svg", "pdf", "png", "gif", "mp4") or options.table == "curves":
        return []
    from cpl_core.exports.captions import picture_notes

    return picture_notes(runs, read_state(options.scene), kind in ("gif", "mp4"))


def holds_results(kind: str, options: ExportOptions) -> bool:
    return kind in ("tex", "zip") or (kind == "csv" and options.table == "results")


def report_bytes(report: Report, kind: str, width: float | None = None) -> bytes:
    """As tex, csv or zip. `width` is that of the archive's figures, in inches."""
    if kind == "zip":
        from cpl_core.exports.paper import paper_bytes

        return paper_bytes(report, width)
    return report_latex(report).encode() if kind == "tex" else csv_bytes(report.numbers())


def export_bytes(runs: Sequence[Run], kind: str, options: ExportOptions, watcher: Watcher = SILENT) -> bytes:
    if kind == "npz":
        return numbers.npz_bytes(runs[0], options.umap)
    if holds_results(kind, options):
        return report_bytes(
            Report(runs, (), options.control, options.metric, options.part), kind, options.width
        )
    if kind == "csv" and options.table == "curves":
        return csv_bytes(numbers.curves_table(runs))
    if kind in ("svg", "pdf", "png") and options.table == "curves":
        from cpl_core.exports.paper import curves_bytes

        return curves_bytes(runs, kind, options.part, options.metric, options.width, options.theme)
    if kind == "html":
        # What an address has before its # names the user's machine and folders.
        start = "" if "://" in (after := options.scene.rpartition("#")[2]) else after
        return html_bytes([run_view(run, options.umap) for run in runs], options.view, start)
    # matplotlib loads only now, since it would slow the app's first page.
    from cpl_core.exports.figure import figure_views, grid_bytes, views_at

    state = read_state(options.scene)
    if kind in ("gif", "mp4"):
        views = [run_view(run, options.umap) for run in runs]
    elif options.is_of_a_moment:
        views = views_at(runs, state, options.umap)
    else:
        views = figure_views(runs, options.epochs, options.umap)
    state = read_scene(options.scene, views)
    if options.epochs or kind in ("gif", "mp4"):
        state = state.model_copy(update={"best": False, "depth": 1})
    if kind in ("gif", "mp4"):
        if find_spec("imageio_ffmpeg") is None:
            raise UserError(
                "Clips need imageio-ffmpeg. If make run is still installing, try again in some minutes."
            )
        from cpl_core.exports.clips import clip_bytes

        return clip_bytes(views, kind, options.picture, options.theme, watcher, state)
    if kind == "csv":
        return csv_bytes(numbers.points_table(views, options.picture, state))
    if state.lock:
        views = [
            view
            if view.layer
            else replace(view, locked=run_view(view.run, options.umap).corners(options.picture))
            for view in views
        ]
    return grid_bytes(views, kind, options.picture, options.theme, options.width, state)
