"""One layout drawn with matplotlib, and the titles and legend around a row of them."""

import textwrap
from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from cpl_core.exports.fonts import legible
from cpl_core.viewer.palette import class_colours, class_marks
from cpl_core.viewer.state import STARTING_STATE, SceneState
from cpl_core.viewer.views import RunView, panel_notes

_MOST_LABELS = 12
# A letter's mean width, in font sizes.
_LETTER = 0.6


def _labelled_classes(n_classes: int) -> list[int]:
    return sorted(
        set(np.rint(np.linspace(0, n_classes - 1, min(n_classes, _MOST_LABELS))).astype(int).tolist())
    )


class LayoutPanel:
    """`inches` is the panel's side, by which the marks are sized."""

    def __init__(
        self, axes: Axes, view: RunView, picture: str, inches: float, state: SceneState = STARTING_STATE
    ) -> None:
        info, style = view.run.info, matplotlib.rcParams
        ink, background, colours = (
            style["text.color"],
            style["axes.facecolor"],
            class_colours(len(info.classes)) / 255,
        )
        points, self._proxies = view.picture(picture)
        # Shuffled, so that no class is always on top.
        levels = state.levels(view)
        order = np.random.default_rng(0).permutation(points.shape[1])
        self._order = order = order[levels[order] > 0]
        self._axes, self._points, self._inches, self._levels = axes, points, inches, levels[order]
        self._view, self._state = view, state
        self._locked = view.corners(picture) if state.lock else None
        dot = inches * 72 * min(0.02, 0.45 / np.sqrt(points.shape[1]))
        self._dots = axes.scatter([], [], s=dot**2, lw=0)
        self._ringed = [place for place, key in enumerate(view.keys) if key == state.sample]
        self._ring = axes.scatter(
            [], [], s=(5 * inches**0.7) ** 2, facecolors="none", edgecolors=ink, lw=0.8, zorder=4
        )
        self._hidden_class, self._is_hidden = (
            view.hidden_class,
            view.run.tracked.labels[order] == view.hidden_class,
        )
        self._hidden = axes.scatter(
            [], [], marker="D", facecolors="none", edgecolors=ink, linewidths=0.3 * inches**0.6
        )
        self._hidden.set_sizes([(1.3 * dot) ** 2] * self._is_hidden.sum() + [(8 * inches**0.7) ** 2])
        (self._chain,) = axes.plot([], [], "--", color=ink, linewidth=0.45 * inches**0.6)
        self._heads = axes.scatter(
            self._proxies[0, :, 0],
            self._proxies[0, :, 1],
            s=(5.2 * inches**0.7) ** 2,
            c=colours,
            marker="^" if view.shows_proxies else "o",
            edgecolors=ink,
            linewidths=0.45 * inches**0.6,
            zorder=3,
        )
        halo, marks = [withStroke(linewidth=1.6, foreground=background)], class_marks(info.classes)
        self._labels = {
            index: axes.annotate(
                marks[index],
                (0, 0),
                (0, 3.2 * inches**0.7),
                textcoords="offset points",
                ha="center",
                va="bottom",
                fontsize=0.85 * style["font.size"],
                path_effects=halo,
                in_layout=False,
            )
            for index in _labelled_classes(len(marks))
        }
        axes.set(xticks=[], yticks=[], box_aspect=1)

    def show(self, position: float) -> None:
        """`position` counts the view's snapshots, and may lie between two."""
        low = int(position)
        high, share = min(low + 1, len(self._points) - 1), position - low
        points, proxies = (
            (1 - share) * stack[low] + share * stack[high] for stack in (self._points, self._proxies)
        )
        colours, is_quiet = (values[self._order] for values in self._state.colours(self._view, low))
        opacity = np.where(self._levels == 1, 0.13, np.where(is_quiet, 0.45, 0.75))
        on_top = np.argsort(opacity, kind="stable")
        self._dots.set(offsets=points[self._order][on_top], facecolor=np.c_[colours / 255, opacity][on_top])
        self._ring.set_offsets(points[self._ringed])
        self._heads.set_offsets(proxies)
        if self._hidden_class is not None:
            self._hidden.set_offsets(
                np.vstack([points[self._order][self._is_hidden], proxies[self._hidden_class]])
            )
        self._chain.set_data(*proxies.T)
        both = np.vstack([points, proxies]) if self._locked is None else self._locked
        # The numbers stand above the proxies, and must stay inside the frame too.
        headroom = matplotlib.rcParams["font.size"] / (72 * self._inches) * np.ptp(both, axis=0).max()
        both = np.vstack([both, (proxies if self._locked is None else both) + np.array([0, headroom])])
        centre, half = (both.min(axis=0) + both.max(axis=0)) / 2, 0.6 * np.ptp(both, axis=0).max() or 1.0
        self._axes.set(xlim=(centre[0] - half, centre[0] + half), ylim=(centre[1] - half, centre[1] + half))
        # A number that would cover another is left out.
        room, placed = 1.7 * half * matplotlib.rcParams["font.size"] / (72 * self._inches), list[np.ndarray]()
        for index, label in self._labels.items():
            label.xy = tuple(proxies[index])
            label.set_visible(all(np.abs(proxies[index] - other).max() > room for other in placed))
            placed += [proxies[index]] * label.get_visible()


