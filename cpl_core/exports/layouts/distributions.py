"""P against Q drawn with matplotlib, for all grades at a glance."""

from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

from cpl_core.exports.drawing.legends import line_height, text_width
from cpl_core.exports.layouts.panels import Shot
from cpl_core.viewer.distributions import MOST_CURVES, chances, mean_p, quantile_places, rater_rows
from cpl_core.viewer.new_samples import NEW_PART
from cpl_core.viewer.palette import NEUTRAL, RATERS_COLOUR, class_colours, class_marks, thinned_classes
from cpl_core.viewer.state import SceneState

# In inches: a bar that is thinner cannot be told from the next.
_THINNEST_BAR = 0.011
# Between two grades' bars, in bars.
_GAP = 1.0


class Distributions(NamedTuple):
    """For n true grades: their (n,) places among the classes, and (n, K) rows of P and of Q."""

    classes: list[str]
    grades: np.ndarray
    p: np.ndarray
    # None for a method without proxies.
    q: np.ndarray | None
    # The raters' confusion or one sample's votes, NaN where they tell nothing. None with one label a sample.
    raters: np.ndarray | None = None

    def is_shaded(self, width: float) -> bool:
        """Whether it has too many bars for so many inches."""
        return len(self.p) > MOST_CURVES or (len(self.p) > 1 and width / self.p.size < _THINNEST_BAR)

    def height(self, width: float) -> float:
        return line_height() + (0.5 if self.is_shaded(width) else 0.27) * width**0.8


def shot_distributions(shot: Shot, side: str, state: SceneState) -> Distributions:
    """Of the scene's sample where this side has it, or else of its class, or else of all classes."""
    view, snapshot, classes = shot.view, int(shot.position), shot.view.run.info.classes
    levels, labels = state.levels(view, side), view.column("labels")
    p, grades = mean_p(view, snapshot, levels == 2)[0], np.arange(len(classes))
    raters = rater_rows(view.raters.confusion) if view.raters else None
    if state.sample in view.keys:
        place = view.keys.index(state.sample)
        if levels[place] and view.column("parts")[place] != NEW_PART:
            p[labels[place]] = chances(view.arrays["p"][snapshot, place])
            if raters is not None:
                raters[labels[place]] = rater_rows(view.votes[[place]])[0]
        grades = labels[[place]]
    elif 0 <= state.focus_class < len(classes):
        grades = grades[[state.focus_class]]
    q = chances(view.arrays["q"][snapshot])[grades] if view.run.info.has_proxies else None
    raters = None if raters is None else raters[grades]
    return Distributions(classes, grades, p[grades] * view.run.has_predictions, q, raters)


def _number_grades(axes: Axes, classes: list[str], places: np.ndarray, y: float, width: float) -> None:
    marks = class_marks(classes)
    for index in thinned_classes(marks, max(2, int(width / (1.5 * text_width(max(marks, key=len)))))):
        axes.text(places[index], y, marks[index], ha="center", va="center", size="small")


