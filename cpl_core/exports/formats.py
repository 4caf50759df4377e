"""Runs to the bytes of any kind of export. `cpl export` and the app both come through here."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from cpl_core.analysis.reports.factors import factor_numbers
from cpl_core.analysis.reports.report import Report
from cpl_core.analysis.scores.measures import MEASURES
from cpl_core.common.errors import UserError, unknown
from cpl_core.common.limits import MAX_RUNS_IN_SCENE
from cpl_core.exports import numbers
from cpl_core.exports.contents import columns_note, ids_note
from cpl_core.exports.page import html_bytes
from cpl_core.exports.paper.splits import SplitReader
from cpl_core.exports.paper.tables import report_latex
from cpl_core.exports.series.choice import best_series
from cpl_core.exports.spreadsheets import csv_bytes
from cpl_core.projections.umap_cache import DEFAULT_UMAP, UmapSettings
from cpl_core.runs.reader import Run
from cpl_core.settings import Strict
from cpl_core.viewer.state import read_scene, read_state
from cpl_core.viewer.views import run_view
from cpl_core.watching import SILENT, Watcher

if TYPE_CHECKING:
    from cpl_core.exports.series.figures import Captioned

KINDS = ("html", "svg", "pdf", "png", "gif", "mp4", "csv", "tex", "zip", "npz")
MAX_FIGURE_EPOCHS = 12
_FIGURES, _CLIPS = ("svg", "pdf", "png"), ("gif", "mp4")
Table = Literal["results", "factors", "raters", "points", "curves", "distributions"]
# These can be a figure too, of a series of runs.
_OF_SERIES = ("curves", "distributions")


class ExportOptions(Strict):
    epochs: tuple[Annotated[float, Field(ge=0)], ...] = Field((), max_length=MAX_FIGURE_EPOCHS)
    view: Literal["linear", "umap"] = "linear"
    umap: UmapSettings = DEFAULT_UMAP
    theme: Literal["light", "dark"] = "light"
    width: float | None = Field(None, ge=2, le=20)
    table: Table = "results"
    control: str | None = None
    metric: str = "mae"
    part: Literal["val", "test"] = "test"
    # The player's state: the text after # in the app's address, or the whole address. Its view overrules `view`.
    scene: str = Field("", max_length=100_000)

    @property
    def is_of_a_moment(self) -> bool:
        """Whether the scene says which snapshot to draw. An address leaves out its epoch while that is the first."""
        is_address = "#" in self.scene or "://" in self.scene
        state = read_state(self.scene)
        # Only one epoch has layers.
        return state.depth < 1 or (
            not self.epochs and (is_address or bool({"epoch", "best", "depth"} & state.model_fields_set))
        )

    @property
    def picture(self) -> str:
        state = read_state(self.scene)
        view = state.view if "view" in state.model_fields_set else self.view
        return "umap" if view == "umap" and state.depth == 1 else "linear"


def check_kind(kind: str, options: ExportOptions) -> None:
    if kind not in KINDS:
        raise unknown("kind of export", kind, KINDS)
    if options.table in ("factors", *_OF_SERIES) and kind not in ("csv", *_FIGURES):
        raise UserError(
            f"The {options.table} can be written as .csv, .svg, .pdf or .png. Give -o one of these endings."
        )
    if options.table == "raters" and kind != "csv":
        raise UserError("The raters are written as CSV. Give -o a name that ends in .csv.")
    if options.metric not in MEASURES:
        raise unknown("metric", options.metric, MEASURES)


def fitting_runs(runs: Sequence[Run], kind: str, options: ExportOptions) -> list[Run]:
    """Those of the runs that this kind of file has room for."""
    check_kind(kind, options)
    started = [run for run in runs if run.epochs]
    if not started:
        raise UserError("These runs have no snapshot yet. Wait for their training, or start it again.")
    if kind == "npz" and len(started) > 1:
        raise UserError(f"An .npz holds one run. Name its folder, such as {started[0].path}.")
    has_room = kind in ("csv", "tex", "zip") or options.table in _OF_SERIES
    return started if has_room else started[:MAX_RUNS_IN_SCENE]


def export_notes(runs: Sequence[Run], kind: str, options: ExportOptions) -> list[str]:
    """What this file holds of the samples, what it cannot carry of the scene, or how to read it."""
    if kind in ("html", "npz") or (kind == "csv" and options.table == "points"):
        tracked = [run.tracked for run in runs]
        return [columns_note(tracked) if kind == "html" else ids_note([own.texts for own in tracked])]
    if kind not in (*_FIGURES, *_CLIPS):
        return []
    if options.table in _OF_SERIES:
        return [_series_figure(runs, options).caption]
    from cpl_core.exports.layouts.captions import picture_notes

    return picture_notes(runs, read_state(options.scene), kind in _CLIPS, bool(options.epochs))


def holds_results(kind: str, options: ExportOptions) -> bool:
    return (
        kind in ("tex", "zip")
        or options.table in ("factors", "raters")
        or (kind, options.table) == ("csv", "results")
    )


def report_bytes(
    report: Report,
    kind: str,
    width: float | None = None,
    table: Table = "results",
    read_split: SplitReader | None = None,
    watcher: Watcher = SILENT,
) -> bytes:
    """As tex, csv or zip, or its factors as a figure. `width` is that of a figure, in inches."""
    if kind == "zip":
        from cpl_core.exports.paper.archive import paper_bytes

        return paper_bytes(report, width, read_split, watcher)
    if kind in _FIGURES:
        from cpl_core.exports.charts.reports import factors_bytes

        return factors_bytes(report, kind, width)
    if kind == "tex":
        return report_latex(report).encode()
    if table == "raters":
        return csv_bytes(report.raters())
    return csv_bytes(factor_numbers(report) if table == "factors" else report.numbers())


def _series_figure(runs: Sequence[Run], options: ExportOptions) -> "Captioned":
    # matplotlib loads only now, since it would slow the app's first page.
    from cpl_core.exports.drawing.canvas import COLUMN_WIDTH
    from cpl_core.exports.series.curves import curves
    from cpl_core.exports.series.grades import distributions

    series = best_series(runs, options.metric, options.part, options.control)
    width = options.width or COLUMN_WIDTH
    if options.table == "curves":
        return curves(series, options.metric, options.part, width, options.theme)
    return distributions(series, options.epochs, width, options.theme)


def _clip_bytes(runs: Sequence[Run], kind: str, options: ExportOptions, watcher: Watcher) -> bytes:
    if find_spec("imageio_ffmpeg") is None:
        raise UserError(
            "Clips need imageio-ffmpeg. If make run is still installing, try again in some minutes."
        )
    from cpl_core.exports.layouts.clips import clip_bytes
    from cpl_core.exports.layouts.grid import views_at

    if (state := read_state(options.scene)).depth < 1:
        views = views_at(runs, state, options.umap)
    else:
        views = [run_view(run, options.umap) for run in runs]
    return clip_bytes(views, kind, options.picture, options.theme, watcher, read_scene(options.scene, views))


def _scene_bytes(runs: Sequence[Run], kind: str, options: ExportOptions) -> bytes:
    """As a figure, or as its points."""
    from cpl_core.exports.layouts.grid import figure_views, grid_bytes, views_at
    from cpl_core.exports.layouts.panels import shown_corners

    if options.is_of_a_moment:
        state = read_state(options.scene)
        views = [view.at_depth(state.depth) for view in views_at(runs, state, options.umap)]
        state = read_scene(options.scene, views)
    else:
        views = figure_views(runs, options.epochs, options.umap)
        state = read_scene(options.scene, views).model_copy(update={"best": False})
    if kind == "csv":
        return csv_bytes(numbers.points_table(views, options.picture, state))
    if state.lock:
        views = [
            view
            if view.layer
            else replace(view, locked=shown_corners(run_view(view.run, options.umap), options.picture, state))
            for view in views
        ]
    return grid_bytes(views, kind, options.picture, options.theme, options.width, state)


def export_bytes(runs: Sequence[Run], kind: str, options: ExportOptions, watcher: Watcher = SILENT) -> bytes:
    if kind == "npz":
        return numbers.npz_bytes(runs[0], options.umap)
    if holds_results(kind, options):
        report = Report(runs, (), options.control, options.metric, options.part)
        return report_bytes(report, kind, options.width, options.table)
    if options.table in _OF_SERIES and kind != "csv":
        return _series_figure(runs, options).draw(kind)
    if options.table == "curves":
        return csv_bytes(numbers.curves_table(runs))
    if options.table == "distributions":
        return csv_bytes(numbers.distributions_table(runs, options.epochs))
    if kind == "html":
        # What an address has before its # names the user's machine and folders.
        start = "" if "://" in (after := options.scene.rpartition("#")[2]) else after
        return html_bytes([run_view(run, options.umap) for run in runs], options.view, start)
    return _clip_bytes(runs, kind, options, watcher) if kind in _CLIPS else _scene_bytes(runs, kind, options)
