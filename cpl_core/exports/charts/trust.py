"""The charts of a data set's classes, and of how far grades can be trusted."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from cpl_core.exports.charts.chart import Axis, Bar, Chart, Marks, Numbers, named_rows
from cpl_core.viewer.palette import NEUTRAL, RUN_COLOURS, class_colours

_MARKED = RUN_COLOURS[2]
# In rows of text.
_HEIGHT = 10
_MOST_NAMED_CLASSES = 10


def _shares(title: str, end: float) -> Axis:
    step = 20 if end > 0.4 else 5
    return Axis(title, {at / 100: f"{at}%" for at in range(0, int(100 * end) + 1, step)}, (0, end or 0.01))


def class_counts_chart(classes: Sequence[str], counts: np.ndarray) -> Chart:
    """`counts` is (K,)."""
    every = math.ceil(len(classes) / _MOST_NAMED_CLASSES)
    bars = [
        Bar(count, f"#{bytes(colour).hex()}", f"{count:,}" if every == 1 else "", f"{name}: {count:,}")
        for name, count, colour in zip(classes, counts, class_colours(len(classes)), strict=True)
    ]
    names = {float(place): classes[place][:24] for place in range(0, len(classes), every)}
    return Chart("", Axis(ticks=names), Axis("samples"), 5, bars=bars)


def bars_chart(
    names: Sequence[str], values: Numbers, texts: Sequence[str], marked: Sequence[bool], title: str
) -> Chart:
    """`title` says what the values are."""
    bars = [
        Bar(value, _MARKED if is_marked else NEUTRAL, text, f"{name}: {text}")
        for name, value, text, is_marked in zip(names, values, texts, marked, strict=True)
    ]
    return Chart("", Axis(title), named_rows([name[:40] for name in names]), len(bars) + 0.5, bars=bars)


def reliability_chart(before: np.ndarray, after: np.ndarray) -> Chart:
    """Each is (bins, 3): the probability that was given, how often it was right, and the samples."""
    marks = [Marks([0, 1], [0, 1], NEUTRAL, dot=0, line=0.8, is_dashed=True)]
    for name, bins, colour in (("as trained", before, NEUTRAL), ("calibrated", after, _MARKED)):
        marks.append(Marks(bins[:, 0], bins[:, 1], colour, dot=0, line=1, label=name))
        for said, right, count in bins:
            size = 0.5 + 2.5 * math.sqrt(count / bins[:, 2].sum())
            reading = f"{name}: says {said:.0%}, right in {right:.0%} of {count:,.0f} samples"
            marks.append(Marks([said], [right], colour, dot=size, reading=reading))
    x, y = _shares("the highest probability", 1.06), _shares("how often it is right", 1.06)
    return Chart("", x, y, _HEIGHT, marks)


def handing_over_chart(shares: np.ndarray, errors: Mapping[str, np.ndarray], chosen: str) -> Chart:
    """`errors` holds a curve for each name, with one MAE for each of the `shares`."""
    marks = []
    for name in sorted(errors, key=lambda name: name == chosen):
        curve, (colour, width) = errors[name], (_MARKED, 2) if name == chosen else (NEUTRAL, 0.6)
        reading = f"{name}: from {curve[0]:.3f} to {curve[-1]:.3f} with {shares[-1]:.0%} handed over"
        marks.append(Marks(shares, curve, colour, dot=0, line=width, reading=reading))
    y = Axis("MAE of the rest", ends=(0, 1.05 * max(map(np.max, errors.values())) or 1))
    return Chart("", _shares("share handed to a person", shares[-1]), y, _HEIGHT, marks)
