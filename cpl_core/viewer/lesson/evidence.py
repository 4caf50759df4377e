"""What the lesson finds in the demo runs and the measured results. Its numbers come from here, never from its text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd

from cpl_core.analysis.inference import rankings
from cpl_core.analysis.inference.differences import against
from cpl_core.analysis.reports.report import Report
from cpl_core.common.locations import DEMOS, MEASURED
from cpl_core.runs.comparison import PLAIN, Comparison
from cpl_core.runs.reader import Run
from cpl_core.viewer.views import RunView, run_view


@cache
def demo_view(method: str, folder: str = "spiral") -> RunView:
    return run_view(Run(DEMOS / folder / f"{method}-seed0"))


@dataclass(frozen=True)
class Moment:
    view: RunView
    position: int

    @property
    def epoch(self) -> float:
        return self.view.epochs[self.position]

    def measure(self, name: str, group: str = "test") -> float:
        return self.view.measures[self.position][group][name] or 0.0


def end_of(view: RunView) -> Moment:
    return Moment(view, len(view.epochs) - 1)


def equally_accurate_pair(views: Sequence[RunView]) -> tuple[Moment, Moment]:
    """Two snapshots with the same test accuracy in percent, and MAEs as far apart as can be: the lower first."""
    moments = [Moment(view, position) for view in views for position in range(len(view.epochs))]
    moments = sorted(
        (moment for moment in moments if moment.measure("accuracy") > 0.3),
        key=lambda moment: moment.measure("mae"),
    )
    pairs = [
        pair
        for pair in combinations(moments, 2)
        if len({f"{moment.measure('accuracy'):.0%}" for moment in pair}) == 1
    ]
    return max(pairs, key=lambda pair: pair[1].measure("mae") - pair[0].measure("mae"))


def hidden_found(moment: Moment) -> tuple[int, int]:
    """How many tracked samples of the class that training never saw are given that class, and how many there are."""
    view = moment.view
    predicted = view.arrays["predicted"][moment.position][view.run.tracked.labels == view.hidden_class]
    return int((predicted == view.hidden_class).sum()), len(predicted)


def match_with_raters(view: RunView) -> np.ndarray:
    """(T,): how much of the raters' confusion its Q shares, from 0 to 1."""
    assert view.raters is not None
    return view.raters.closeness


@cache
def measured(name: str) -> Comparison:
    """One of the comparisons that scripts/record_results.py has stored."""
    return Comparison(MEASURED / name)


@cache
def differences_in(name: str) -> list[pd.DataFrame]:
    """For each of its data sets, every method's means and its MAE against the control's."""
    return [against(result.scores, result.control, "mae") for result in Report().results(measured(name))]


def classic_ranks() -> pd.DataFrame:
    return rankings.ranked_methods(measured("classic").scores_in(PLAIN))


def knees() -> pd.DataFrame:
    """By method, the cells of that table in docs/results.md."""
    return pd.read_csv(MEASURED / "knees.csv", index_col=0, dtype=str, keep_default_na=False)


def figure_and_verdict(cell: str) -> tuple[str, str]:
    """Of such a cell, whose last letter may mark it as better or worse than the control's."""
    return cell.rstrip(" *†"), {"*": "better", "†": "worse"}.get(cell[-1:], "")
