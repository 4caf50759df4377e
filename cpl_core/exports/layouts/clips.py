"""A scene as an MP4 or a GIF."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import imageio_ffmpeg
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg

from cpl_core.analysis.geometry.readings import readings
from cpl_core.exports.drawing.canvas import styled
from cpl_core.exports.drawing.legends import wrapped
from cpl_core.exports.layouts.captions import scene_words
from cpl_core.exports.layouts.grid import layer_name
from cpl_core.exports.layouts.panels import Shot
from cpl_core.exports.layouts.sheets import Sheet
from cpl_core.viewer.state import SIDES, SceneState
from cpl_core.viewer.views import RunView
from cpl_core.watching import Watcher

_WIDTH_INCHES = 12.8
# Dots an inch, and frames a second.
_QUALITY = {"mp4": (150, 24), "gif": (80, 12)}
_SNAPSHOTS_A_SECOND = 3
_SECONDS_A_LAYER = 1.2
_LONGEST_SECONDS = 12
_HOLD_SECONDS = 1.5
_GIF_FILTER = "split[a][b];[a]palettegen=max_colors=96[p];[b][p]paletteuse=dither=none"


def _score(shot: Shot, side: str, state: SceneState) -> str:
    """Of the very samples that the panel shows."""
    view, shown = shot.view, state.levels(shot.view, side) == 2
    predicted, ratings = view.arrays["predicted"][int(shot.position)].astype(int), view.ratings
    errors, hits = ratings.errors(predicted)[shown], ratings.hits(predicted)[shown]
    if not (len(errors) and view.run.has_predictions):
        return "No score"
    return f"{SIDES[side][1].capitalize()}: {hits.mean():.0%} right, MAE {errors.mean():.2f}"


def _epoch_shots(views: Sequence[RunView], rate: int) -> list[list[Shot]]:
    """By run and frame. Every snapshot gets the same time, so the quick first epochs can be followed."""
    ticks = np.unique(np.concatenate([view.epochs for view in views]))
    frames = round(rate * min(_LONGEST_SECONDS, len(ticks) / _SNAPSHOTS_A_SECOND))
    clock = np.interp(np.linspace(0, len(ticks) - 1, max(2, frames)), np.arange(len(ticks)), ticks)
    return [
        [
            Shot(view, float(position))
            for position in np.interp(clock, view.epochs, np.arange(len(view.epochs)))
        ]
        for view in views
    ]


def _layer_shots(views: Sequence[RunView], rate: int) -> list[list[Shot]]:
    """The same from the input to the features, of views of the best epoch alone."""
    steps = max(len(view.layers.names) - 1 if view.layers else 0 for view in views)
    depths = np.linspace(0, 1, max(2, round(rate * min(_LONGEST_SECONDS, steps * _SECONDS_A_LAYER))))
    return [[Shot(view.at_depth(float(depth))) for depth in depths] for view in views]


def _frames(shots: list[list[Shot]], picture: str, dpi: int, state: SceneState) -> Iterator[np.ndarray]:
    is_unrolling, count = state.depth < 1, len(shots[0])
    # The layouts of the first epochs are clouds, and would make every panel high.
    fitted = [own[:: -max(1, count // 8)][: 8 if is_unrolling else 5] for own in shots]
    sheet = Sheet(fitted, [""], picture, state, _WIDTH_INCHES, head=2, note_lines=1 if is_unrolling else 3)
    sheet.figure.set_dpi(dpi)
    top = 1 - 0.12 / sheet.figure.get_figheight()
    heading = sheet.figure.text(0.5, top, "", ha="center", va="top", size="x-large", weight="bold")
    canvas = FigureCanvasAgg(sheet.figure)
    said = [readings(own[0].view.run, own[0].view.measures) for own in shots]
    reached: list[int] = []
    for frame in zip(*shots, strict=True):
        # Between two snapshots only the layouts move, and drawing text is slow.
        if reached != (reached := [int(shot.position) for shot in frame]):
            for panel in sheet.panels:
                notes = [_score(shot := frame[panel.run], panel.side, state)]
                if not is_unrolling and panel.side == state.sides(shot.view)[0]:
                    notes.append(wrapped(said[panel.run][reached[panel.run]], 1.15 * sheet.panel_width, 3))
                sheet.draw_below(panel, shot, "\n".join(notes))
                panel.layout.set_animated(True)
            epoch = max(shot.view.epochs[snapshot] for shot, snapshot in zip(frame, reached, strict=True))
            heading.set_text(
                "From the input to the features, at the kept epoch" if is_unrolling else f"Epoch {epoch:g}"
            )
            canvas.draw()
            background = canvas.copy_from_bbox(sheet.figure.bbox)
        canvas.restore_region(background)
        for panel in sheet.panels:
            sheet.draw_layout(panel, frame[panel.run], layer_name(frame[panel.run].view) * is_unrolling)
            sheet.figure.draw_artist(panel.layout)
        pixels = np.asarray(canvas.buffer_rgba())
        # Video codecs need even sizes.
        yield pixels[: len(pixels) // 2 * 2]


def _styled_frames(frames: Iterator[np.ndarray], theme: str, words: str) -> Iterator[np.ndarray]:
    """The style is held for one frame at a time, so that other exports can draw in between."""
    while True:
        with styled(theme, 11, words):
            frame = next(frames, None)
        if frame is None:
            return
        yield frame


def clip_bytes(
    views: Sequence[RunView],
    kind: str,
    picture: str,
    theme: str,
    watcher: Watcher,
    state: SceneState,
) -> bytes:
    """It plays the epochs or, of a scene that is at a layer, the layers."""
    dpi, rate = _QUALITY[kind]
    encoding = {"codec": "gif", "pix_fmt_out": "pal8", "output_params": ["-filter_complex", _GIF_FILTER]}
    if kind == "mp4":
        encoding = {"output_params": ["-crf", "20", "-preset", "veryfast", "-movflags", "+faststart"]}
    with tempfile.TemporaryDirectory() as folder:
        shots = (_layer_shots if state.depth < 1 else _epoch_shots)(views, rate)
        path, count = Path(folder) / f"clip.{kind}", len(shots[0])
        frames = _styled_frames(_frames(shots, picture, dpi, state), theme, scene_words(views, state))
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
