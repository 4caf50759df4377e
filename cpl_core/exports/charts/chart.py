"""What a chart shows, as plain data. Describing one does not load matplotlib, and the app can cache by it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

Numbers = Sequence[float] | np.ndarray


@dataclass(frozen=True)
class Marks:
    """Points in one colour. Each can have an interval through it, from a low to a high end."""

    x: Numbers
    y: Numbers
    colour: str
    # The size of the dots, and the width of a line through them. 1 is the usual, and 0 is none.
    dot: float = 1
    line: float = 0
    is_dashed: bool = False
    x_ends: tuple[Numbers, Numbers] | None = None
    y_ends: tuple[Numbers, Numbers] | None = None
    # Left of the first point.
    text: str = ""
    # Its entry in the legend.
    label: str = ""
    # What it says in words, for a pointer and for a screen reader.
    reading: str = ""


@dataclass(frozen=True)
class Bar:
    """It lies across a chart whose rows have names, and else stands upright."""

    value: float
    colour: str
    text: str
    reading: str


@dataclass(frozen=True)
class Cells:
    """A grid, each array (rows, columns). A value of -1 is the full colour of a loss, and 1 that of a gain."""

    values: np.ndarray
    texts: np.ndarray
    readings: np.ndarray


@dataclass(frozen=True)
class Axis:
    title: str = ""
    # By place. Without them matplotlib chooses.
    ticks: Mapping[float, str] = field(default_factory=dict)
    # From left to right, or from the bottom to the top.
    ends: tuple[float, float] | None = None
    is_log: bool = False


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    # In rows of text.
    height: float
    marks: Sequence[Marks] = ()
    bars: Sequence[Bar] = ()
    cells: Cells | None = None


def named_rows(names: Sequence[str], top: float = -0.5) -> Axis:
    """The first is at the top."""
    return Axis(ticks=dict(enumerate(names)), ends=(len(names) - 0.5, top))
