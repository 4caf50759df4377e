"""Each figure of a series of runs, with its caption."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from matplotlib.figure import Figure

from cpl_core.data.splits import SET_TITLES
from cpl_core.exports.drawing.canvas import figure_bytes, styled
from cpl_core.exports.layouts.captions import own_words
from cpl_core.exports.layouts.grid import figure_epochs
from cpl_core.exports.series.choice import Series
from cpl_core.exports.series.curves import curves_caption, curves_figure
from cpl_core.exports.series.grades import confusion_figure, distributions_figure, pooled_caption
from cpl_core.viewer.palette import class_marks

_FONT_SIZE = 7


class Captioned(NamedTuple):
    caption: str
    # From "pdf", "svg" or "png" to the file's content.
    draw: Callable[[str], bytes]


def _captioned(series: Series, said: Sequence[str], make: Callable[[], Figure], theme: str) -> Captioned:
    def draw(kind: str) -> bytes:
        words = "".join([*series.runs, *own_words([runs[0] for runs in series.runs.values()])])
        with styled(theme, _FONT_SIZE, words):
            return figure_bytes(make(), kind)

    return Captioned(" ".join(filter(None, [*said, series.choice])), draw)


def _numbering(series: Series) -> str:
    is_named = class_marks(series.classes) == series.classes
    return "" if is_named else f"The grades, numbered from 0, are {', '.join(series.classes)}."


def curves(series: Series, metric: str, part: str, width: float, theme: str = "light") -> Captioned:
    return _captioned(
        series, [curves_caption(series, metric)], partial(curves_figure, series, metric, part, width), theme
    )


def confusion(series: Series, part: str, width: float) -> Captioned:
    said = (
        f"Confusion matrices on the {SET_TITLES[part]} at the kept epoch, summed over the seeds or folds. "
        "A cell's shade is its share of the true grade."
    )
    return _captioned(
        series, [said, _numbering(series)], partial(confusion_figure, series, part, width), "light"
    )


def distributions(series: Series, epochs: Sequence[float], width: float, theme: str = "light") -> Captioned:
    epochs = figure_epochs([run for runs in series.runs.values() for run in runs], epochs, first=0)
    with styled(theme, _FONT_SIZE):
        said = pooled_caption(series, epochs, width)
    return _captioned(
        series, [said, _numbering(series)], partial(distributions_figure, series, epochs, width), theme
    )
