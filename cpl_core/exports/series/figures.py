"""What the figures of a series share: a caption, and drawing that waits until a file is asked for."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from matplotlib.figure import Figure

from cpl_core.exports.drawing.canvas import FONT_SIZE, figure_bytes, styled
from cpl_core.exports.layouts.captions import own_words
from cpl_core.exports.series.choice import Series


class Captioned(NamedTuple):
    caption: str
    # From "pdf", "svg" or "png" to the file's content.
    draw: Callable[[str], bytes]


def captioned(series: Series, said: Sequence[str], make: Callable[[], Figure], theme: str) -> Captioned:
    def draw(kind: str) -> bytes:
        words = "".join([*series.runs, *own_words([runs[0] for runs in series.runs.values()])])
        with styled(theme, FONT_SIZE, words):
            return figure_bytes(make(), kind)

    return Captioned(" ".join(filter(None, [*said, series.choice])), draw)
