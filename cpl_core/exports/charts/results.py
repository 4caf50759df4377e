"""Each chart of results, described once. exports/charts.py draws it with matplotlib, and the app with Plotly."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from cpl_core.analysis.inference import rankings
from cpl_core.analysis.inference.significance import critical_difference
from cpl_core.analysis.reports import tables
from cpl_core.analysis.scores import sweeps
from cpl_core.analysis.scores.measures import MEASURES, verdict_word
from cpl_core.methods.catalog import CONSTANT, method_title
from cpl_core.viewer.palette import NEUTRAL, RUN_COLOURS, VERDICT_COLOURS

Numbers = Sequence[float] | np.ndarray


@dataclass(frozen=True)
class Marks:
    """Points in one colour. Each can have a bar through it, from a low to a high end, and a text beside it."""

    x: Numbers
    y: Numbers
    colour: str
    has_dots: bool = True
    # The width of a line through the points, if they have one.
    line: float = 0
    is_dashed: bool = False
    x_ends: tuple[Numbers, Numbers] | None = None
    y_ends: tuple[Numbers, Numbers] | None = None
    texts: Sequence[str] = ()
    # Its entry in the legend.
    label: str = ""


@dataclass(frozen=True)
class Cells:
    """A grid, each array (rows, columns). A value of -1 is the full colour of a loss, and 1 that of a gain."""

    values: np.ndarray
    texts: np.ndarray
    is_bold: np.ndarray
    # What a pointer shows.
    details: np.ndarray


@dataclass(frozen=True)
class Axis:
    title: str = ""
    # By place. Without them the drawing library chooses.
    ticks: Mapping[float, str] = field(default_factory=dict)
    # From left to right, or from the bottom to the top.
    ends: tuple[float, float] | None = None
    is_log: bool = False


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    # In lines of text.
    height: float
    marks: Sequence[Marks] = ()
    cells: Cells | None = None

    @property
    def words(self) -> str:
        """All its text, for finding fonts."""
        ticks = [*self.x.ticks.values(), *self.y.ticks.values()]
        return "".join([self.title, self.x.title, *ticks, *(marks.label for marks in self.marks)])


def _rows(labels: Sequence[str], top: float = -0.5) -> Axis:
    return Axis(ticks=dict(enumerate(labels)), ends=(len(labels) - 0.5, top))


def differences_chart(table: pd.DataFrame, metric: str, title: str = "") -> Chart | None:
    """Of `judge`; None if nothing has two pairs. The constant guess is left out where it lies so far off that
    the methods' intervals would shrink to dots."""
    measure, shown = MEASURES[metric], table.dropna(subset="p_holm")
    methods = shown[shown.index != CONSTANT]
    if methods.empty:
        return None
    reach = methods[["difference", "ci_low", "ci_high"]].abs().max(axis=None)
    shown = shown[(shown.index != CONSTANT) | shown["unbeaten"] | (shown["difference"].abs() <= 2 * reach)]
    middle, low, high = shown[["difference", "ci_low", "ci_high"]].to_numpy().T * measure.factor
    colours, places = (
        np.array([VERDICT_COLOURS.get(word, NEUTRAL) for word in shown["verdict"]]),
        np.arange(len(shown)),
    )
    marks = [Marks([0, 0], [-0.5, len(shown) - 0.5], NEUTRAL, has_dots=False, line=0.8, is_dashed=True)]
    for colour in dict.fromkeys(colours):
        own = colours == colour
        marks.append(Marks(middle[own], places[own], str(colour), x_ends=(low[own], high[own])))
    labels = [
        f"{method_title(str(method))} {setting}".strip() for method, setting in shown["setting"].items()
    ]
    side = {"better": " (higher is better)", "worse": " (lower is better)"}.get(verdict_word(1, metric), "")
    x = Axis(f"{measure.title} minus the control's, with its 95% interval{side}")
    return Chart(title, x, _rows(labels), len(shown), marks)


def ranks_chart(ranked: pd.DataFrame, metric: str, title: str = "") -> Chart:
    """The critical-difference diagram of `rankings.ranks`."""
    means, critical = ranked.mean().sort_values(kind="stable"), critical_difference(*reversed(ranked.shape))
    ties, places = rankings.rank_ties(means, critical), np.arange(len(means))
    top = -len(ties) / 2 - 0.6
    marks = [
        Marks(ends, [top + 0.3 + place / 2] * 2, NEUTRAL, has_dots=False, line=3)
        for place, ends in enumerate(ties)
    ]
    texts, stems = [f"{rank:.1f}" for rank in means], (np.full(len(means), top), places)
    marks.append(Marks(means.to_numpy(), places, NEUTRAL, y_ends=stems, texts=texts))
    x = Axis(
        f"Mean rank by {MEASURES[metric].title}. A bar joins ranks within the critical difference, {critical:.1f}.",
        ends=(1 - 0.08 * len(means), len(means) + 0.1),
    )
    return Chart(title, x, _rows([method_title(name) for name in means.index], top), len(means) - top, marks)


def map_charts(scores: pd.DataFrame, folds: int, titles: Mapping[str, str], metric: str) -> list[Chart]:
    """The layouts' gains in each condition: over their controls, and over the best baseline."""
    found = {name: rankings.gains(scores, folds, name, metric) for name in rankings.AGAINST}
    found = {name: gains for name, gains in found.items() if len(gains)}
    reach, charts = max([0.01, *(gains["gain"].abs().max() for gains in found.values())]), []
    for name, gains in found.items():
        text = tables.gains_text(gains, titles, metric).set_index("Method")
        intervals = [tables.interval_text(row, metric) for row in gains[["gain", "low", "high"]].to_numpy()]
        cells = Cells(
            rankings.gain_grid(gains, "gain").to_numpy() / reach,
            text.to_numpy(),
            text.map(lambda cell: "*" in cell).to_numpy(),
            rankings.gain_grid(gains.assign(interval=intervals), "interval").fillna("").to_numpy(),
        )
        title = f"{MEASURES[metric].title} gained over {rankings.AGAINST[name]}"
        x = Axis(
            "Blue is a gain and orange a loss. A star marks one beyond the noise.",
            dict(enumerate(text.columns)),
        )
        charts.append(Chart(title, x, _rows(list(text.index)), 1.4 * len(text) + 2, cells=cells))
    return charts


def sweep_chart(table: pd.DataFrame, setting: str, metric: str, title: str = "") -> Chart:
    """Of `judge`."""
    marks = []
    for place, (label, curve) in enumerate(sweeps.curves(table, setting, metric).items()):
        (x, mean, sd), (turn, colour) = curve.T, divmod(place, len(RUN_COLOURS))
        ends = (mean - sd, mean + sd)
        marks.append(
            Marks(x, mean, RUN_COLOURS[colour], line=1, is_dashed=turn % 2 == 1, y_ends=ends, label=label)
        )
    values = sorted({float(value) for own in marks for value in own.x})
    is_log = bool(values and values[-1] >= 50 * values[0] > 0)
    x_axis = Axis(setting, {value: f"{value:g}" for value in values}, is_log=is_log)
    return Chart(title, x_axis, Axis(f"{MEASURES[metric].title}, mean ± sd"), max(13, len(marks)), marks)