def _draw_bars(axes: Axes, shown: Distributions, width: float, below: float) -> None:
    """Side by side, each true grade's P in that grade's colour, under the line of its Q."""
    (count, n_classes), style = shown.p.shape, matplotlib.rcParams
    places = np.arange(n_classes) + (n_classes + _GAP) * np.arange(count)[:, None]
    xs, ys = places[..., None] + 0.44 * np.array([-1, -1, 1, 1]), shown.p[..., None] * [0, 1, 1, 0]
    colours = np.repeat(class_colours(n_classes)[shown.grades] / 255, n_classes, axis=0)
    bars = np.stack([xs, ys], axis=-1).reshape(-1, 4, 2)
    axes.add_collection(PolyCollection(list(bars), facecolors=colours, linewidths=0, gid="p"), autolim=False)
    # With many classes every probability is small, and an axis up to 1 would flatten the bars.
    series = [rows for rows in (shown.p, shown.q, shown.raters) if rows is not None]
    top = 1.0 if n_classes <= MOST_CURVES else max(np.nanmax(series), 0.01)
    floors = [
        [
            (row[end] + side, y)
            for end, side, y in ((0, -0.5, 0), (0, -0.5, top), (-1, 0.5, top), (-1, 0.5, 0))
        ]
        for row in places
    ]
    axes.add_collection(
        PolyCollection(floors, facecolors=NEUTRAL, alpha=0.1, linewidths=0, zorder=0), autolim=False
    )
    if shown.q is not None:
        # Behind the bars, which it would else hide where both agree, and with a dot in front of each.
        lines, pen = np.stack([places, shown.q], axis=-1), style["font.size"] / 16
        axes.add_collection(
            LineCollection(list(lines), colors=style["text.color"], linewidths=pen, zorder=0.5, gid="q"),
            autolim=False,
        )
        x, y = lines[shown.q > 0.02 * top].T
        axes.scatter(x, y, (2.6 * pen) ** 2, style["text.color"], lw=0, zorder=3)
    if shown.raters is not None:
        lines, pen = np.stack([places, shown.raters], axis=-1), style["font.size"] / 11
        axes.add_collection(
            LineCollection(list(lines), colors=RATERS_COLOUR, linewidths=pen, zorder=2, gid="raters"),
            autolim=False,
        )
    axes.set(xlim=(-1, places[-1, -1] + 1), ylim=(-below * top, 1.04 * top))
    _number_grades(
        axes, shown.classes, places.mean(axis=1) if count > 1 else places[0], -below * top / 2, width
    )


def _draw_shades(axes: Axes, shown: Distributions, width: float, below: float) -> None:
    """A column for each true grade, with the lowest grade at the bottom. Two lines hold 80% of Q between them."""
    count, style = len(shown.p), matplotlib.rcParams
    colours = np.broadcast_to(class_colours(count) / 255, (count, count, 3))
    # A P that is flat stays pale.
    shades = (shown.p.T / max(shown.p.max(), 4 / count)) ** 0.7
    axes.imshow(np.dstack([colours, shades]), origin="lower", aspect="auto", interpolation="nearest")
    for rows, colour in ((shown.raters, RATERS_COLOUR), (shown.q, style["text.color"])):
        for places in [quantile_places(rows, share) for share in (0.1, 0.9) if rows is not None]:
            axes.plot(places, color=colour, linewidth=style["font.size"] / 14)
    axes.plot(
        *np.array([[0, 1, 1, 0, 0], [0, 0, 1, 1, 0]]) * count - 0.5, color=NEUTRAL, linewidth=0.3, alpha=0.5
    )
    axes.set(xlim=(-0.5 - 0.03 * count, 1.03 * count - 0.5), ylim=(-0.5 - below * count, 1.02 * count - 0.5))
    _number_grades(axes, shown.classes, np.arange(count), -0.5 - below * count / 2, width)


def draw_distributions(axes: Axes, shown: Distributions, width: float, height: float) -> None:
    """Into axes of so many inches, with the grades' numbers."""
    draw = _draw_shades if shown.is_shaded(width) else _draw_bars
    draw(axes, shown, width, line_height() / (height - line_height()))


def distributions_caption(shown: Distributions, width: float, of_sample: bool = False) -> str:
    """How to read it, as a phrase."""
    is_rated = shown.raters is not None and not np.isnan(shown.raters).all()
    if shown.is_shaded(width):
        lines = ", and two lines that hold 80% of Q" * (shown.q is not None)
        lines += "; the orange lines hold 80% of what other raters say where one gives that grade" * is_rated
        return f"the mean P of each true grade as a shaded column, with the lowest grade at the bottom{lines}"
    name = shown.classes[shown.grades[0]]
    whose = f"the mean P of {'each true grade' if len(shown.p) > 1 else f'true grade {name}'}"
    whose = f"P of the ringed sample, or {whose} where it is not shown" if of_sample else whose
    scale = "from 0 to 1" if len(shown.classes) <= MOST_CURVES else "scaled to fit"
    others = "what other raters say where one gives that grade"
    raters = f", with {f'its votes, or else {others}' if of_sample else others} (orange)" * is_rated
    return f"{whose} (bars, {scale})" + " against Q (line)" * (shown.q is not None) + raters
