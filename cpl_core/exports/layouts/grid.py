"""The authors' figure: a grid of layouts by epochs."""

from collections.abc import Sequence

from cpl_core.analysis.per_class import nearest_snapshot
from cpl_core.common.errors import UserError
from cpl_core.exports.drawing.canvas import COLUMN_WIDTH, FONT_SIZE, PAGE_WIDTH, figure_bytes, styled
from cpl_core.exports.layouts.captions import scene_words
from cpl_core.exports.layouts.panels import Shot
from cpl_core.exports.layouts.sheets import Sheet
from cpl_core.projections.umap_cache import UmapSettings
from cpl_core.runs.reader import Run
from cpl_core.viewer.state import SceneState
from cpl_core.viewer.views import RunView, run_view, shown_indices


def figure_epochs(runs: Sequence[Run], epochs: Sequence[float], first: float = 1) -> list[float]:
    """Those that were asked for, or else the `first`, a quarter in, and the last."""
    last = max(run.epochs[-1] for run in runs)
    if max(epochs, default=0) > last:
        raise UserError(f"These runs end at epoch {last:g}, so epoch {max(epochs):g} cannot be drawn.")
    return sorted(set(epochs or (min(first, last), min(last, max(1, round(last / 4))), last)))


def figure_views(runs: Sequence[Run], epochs: Sequence[float], umap: UmapSettings) -> list[RunView]:
    """Each run at its snapshots nearest to `figure_epochs`."""
    wanted = figure_epochs(runs, epochs)
    return [run_view(run, umap, [nearest_snapshot(run, epoch) for epoch in wanted]) for run in runs]


def views_at(runs: Sequence[Run], state: SceneState, umap: UmapSettings) -> list[RunView]:
    """Each run at the one snapshot that the player shows of it."""
    shown = [shown_indices(run) for run in runs]
    return [
        run_view(run, umap, [indices[state.of(run).position([run.epochs[index] for index in indices])]])
        for run, indices in zip(runs, shown, strict=True)
    ]


def layer_name(view: RunView) -> str:
    return view.layer or "features"


def grid_bytes(
    views: Sequence[RunView],
    kind: str,
    picture: str,
    theme: str,
    width: float | None,
    state: SceneState,
) -> bytes:
    epochs = views[0].epochs
    width = width or (COLUMN_WIDTH if len(views) * len(state.sides(views[0])) <= 3 else PAGE_WIDTH)
    shots = [[Shot(view, position) for position in range(len(epochs))] for view in views]
    moments = ["kept epoch" if state.is_at_best else f"epoch {epoch:g}" for epoch in epochs]
    with styled(theme, FONT_SIZE, scene_words(views, state)):
        sheet = Sheet(shots, moments, picture, state, width)
        for panel in sheet.panels:
            view = views[panel.run]
            epoch = view.epochs[panel.moment]
            words = [layer_name(view)] * (state.depth < 1)
            words += [f"epoch {epoch:g}"] * (state.is_at_best or epoch != epochs[panel.moment])
            sheet.draw_layout(panel, shot := shots[panel.run][panel.moment], ", ".join(words))
            sheet.draw_below(panel, shot)
        return figure_bytes(sheet.figure, kind)
