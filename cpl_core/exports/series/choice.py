"""Runs as the series of a figure: a method's seeds and folds are one, and only the best have room."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cpl_core.analysis.metrics import METRICS
from cpl_core.analysis.scores.grouping import DEFAULT_CONTROL, row_choices
from cpl_core.analysis.scores.levels import METHOD, level_text, named_levels
from cpl_core.data.splits import SET_TITLES
from cpl_core.runs.reader import Run
from cpl_core.viewer.palette import RUN_COLOURS

MOST_SERIES = len(RUN_COLOURS)


class Series(NamedTuple):
    # By label.
    runs: dict[str, list[Run]]
    # A sentence on how they were chosen, or "" where all are there.
    choice: str = ""

    @property
    def classes(self) -> list[str]:
        return next(iter(self.runs.values()))[0].info.classes


def best_places(losses: Sequence[float], kept: Sequence[int] = ()) -> list[int]:
    """In their order, the `MOST_SERIES` lowest. The lowest of those in `kept` is always among them."""
    order = np.argsort(losses, kind="stable").tolist()
    first = [place for place in order if place in kept][:1]
    return sorted(list(dict.fromkeys([*first, *order]))[:MOST_SERIES])


def _labelled(runs: Sequence[Run]) -> dict[str, list[Run]]:
    described, found = row_choices(runs), defaultdict[str, list[Run]](list)
    levels = named_levels([{METHOD: run.info.method, **choices} for run, choices in described])
    for place, (run, _) in enumerate(described):
        words = [
            titles[place] if name == "backbone" else level_text(name, titles[place])
            for name, titles in levels.items()
            if titles[place]
        ]
        found[", ".join([run.title, *words])].append(run)
    return found


def best_series(
    runs: Sequence[Run], metric: str = "mae", part: str = "test", control: str | None = None
) -> Series:
    """Chosen by `metric`, or by the MAE where that is no score of a run's. The control's best stays too."""
    rows = list(_labelled(runs).items())
    metric = metric if metric in runs[0].progress.measures.get(part, {}) else "mae"
    sign = -1 if METRICS[metric].higher_is_better else 1
    losses = [
        sign * np.array([run.progress.measures.get(part, {}).get(metric) for run in own], float).mean()
        for _, own in rows
    ]
    controls = [
        place for place, (_, own) in enumerate(rows) if own[0].info.method == (control or DEFAULT_CONTROL)
    ]
    places = best_places(losses, controls)
    if len(places) == len(rows):
        return Series(dict(rows))
    is_added = places != best_places(losses)
    choice = (
        f"Of the {len(rows)} configurations, these are the {len(places) - is_added} with the best "
        f"{METRICS[metric].title} on the {SET_TITLES[part]}" + ", and the control's best" * is_added + "."
    )
    return Series(dict(rows[place] for place in places), choice)
