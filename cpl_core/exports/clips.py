"""A scene as an MP4 or a GIF."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import imageio_ffmpeg
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from cpl_core.data.splits import PARTS
from cpl_core.exports.canvas import styled
from cpl_core.exports.captions import scene_caption, scene_words
from cpl_core.exports.panels import LayoutPanel, add_legend, panel_titles
from cpl_core.runs.schema import Measures
from cpl_core.viewer.state import STARTING_STATE, SceneState
from cpl_core.viewer.views import RunView
from cpl_core.watching import SILENT, Watcher

_WIDTH_INCHES = 12.8
# Dots an inch, and frames a second.
_QUALITY = {"mp4": (150, 24), "gif": (80, 12)}
_SNAPSHOTS_A_SECOND = 3
_LONGEST_SECONDS = 12
_HOLD_SECONDS = 1.5
_GIF_FILTER = "split[a][b];[a]palettegen=max_colors=96[p];[b][p]paletteuse=dither=none"


def _caption(measures: Measures, wanted: str) -> str:
    part = next(part for part in (wanted, *reversed(PARTS)) if part in PARTS and part in measures)
    if measures[part]["accuracy"] is None:
        return "no score"
    return f"{part}: {measures[part]['accuracy']:.0%} right, MAE {measures[part]['mae']:.2f}"


def _clock(views: Sequence[RunView], rate: int) -> np.ndarray:
    """Each frame's epoch. Every snapshot gets the same time, so the quick first epochs can be followed."""
    ticks = np.unique(np.concatenate([view.epochs for view in views]))
    frames = round(rate * min(_LONGEST_SECONDS, len(ticks) / _SNAPSHOTS_A_SECOND))
    return np.interp(np.linspace(0, len(ticks) - 1, max(2, frames)), np.arange(len(ticks)), ticks)


def _frames(
    views: Sequence[RunView], picture: str, dpi: int, rate: int, state: SceneState
) -> Iterator[np.ndarray]:
    rows = 1 if len(views) <= 5 else 2
    columns = -(-len(views) // rows)
    side = min(5.2 if rows == 1 else 2.4, _WIDTH_INCHES / columns - 0.1)
    figure = Figure(figsize=(_WIDTH_INCHES, 1), dpi=dpi)
    titles = panel_titles(views, _WIDTH_INCHES / columns)
    above, below = 0.15 + 0.22 * (1 + max(title.count("\n") for title in titles)), 0.35
    legend = add_legend(figure, views, state, scene_caption(views, picture, state))
    # Video codecs need even sizes.
    height = 2 * round(dpi * (0.55 + rows * (above + side + below) + legend) / 2) / dpi
    figure.set_figheight(height + 1e-6)
    heading = figure.text(0.5, 1 - 0.12 / height, "", ha="center", va="top", fontsize=17, weight="bold")
    panels = []
    for place, (view, title) in enumerate(zip(views, titles, strict=True)):
        row, column = divmod(place, columns)
        left = (column + 0.5) / columns - side / _WIDTH_INCHES / 2
        bottom = 1 - (0.55 + (row + 1) * (above + side) + row * below) / height
        axes = figure.add_axes((left, bottom, side / _WIDTH_INCHES, side / height), title=title)
        panels.append((view, axes, LayoutPanel(axes, view, picture, side, state)))
    canvas = FigureCanvasAgg(figure)
    for epoch in _clock(views, rate):
        reached = []
        for view, axes, panel in panels:
            position = float(np.interp(epoch, view.epochs, np.arange(len(view.epochs))))
            panel.show(position)
            axes.set_xlabel(_caption(view.measures[int(position)], state.part), fontsize=11)
            reached.append(view.epochs[int(position)])
        heading.set_text(f"{'UMAP, epoch' if picture == 'umap' else 'Epoch'} {max(reached):g}")
        canvas.draw()
        yield np.asarray(canvas.buffer_rgba())


def _styled_frames(frames: Iterator[np.ndarray], theme: str, words: str) -> Iterator[np.ndarray]:
    """The style is held for one frame at a time, so that other exports can draw in between."""
    while True:
        with styled(theme, 12, words):
            frame = next(frames, None)
        if frame is None:
            return
        yield frame


def clip_bytes(
    views: Sequence[RunView],
    kind: str,
    picture: str,
    theme: str,
    watcher: Watcher = SILENT,
    state: SceneState = STARTING_STATE,
) -> bytes:
    dpi, rate = _QUALITY[kind]
    encoding = {"codec": "gif", "pix_fmt_out": "pal8", "output_params": ["-filter_complex", _GIF_FILTER]}
    if kind == "mp4":
        encoding = {"output_params": ["-crf", "20", "-preset", "veryfast", "-movflags", "+faststart"]}
    with tempfile.TemporaryDirectory() as folder:
        path, count = Path(folder) / f"clip.{kind}", len(_clock(views, rate))
        frames = _styled_frames(_frames(views, picture, dpi, rate, state), theme, scene_words(views, state))
        frame = next(frames)
        options = {"pix_fmt_in": "rgba", "fps": rate, "quality": None, "macro_block_size": 1, **encoding}
        options["ffmpeg_log_level"] = "error"
        with closing(imageio_ffmpeg.write_frames(str(path), frame.shape[1::-1], **options)) as writer:
            writer.send(None)
            writer.send(frame)
            for done, frame in enumerate(frames, start=2):
                writer.send(frame)
                watcher.progress("Drawing the clip", done, count)
            for _ in range(round(_HOLD_SECONDS * rate)):
                writer.send(frame)
        return path.read_bytes()
