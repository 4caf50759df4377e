"""One layout drawn with matplotlib: its samples, its proxies, and each grade's density along it."""

from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.patheffects import withStroke

from cpl_core.exports.drawing.legends import line_height, text_width
from cpl_core.viewer.distributions import densities, is_arc, pools
from cpl_core.viewer.new_samples import NEW_PART
from cpl_core.viewer.palette import class_colours, class_marks, thinned_classes
from cpl_core.viewer.state import SceneState
from cpl_core.viewer.views import RunView

MOST_LABELS = 12
_BINS = 120
# A density below this share of its peak has no outline.
_FAINT = 0.01
# Of the panel's width: the margin around the samples, and the least and the most height of the densities.
_MARGIN, _LOW_STRIP, _HIGH_STRIP = 0.05, 0.15, 0.3
# Around the unit circle: the radius of the densities' base, of their peaks, and of the classes' numbers.
_RING, _RING_TOP, _RING_NUMBERS = 1.07, 1.32, 1.44
# Proxies that spread less than this across their line, relative to its length, are numbered below the densities.
_STRAIGHT = 0.03


def _scatter(axes: Axes, points: np.ndarray, diameter: float, **look: Any) -> None:
    x, y = points.T
    axes.scatter(x, y, diameter**2, **look)


class Shot(NamedTuple):
    """A run at one moment. `position` counts the view's snapshots, and may lie between two."""

    view: RunView
    position: float = 0


def shown_corners(view: RunView, picture: str, state: SceneState) -> np.ndarray:
    """(2, 2): the lowest and the highest coordinates of the proxies and the shown samples, in any snapshot."""
    points, proxies = view.picture(picture)
    both = np.concatenate([points[:, state.levels(view) > 0], proxies], axis=1)
    return np.stack([both.min(axis=(0, 1)), both.max(axis=(0, 1))])


def _directions(angles: np.ndarray) -> np.ndarray:
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)


