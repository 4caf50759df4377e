"""A paper's figures of runs: curves, confusion matrices, and P against Q.

Each takes the runs of one data set by their row's title. A row's seeds and folds are pooled.
"""

import math
import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cpl_core.analysis.class_tables import class_tables
from cpl_core.analysis.metrics import METRICS
from cpl_core.data.splits import SET_TITLES
from cpl_core.exports.fonts import legible
from cpl_core.runs.reader import Run
from cpl_core.viewer.palette import RUN_COLOURS, THEMES, class_colours, class_marks

Rows = Mapping[str, Sequence[Run]]
_INK = THEMES["light"][1]
# In inches: the side of a confusion matrix, and the width of one class's bars.
_MATRIX, _BARS = 1.6, 0.62
# With more classes a cell has no room for its number.
_MOST_NUMBERED = 10


def _classes(rows: Rows) -> list[str]:
    return list(next(iter(rows.values()))[0].info.classes)


def _spread(n_classes: int, most: int) -> np.ndarray:
    """Some classes, evenly from the first to the last."""
    return np.unique(np.linspace(0, n_classes - 1, min(n_classes, most)).round().astype(int))


def _class_ticks(axes: Axes, name: str, classes: list[str], most: int) -> None:
    places = _spread(len(classes), most)
    getattr(axes, f"set_{name}ticks")(places, np.array(class_marks(classes))[places])
    axes.tick_params(length=1.5, pad=1)


def _curve(run: Run, part: str, metric: str, epochs: Sequence[float]) -> np.ndarray:
    """(T,) at these epochs. Seeds differ in their snapshots, since each keeps its best epoch."""
    values = [run.measures(index).get(part, {}).get(metric) for index in range(len(run.epochs))]
    return METRICS[metric].factor * np.interp(epochs, run.epochs, np.array(values, float), right=np.nan)


def curves_figure(rows: Rows, part: str, metric: str, width: float) -> Figure:
    """The validation set's above the test set's, which is left out while `part` is the former."""
    measured = {name for runs in rows.values() for name in runs[0].progress.measures}
    parts = [name for name in dict.fromkeys(["val", part]) if name in measured] or ["train"]
    across = max(1, int(width / 1.6))
    figure = Figure(
        (width, 0.4 + 1.2 * len(parts) + 0.14 * math.ceil(len(rows) / across)), layout="constrained"
    )
    panels = figure.subplots(len(parts), sharex=True, squeeze=False)[:, 0]
    for axes, shown in zip(panels, parts, strict=True):
        for (title, runs), colour in zip(rows.items(), RUN_COLOURS, strict=False):
            epochs = runs[0].epochs
            curves = np.array([_curve(run, shown, metric, epochs) for run in runs])
            axes.plot(epochs, curves.mean(axis=0), color=colour, linewidth=1, label=legible(title))
            axes.fill_between(
                epochs, curves.min(axis=0), curves.max(axis=0), color=colour, alpha=0.15, linewidth=0
            )
        axes.set(ylabel=f"{METRICS[metric].title}, {SET_TITLES[shown]}")
        axes.margins(x=0)
    panels[-1].set(xlabel="Epoch")
    figure.legend(handles=panels[0].lines, loc="outside upper left", ncols=across)
    return figure


def confusion_figure(rows: Rows, part: str, metric: str, width: float) -> Figure:
    classes, across = _classes(rows), min(len(rows), max(1, int(width / _MATRIX)))
    down = math.ceil(len(rows) / across)
    figure = Figure((width, 0.2 + down * width / across), layout="constrained")
    for place, (title, runs) in enumerate(rows.items()):
        axes, counts = figure.add_subplot(down, across, place + 1), class_tables(runs, part)[0]
        shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
        axes.imshow(shares, "Greys", vmin=0, vmax=1)
        for row, column in np.argwhere(counts) if len(classes) <= _MOST_NUMBERED else ():
            colour = "white" if shares[row, column] > 0.5 else _INK
            axes.text(
                column, row, str(counts[row, column]), ha="center", va="center", color=colour, size="small"
            )
        for name in "xy":
            _class_ticks(axes, name, classes, _MOST_NUMBERED)
        axes.set_title(textwrap.fill(legible(title), 28), pad=3)
    figure.supxlabel("Predicted class", size="medium")
    figure.supylabel("True class", size="medium")
    return figure


def distributions_figure(rows: Rows, part: str, metric: str, width: float) -> Figure:
    """A row of panels for each method, and a column for each of some true classes."""
    classes = _classes(rows)
    shown, colours = _spread(len(classes), int(width / _BARS)), class_colours(len(classes)) / 255
    figure = Figure((width, 0.4 + 0.7 * len(rows)), layout="constrained")
    grid = figure.subplots(len(rows), len(shown), sharex=True, sharey=True, squeeze=False)
    for line, (title, runs) in zip(grid, rows.items(), strict=True):
        _, p, q = class_tables(runs, part)
        for axes, true in zip(line, shown, strict=True):
            axes.bar(range(len(classes)), p[true], color=colours)
            if q is not None:
                axes.plot(q[true], color=_INK, linewidth=0.6, marker="o", markersize=1.2)
            axes.set(ylim=(0, 1), yticks=[0, 1])
            _class_ticks(axes, "x", classes, 5 if len(classes) <= 5 else 2)
        # Left out of the layout, which would else widen the first column to hold it.
        line[0].text(0, 1.06, legible(title), transform=line[0].transAxes).set_in_layout(False)
        line[0].set_title(" ", pad=2)
    for axes, true in zip(grid[-1], shown, strict=True):
        axes.set_xlabel(textwrap.shorten(legible(f"y = {classes[true]}"), 16, placeholder="…"))
    return figure
