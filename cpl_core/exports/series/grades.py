"""Figures of each grade, with a method's seeds and folds pooled: confusion matrices, and P against Q."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from cpl_core.analysis.per_class import confusion_counts, held_out_distributions
from cpl_core.data.splits import SET_TITLES
from cpl_core.exports.drawing.canvas import FONT_SIZE
from cpl_core.exports.drawing.legends import LINE, line_height, text_width, wrapped
from cpl_core.exports.layouts.distributions import Distributions, distributions_caption, draw_distributions
from cpl_core.exports.layouts.grid import figure_epochs
from cpl_core.exports.series.choice import Series
from cpl_core.exports.series.figures import Captioned, captioned
from cpl_core.runs.reader import Run
from cpl_core.viewer.distributions import rater_rows
from cpl_core.viewer.palette import THEMES, class_marks, thinned_classes

# In inches: the least side of a confusion matrix with its labels.
_MATRIX = 1.05
# With more classes a cell has no room for its number.
_MOST_NUMBERED = 10


def _numbering(series: Series) -> str:
    is_named = class_marks(series.classes) == series.classes
    return "" if is_named else f"The grades, numbered from 0, are {', '.join(series.classes)}."


def _confusion_figure(series: Series, part: str, width: float) -> Figure:
    marks, count, line = class_marks(series.classes), len(series.runs), line_height()
    is_numbered = len(marks) <= _MOST_NUMBERED
    # A title takes no more than two lines, if it can.
    least = max(_MATRIX, 0.2 * len(marks) * is_numbered, 2 * line + 0.5 * max(map(text_width, series.runs)))
    across = min(count, max(2, int(width / least)))
    side, down = min(2.2, (width - 1.5 * line) / across), math.ceil(count / across)
    named = [(runs[0].title, label.removeprefix(runs[0].title)[2:]) for label, runs in series.runs.items()]
    titles = ["\n".join(wrapped(text, side - line) for text in own if text) for own in named]
    lines = 1 + max(title.count("\n") for title in titles)
    figure = Figure((width, 2 * line + down * (side + lines * line)), layout="constrained")
    ticks = thinned_classes(marks, _MOST_NUMBERED if is_numbered else 5)
    for place, (title, runs) in enumerate(zip(titles, series.runs.values(), strict=True)):
        axes, counts = figure.add_subplot(down, across, place + 1), confusion_counts(runs, part)
        shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
        axes.imshow(shares, "Greys", vmin=0, vmax=1)
        for row, column in np.argwhere(counts) if is_numbered else ():
            colour = "white" if shares[row, column] > 0.5 else THEMES["light"][1]
            axes.text(
                column, row, str(counts[row, column]), ha="center", va="center", color=colour, size="small"
            )
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_ticks(ticks, [marks[index] for index in ticks])
        axes.tick_params(length=0, pad=2)
        axes.set_title(title, pad=3)
    figure.supxlabel("Predicted grade", size="medium")
    figure.supylabel("True grade", size="medium")
    return figure


def confusion(series: Series, part: str, width: float) -> Captioned:
    said = (
        f"Confusion matrices on the {SET_TITLES[part]} at the kept epoch, summed over the seeds or folds. "
        "A cell's shade is its share of the true grade."
    )
    return captioned(
        series, [said, _numbering(series)], partial(_confusion_figure, series, part, width), "light"
    )


def _pooled(runs: Sequence[Run], epoch: float) -> Distributions:
    classes = runs[0].info.classes
    p, q = held_out_distributions(runs, epoch)
    raters = rater_rows(np.array(panel.confusion)) if (panel := runs[0].tracked.panel) else None
    return Distributions(classes, np.arange(len(classes)), np.nan_to_num(p), q, raters)


def _panel_width(width: float, epochs: Sequence[float]) -> float:
    return width / len(epochs) - 0.7 * LINE * FONT_SIZE / 72


def _distributions_figure(series: Series, epochs: Sequence[float], width: float) -> Figure:
    """A row for each series, and a column for each epoch."""
    line, each, figure = line_height(), _panel_width(width, epochs), Figure()
    rows = {
        wrapped(title, width - line): [_pooled(runs, epoch) for epoch in epochs]
        for title, runs in series.runs.items()
    }
    tall = 0.4 * line + max(row[0].height(each) for row in rows.values())
    height = 2.6 * line + sum(tall + (title.count("\n") + 1.4) * line for title in rows)
    figure.set_size_inches(width, height)
    lefts, top = 0.35 * line + width / len(epochs) * np.arange(len(epochs)), height - 1.3 * line
    for left, epoch in zip(lefts, epochs, strict=True):
        figure.text((left + each / 2) / width, top / height, f"epoch {epoch:g}", ha="center", va="bottom")
    for title, row in rows.items():
        top -= (title.count("\n") + 1.4) * line
        figure.text(lefts[0] / width, (top + 0.1 * line) / height, title, va="bottom")
        top -= tall
        for left, shown in zip(lefts, row, strict=True):
            axes = figure.add_axes((left / width, top / height, each / width, tall / height))
            axes.set_axis_off()
            draw_distributions(axes, shown, each, tall)
    figure.text(0.5, 0.3 * line / height, "True grade of the held-out samples", ha="center", va="bottom")
    return figure


def distributions(series: Series, epochs: Sequence[float], width: float, theme: str = "light") -> Captioned:
    epochs = figure_epochs([run for runs in series.runs.values() for run in runs], epochs, first=0)
    fullest = max(series.runs.values(), key=lambda runs: runs[0].info.has_proxies)
    reading = distributions_caption(_pooled(fullest, epochs[0]), _panel_width(width, epochs))
    said = f"P against Q over the epochs, on held-out samples. Each panel shows {reading}."
    return captioned(
        series, [said, _numbering(series)], partial(_distributions_figure, series, epochs, width), theme
    )