def panel_titles(views: Sequence[RunView], inches: float) -> list[str]:
    """Wrapped to a panel of this width."""
    letters = max(8, int(inches * 72 / (_LETTER * matplotlib.rcParams["font.size"])))
    notes = panel_notes([view.run for view in views])
    return [
        "\n".join(
            line
            for text in (view.run.title, note)
            for line in textwrap.wrap(legible(text), letters, max_lines=3)
        )
        for view, note in zip(views, notes, strict=True)
    ]


def add_legend(
    figure: Figure, views: Sequence[RunView], state: SceneState = STARTING_STATE, caption: str = ""
) -> float:
    """Below the panels, and above the caption. Returns the height of both in inches."""
    ink, size = matplotlib.rcParams["text.color"], matplotlib.rcParams["font.size"]
    class_lists = {tuple(view.run.info.classes): view.run.info.data.name for view in views}
    key = state.colour_key
    entries = [
        (Line2D([], [], marker="o", ls="", color=f"#{bytes(colour).hex()}"), legible(name)[:30])
        for name, colour in key
    ]
    for classes, data in class_lists.items():
        colours, marks = class_colours(len(classes)) / 255, class_marks(list(classes))
        for index in _labelled_classes(len(classes)):
            name = (
                f"class {marks[index]}"
                if marks[index] == classes[index]
                else f"{marks[index]}: {classes[index]}"
            )
            name = legible(f"{data} {name}" if len(class_lists) > 1 else name)
            entries.append(
                (
                    Line2D([], [], marker="^" if key else "s", ls="", color=colours[index]),
                    name[:29] + "…" * (len(name) > 29),
                )
            )
    for has_proxies in dict.fromkeys(view.shows_proxies for view in views):
        line = Line2D(
            [], [], marker="^" if has_proxies else "o", ls="--", lw=0.6, color=ink, mfc="none", mew=0.6
        )
        entries.append((line, "proxies" if has_proxies else "class means"))
    if any(view.hidden_class is not None for view in views):
        entries.append((Line2D([], [], marker="D", ls="", color=ink, mfc="none", mew=0.6), "hidden class"))
    handles, names = zip(*entries, strict=True)
    entry_width = (_LETTER * max(map(len, names)) + 2.4) * size / 72
    rows = -(-len(names) // max(1, int(figure.get_figwidth() / entry_width)))
    lines = textwrap.wrap(caption, int(figure.get_figwidth() * 72 / (_LETTER * size)))
    below, middle = 1.25 * len(lines) * size / 72, figure.get_figwidth() / 2
    figure.text(
        middle, 0.02, "\n".join(lines), ha="center", va="bottom", alpha=0.75, transform=figure.dpi_scale_trans
    )
    figure.legend(
        handles,
        names,
        loc="lower center",
        bbox_to_anchor=(middle, below),
        bbox_transform=figure.dpi_scale_trans,
        ncols=-(-len(names) // rows),
        markerscale=size / 9,
        columnspacing=0.8,
        handlelength=1.2,
        handletextpad=0.3,
        borderaxespad=0.1,
        labelspacing=0.35,
    )
    return below + (1.4 * rows + 1) * size / 72