class Layout:
    """What the pictures of one shot share, whichever side's samples they show. So they have the same axes."""

    def __init__(self, shot: Shot, picture: str, state: SceneState) -> None:
        view, low = shot.view, int(shot.position)
        high, share = min(low + 1, len(view.indices) - 1), shot.position - low
        self._view, self._snapshot, self._state = view, low, state
        self._points, self._proxies = (
            (1 - share) * stack[low] + share * stack[high] for stack in view.picture(picture)
        )
        self._colours = class_colours(len(view.run.info.classes)) / 255
        self._has_ring = picture == "linear" and is_arc(view)
        self._has_strip = picture == "linear" and not self._has_ring
        length, breadth = np.ptp(self._proxies, axis=0)
        self._is_line = self._has_strip and breadth < _STRAIGHT * length
        self._box = self._corners(picture)

    def _corners(self, picture: str) -> np.ndarray:
        view, shown = self._view, self._state.levels(self._view) > 0
        if self._state.lock:
            corners = shown_corners(view, picture, self._state) if view.locked is None else view.locked
            return corners * (_RING_NUMBERS if self._has_ring else 1)
        inside = [self._points[shown], self._proxies]
        if self._has_ring:
            angles, curves = self._around(shown)
            inside += [_RING_NUMBERS * self._proxies]
            inside += [_directions(angles[own > _FAINT]) * self._radii(own[own > _FAINT]) for own in curves]
        both = np.vstack(inside)
        return np.stack([both.min(axis=0), both.max(axis=0)])

    @property
    def aspect(self) -> float:
        """The height that it needs at a width of 1."""
        across, up = np.ptp(self._box, axis=0)
        samples = (1 - 2 * _MARGIN) * up / across if across else 1
        return float(samples + 2 * _MARGIN + (_LOW_STRIP + 0.1) * self._has_strip)

    def _densities(self, places: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """(pools, bins), of the (N,) places from 0 to 1."""
        groups, graded = pools(len(self._colours)), chosen & (self._view.column("parts") != NEW_PART)
        return densities(
            places[graded], groups[self._view.column("labels")[graded]], groups[-1] + 1, _BINS, self._has_ring
        )

    def _around(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The bins' angles, and the densities there. The first bin comes again at the end, to close the circle."""
        turns = np.arctan2(self._points[:, 1], self._points[:, 0]) / (2 * np.pi) % 1
        bins = np.arange(_BINS + 1)
        return 2 * np.pi * (bins + 0.5) / _BINS, self._densities(turns, chosen)[:, bins % _BINS]

    @staticmethod
    def _radii(curve: np.ndarray) -> np.ndarray:
        return (_RING + (_RING_TOP - _RING) * curve)[:, None]

    def _draw_densities(self, axes: Axes, curves: np.ndarray, tops: np.ndarray, base: np.ndarray) -> None:
        """`tops` (pools, bins, 2) is where the curves run, above the (bins, 2) `base`."""
        groups, pen = pools(len(self._colours)), matplotlib.rcParams["font.size"] / 11
        colours = [np.median(self._colours[groups == group], axis=0) for group in range(len(curves))]
        areas = [np.vstack([top, base[::-1]]) for top in tops]
        axes.add_collection(
            PolyCollection(areas, facecolors=colours, alpha=0.25, linewidths=0), autolim=False
        )
        lines = np.where(curves[..., None] > _FAINT, tops, np.nan)
        axes.add_collection(LineCollection(list(lines), colors=colours, linewidths=pen), autolim=False)

    def draw(self, axes: Axes, side: str, width: float, height: float, free: float = 0) -> None:
        """Into axes of so many inches, at equal scale across and up. It leaves `free` inches at the top."""
        margin, (across, up) = _MARGIN * width, np.ptp(self._box, axis=0)
        numbers = line_height() * self._is_line
        headroom = free + 0.6 * line_height() * (not self._is_line and not self._has_ring)
        room = height - 2 * margin - headroom - (numbers + _LOW_STRIP * width) * self._has_strip
        inch = max(across / (width - 2 * margin), up / max(room, 0.1)) or 1.0
        spare = room - up / inch
        strip = min(_HIGH_STRIP * width, _LOW_STRIP * width + spare) * self._has_strip
        # The densities stand on the panel's floor, and the samples in the middle of what is left above them.
        floor = (numbers + 0.3 * margin) * self._has_strip
        middle = (floor + strip + height - headroom) / 2
        left, bottom = self._box.mean(axis=0) - inch * np.array([width / 2, middle])
        axes.set(xlim=(left, left + inch * width), ylim=(bottom, bottom + inch * height))
        levels = self._state.levels(self._view, side)
        self._draw_samples(axes, levels, width)
        if self._has_ring:
            angles, curves = self._around(levels == 2)
            tops = np.array([_directions(angles) * self._radii(curve) for curve in curves])
            self._draw_densities(axes, curves, tops, _RING * _directions(angles))
        elif self._has_strip:
            curves = self._densities((self._points[:, 0] - left) / (inch * width), levels == 2)
            places = left + inch * width * (np.arange(_BINS) + 0.5) / _BINS
            tops = np.stack(np.broadcast_arrays(places, bottom + inch * (floor + strip * curves)), axis=-1)
            self._draw_densities(axes, curves, tops, np.c_[places, np.full(_BINS, bottom + inch * floor)])
        self._draw_proxies(axes, width)
        self._number_proxies(axes, inch, bottom + inch * numbers / 2)

    def _draw_samples(self, axes: Axes, levels: np.ndarray, width: float) -> None:
        view, ink = self._view, matplotlib.rcParams["text.color"]
        colours, is_quiet = self._state.colours(view, self._snapshot)
        opacity = np.where(levels == 1, 0.13, np.where(is_quiet, 0.45, 0.7))
        # Shuffled, so that no class is always on top.
        order = np.random.default_rng(0).permutation(len(levels))
        order = order[levels[order] > 0]
        order = order[np.argsort(opacity[order], kind="stable")]
        dot = 72 * width**0.75 * min(0.022, 0.5 / np.sqrt(np.count_nonzero(self._state.levels(view)) or 1))
        _scatter(axes, self._points[order], dot, c=np.c_[colours / 255, opacity][order], lw=0, gid="samples")
        hollow: dict[str, Any] = {"facecolors": "none", "edgecolors": ink, "linewidths": 0.3 * width**0.6}
        if view.hidden_class is not None:
            hidden = self._points[order][view.column("labels")[order] == view.hidden_class]
            _scatter(axes, hidden, 1.3 * dot, marker="D", **hollow)
            _scatter(axes, self._proxies[view.hidden_class], 7 * width**0.7, marker="D", **hollow)
        if (
            self._state.sample
            and (ringed := (np.array(view.keys) == self._state.sample) & (levels > 0)).any()
        ):
            _scatter(axes, self._points[ringed], 5 * width**0.7, zorder=4, **hollow | {"linewidths": 0.8})

    def _draw_proxies(self, axes: Axes, width: float) -> None:
        """Hollow, so that the samples show through. Of many, the chain passes all, and only some have a mark."""
        ink, pen = matplotlib.rcParams["text.color"], 0.5 * width**0.6
        marked = thinned_classes(class_marks(self._view.run.info.classes), MOST_LABELS)
        axes.plot(*self._proxies.T, linestyle=(0, (3, 2)), color=ink, linewidth=0.7 * pen, alpha=0.8)
        _scatter(
            axes,
            self._proxies[marked],
            3.5 * width**0.7,
            marker="^" if self._view.shows_proxies else "o",
            facecolors="none",
            edgecolors=ink,
            linewidths=pen,
            zorder=3,
            gid="proxies",
        )

    def _number_proxies(self, axes: Axes, inch: float, below: float) -> None:
        """`inch` is an inch in the layout's units. A number that would cover another is left out."""
        style, marks = matplotlib.rcParams, class_marks(self._view.run.info.classes)
        places = self._proxies + np.array([0, 0.72 * line_height() * inch])
        if self._has_ring:
            places = _RING_NUMBERS * self._proxies
        elif self._is_line:
            places[:, 1] = below
        room = inch * np.array([text_width(max(marks, key=len)) + 0.1 * line_height(), 0.7 * line_height()])
        halo, placed = [withStroke(linewidth=1.3, foreground=style["axes.facecolor"])], list[int]()
        for index in thinned_classes(marks, MOST_LABELS):
            if (np.abs(places[placed] - places[index]) > room).any(axis=1).all():
                placed.append(index)
                x, y = places[index]
                axes.text(x, y, marks[index], ha="center", va="center", size="small", path_effects=halo)
