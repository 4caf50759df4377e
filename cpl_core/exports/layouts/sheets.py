"""The arrangement that figures and clips share: layouts in a grid, each above its P against Q, and a legend."""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, BboxTransformTo, ScaledTranslation

from cpl_core.exports.drawing.legends import Legend, line_height, wrapped
from cpl_core.exports.layouts.captions import scene_caption
from cpl_core.exports.layouts.distributions import (
    distributions_caption,
    draw_distributions,
    shot_distributions,
)
from cpl_core.exports.layouts.panels import MOST_LABELS, Layout, Shot
from cpl_core.viewer.palette import class_colours, class_marks, thinned_classes
from cpl_core.viewer.state import SIDES, SceneState
from cpl_core.viewer.views import RunView, panel_notes

# In lines of text: the least width of a panel among several moments, of a lone one, and of one with a note.
_NARROWEST, _LONE, _NOTED = 6, 8, 12
# The same: the least width at which two sides go side by side, and a gap.
_ROOMY, _GAP = 10, 0.5
_LONGEST_NAME = 30
# By run, and then by moment.
Shots = Sequence[Sequence[Shot]]


class Place(NamedTuple):
    """What a column, a row or a panel is of. None leaves it to the other of the two."""

    run: int | None = None
    moment: int | None = None
    side: str | None = None


class Panel(NamedTuple):
    run: int
    moment: int
    side: str
    layout: Axes
    distributions: Axes
    note: Text


def class_legend(views: Sequence[RunView], state: SceneState, width: float) -> Legend:
    class_lists = {tuple(view.run.info.classes): view.run.info.data.name for view in views}
    hollow: dict[str, Any] = {
        "color": matplotlib.rcParams["text.color"],
        "mfc": "none",
        "mew": 0.6,
        "lw": 0.6,
    }
    size = 0.65 * matplotlib.rcParams["font.size"]
    entries: list[tuple[Artist, str]] = [
        (Line2D([], [], marker="o", ms=size, ls="", color=f"#{bytes(colour).hex()}"), name)
        for name, colour in state.colour_key
    ]
    for classes, data in class_lists.items():
        colours, marks = class_colours(len(classes)) / 255, class_marks(list(classes))
        for place, index in enumerate(thinned_classes(marks, MOST_LABELS)):
            name = marks[index] if marks[index] == classes[index] else f"{marks[index]}: {classes[index]}"
            opening = "" if place else f"{data}, grade " if len(class_lists) > 1 else "grade "
            entries.append((Line2D([], [], marker="s", ms=size, ls="", color=colours[index]), opening + name))
    for has_proxies in dict.fromkeys(view.shows_proxies for view in views):
        line = Line2D([], [], marker="^" if has_proxies else "o", ms=size, ls="--", **hollow)
        entries.append((line, "proxies" if has_proxies else "class means"))
    if any(view.hidden_class is not None for view in views):
        entries.append((Line2D([], [], marker="D", ms=size, ls="", **hollow), "hidden class"))
    names = [name[:_LONGEST_NAME] + "…" * (len(name) > _LONGEST_NAME) for _, name in entries]
    return Legend([handle for handle, _ in entries], names, width)


