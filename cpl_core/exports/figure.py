"""The authors' figure: a grid of layouts by epochs."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cpl_core.errors import UserError
from cpl_core.exports.canvas import figure_bytes, styled
from cpl_core.exports.captions import scene_caption, scene_words
from cpl_core.exports.panels import LayoutPanel, add_legend, panel_titles
from cpl_core.projections.umap_cache import UmapSettings
from cpl_core.runs.reader import Run
from cpl_core.viewer.state import STARTING_STATE, SceneState
from cpl_core.viewer.views import RunView, run_view, shown_indices

COLUMN_WIDTH, PAGE_WIDTH = 3.3, 7.0
_FONT_SIZE = 7
_LINE = 1.25 * _FONT_SIZE / 72
_SMALLEST_PANEL = 0.75


def figure_views(runs: Sequence[Run], epochs: Sequence[float], umap: UmapSettings) -> list[RunView]:
    """Each run at its snapshots nearest to `epochs`: by default the first epoch, a quarter in, and the last."""
    last = max(run.epochs[-1] for run in runs)
    if max(epochs, default=0) > last:
        raise UserError(f"These runs end at epoch {last:g}, so epoch {max(epochs):g} cannot be drawn.")
    wanted = sorted(set(epochs or (min(1, last), min(last, max(1, round(last / 4))), last)))
    return [
        run_view(run, umap, [int(np.abs(np.subtract(run.epochs, epoch)).argmin()) for epoch in wanted])
        for run in runs
    ]


def views_at(runs: Sequence[Run], state: SceneState, umap: UmapSettings) -> list[RunView]:
    """Each run at the one snapshot that the player shows of it."""
    shown = [shown_indices(run) for run in runs]
    return [
        run_view(
            run, umap, [indices[state.of(run).position([run.epochs[index] for index in indices])]]
        ).at_depth(state.depth)
        for run, indices in zip(runs, shown, strict=True)
    ]


def _name_line(first: Axes, name: str, above: bool) -> None:
    if above:
        first.set_title(name, pad=3)
    else:
        first.set_ylabel(name, labelpad=2)


def grid_bytes(
    views: Sequence[RunView],
    kind: str,
    picture: str,
    theme: str,
    width: float | None,
    state: SceneState = STARTING_STATE,
) -> bytes:
    """Runs go across and epochs down, or the other way round where the width is too small for that."""
    n_epochs = len(views[0].indices)
    width = width or (COLUMN_WIDTH if len(views) <= 3 else PAGE_WIDTH)
    across = width / len(views) >= _SMALLEST_PANEL or len(views) <= n_epochs
    rows, columns = (n_epochs, len(views)) if across else (len(views), n_epochs)
    with styled(theme, _FONT_SIZE, scene_words(views, state)):
        figure = Figure(figsize=(width, 1))
        titles = panel_titles(views, (width - 4 * _LINE) / columns)
        title_room = (max(title.count("\n") for title in titles) + 1.6) * _LINE
        left, top = (1.6 * _LINE, title_room) if across else (title_room, 1.6 * _LINE)
        side, bottom = (
            (width - left - 0.02) / columns,
            add_legend(figure, views, state, scene_caption(views, picture, state)),
        )
        height = top + rows * side + bottom
        figure.set_figheight(height)
        margins = {
            "left": left / width,
            "right": 1 - 0.02 / width,
            "top": 1 - top / height,
            "bottom": bottom / height,
        }
        grid = figure.subplots(
            rows, columns, squeeze=False, gridspec_kw=margins | {"wspace": 0.04, "hspace": 0.04}
        )
        cells = grid.T if across else grid
        for view, title, line in zip(views, titles, cells, strict=True):
            for position, axes in enumerate(line):
                LayoutPanel(axes, view, picture, side, state).show(position)
                if state.is_at_best or view.epochs[position] != views[0].epochs[position]:
                    words = f"{view.layer}\nepoch {view.epochs[position]:g}"
                    axes.text(0.03, 0.03, words.strip(), transform=axes.transAxes)
            _name_line(line[0], title, above=across)
        for axes, epoch in zip(cells[0], views[0].epochs, strict=True):
            _name_line(axes, "best epoch" if state.is_at_best else f"epoch {epoch:g}", above=not across)
        return figure_bytes(figure, kind)