class Sheet:
    """Runs go across and moments down, but a single run's moments go across. Lengths are in inches.

    `moments` are their names. `head` lines stay free at the top, and `note_lines` under each panel.
    """

    def __init__(
        self,
        shots: Shots,
        moments: Sequence[str],
        picture: str,
        state: SceneState,
        width: float,
        head: float = 0,
        note_lines: int = 0,
    ) -> None:
        self._picture, self._state, self._moments = picture, state, moments
        self._views = views = [own[0].view for own in shots]
        self._titles = [
            "\n".join(filter(None, [view.run.title, note]))
            for view, note in zip(views, panel_notes([view.run for view in views]), strict=True)
        ]
        self._sides = list(dict.fromkeys(side for view in views for side in state.sides(view)))
        line = line_height()
        bands, rows = self._arranged(
            width / line, _NOTED if note_lines else _LONE if len(moments) == 1 else _NARROWEST
        )
        self._left = 0.3 * line + line * max(len(self._names(row)) for row in rows)
        self._pitch = (width - self._left) / len(bands[0])
        self.panel_width = self._pitch - _GAP * line
        self.figure, self.panels = Figure((width, 1)), list[Panel]()
        # All is placed downwards from the figure's top, which holds when its height is set at last.
        self._down = (head + 0.2) * line
        self._boxes: dict[Axes, tuple[float, float, float]] = {}
        top = ScaledTranslation(0, 1, BboxTransformTo(self.figure.bbox))
        self._from_top = Affine2D().scale(1, -1) + self.figure.dpi_scale_trans + top
        for band in bands:
            self._add_titles(band)
            for row in rows:
                self._add_row(shots, band, row, 1.05 if len(bands) * len(rows) < 4 else 0.85, note_lines)
        self._finish(shots, width)

    def _arranged(self, lines: float, least: float) -> tuple[list[list[Place]], list[Place]]:
        """For a width of so many lines: the columns, in bands that fit, and the rows of each band."""
        sides = self._sides
        runs, moments = [Place(run=at) for at in range(len(self._views))], range(len(self._moments))
        columns, rows = runs, [Place(moment=at) for at in moments]
        if len(runs) == 1 < len(rows):
            columns, rows = rows, runs
        if len(sides) > 1 and lines / (2 * len(columns)) >= max(_ROOMY, least):
            columns = [column._replace(side=side) for column, side in product(columns, sides)]
        else:
            rows = [row._replace(side=side) for row, side in product(rows, sides)]
        most = max(1, int(lines / least))
        each = -(-len(columns) // -(-len(columns) // most))
        return [columns[start : start + each] for start in range(0, len(columns), each)], rows

    def _names(self, place: Place) -> list[str]:
        moment = "" if place.moment is None else self._moments[place.moment]
        side = SIDES[place.side][1] if place.side and len(self._sides) > 1 else ""
        run = "" if place.run is None else self._titles[place.run]
        return [*run.splitlines(), *filter(None, [", ".join(filter(None, [moment, side]))])]

    def _write(self, text: str, x: float, down: float, **style: Any) -> Text:
        return self.figure.text(x, down, text, transform=self._from_top, ha="center", **style)

    def _add_titles(self, band: Sequence[Place]) -> None:
        titles = [
            "\n".join(wrapped(name, self.panel_width, 3) for name in self._names(column)) for column in band
        ]
        self._down += (max(title.count("\n") for title in titles) + 1.1) * line_height()
        for place, title in enumerate(titles):
            self._write(
                title, self._left + place * self._pitch + self.panel_width / 2, self._down, va="bottom"
            )
        self._down += 0.15 * line_height()

    def _add_axes(self, left: float, down: float, height: float) -> Axes:
        axes = self.figure.add_axes((0, 0, 1, 1), autoscale_on=False)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_visible(False)
        self._boxes[axes] = left, down, height
        return axes

    def _add_row(
        self, shots: Shots, band: Sequence[Place], row: Place, tallest: float, note_lines: int
    ) -> None:
        """As high as its highest layout needs, up to `tallest` times a panel's width."""
        cells = {
            place: (run, column.moment or row.moment or 0, side)
            for place, column in enumerate(band)
            if (side := str(column.side or row.side))
            in self._state.sides(self._views[run := column.run or row.run or 0])
        }
        # A clip has one moment, through which all its shots pass.
        passing = [
            shot
            for run, moment, _ in cells.values()
            for shot in (shots[run] if len(self._moments) == 1 else [shots[run][moment]])
        ]
        width, line = self.panel_width, line_height()
        aspect = max((Layout(shot, self._picture, self._state).aspect for shot in passing), default=0)
        height = min(width * min(tallest, max(0.5, aspect)), 20 * line)
        under = [
            shot_distributions(shots[run][0], side, self._state).height(width)
            for run, _, side in cells.values()
        ]
        lower, gap = max(under, default=0), 0.25 * line
        for place, cell in cells.items():
            left = self._left + place * self._pitch
            axes = (
                self._add_axes(left, self._down, height),
                self._add_axes(left, self._down + height + gap, lower),
            )
            axes[1].set_axis_off()
            note = self._write(
                "", left + width / 2, self._down + height + gap + lower, va="top", size="small"
            )
            self.panels.append(Panel(*cell, *axes, note))
        whole = height + gap + lower
        names = "\n".join(wrapped(name, whole, 1) for name in self._names(row))
        self._write(names, self._left / 2, self._down + whole / 2, va="center", rotation=90)
        self._down += whole + (note_lines + _GAP) * line

    def _finish(self, shots: Shots, width: float) -> None:
        state, line = self._state, line_height()
        under = [shot_distributions(shots[own.run][0], own.side, state) for own in self.panels]
        fullest = max(under, key=lambda shown: shown.q is not None)
        below = distributions_caption(
            fullest, self.panel_width, any(state.sample in view.keys for view in self._views)
        )
        caption = wrapped(scene_caption(self._views, self._picture, state, below), width - line)
        legend = class_legend([own[at].view for own in shots for at in (0, -1)], state, width - line)
        foot = (caption.count("\n") + 1.2) * line
        height = self._down + legend.height + foot
        self.figure.set_figheight(height)
        self._write(caption, width / 2, self._down + legend.height, va="top", alpha=0.75)
        legend.draw(self.figure, loc="upper center", bbox_to_anchor=(0.5, 1 - self._down / height))
        for axes, (left, down, own) in self._boxes.items():
            axes.set_position(
                (left / width, 1 - (down + own) / height, self.panel_width / width, own / height)
            )

    def _emptied(self, axes: Axes) -> tuple[float, float]:
        """Its width and height."""
        for artist in [*axes.collections, *axes.lines, *axes.texts, *axes.images]:
            artist.remove()
        return self.panel_width, self._boxes[axes][2]

    def draw_layout(self, panel: Panel, shot: Shot, corner: str = "") -> None:
        """In place of what the panel showed before. `corner` is written into its top left."""
        words, (width, height) = wrapped(corner, 1.1 * self.panel_width), self._emptied(panel.layout)
        free = 0.8 * line_height() * len(words.splitlines())
        Layout(shot, self._picture, self._state).draw(panel.layout, panel.side, width, height, free)
        if corner:
            panel.layout.text(0.025, 0.975, words, transform=panel.layout.transAxes, va="top", size="small")

    def draw_below(self, panel: Panel, shot: Shot, note: str = "") -> None:
        """The same for its P against Q, and the note under that."""
        shown = shot_distributions(shot, panel.side, self._state)
        draw_distributions(panel.distributions, shown, *self._emptied(panel.distributions))
        panel.note.set_text(note)
