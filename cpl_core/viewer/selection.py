"""The lassoed samples as a table. source/player/tabs/selection.js makes the same one for its download."""

from collections.abc import Sequence
from itertools import count

import numpy as np
import pandas as pd

from cpl_core.data.splits import PARTS
from cpl_core.viewer.state import SceneState, scene_keys
from cpl_core.viewer.views import RunView, run_names


def selection_table(views: Sequence[RunView], state: SceneState) -> pd.DataFrame:
    """A row for each sample in the lasso that passes the filters in some run. Every cell is text."""
    shown = {key for view in views for key, level in zip(view.keys, state.levels(view), strict=True) if level}
    table = pd.DataFrame(index=[key for key in scene_keys(views) if key in state.lasso and key in shown])

    def add(title: str, cells: pd.Series) -> None:
        names = (title if place == 1 else f"{title} ({place})" for place in count(1))
        table[next(name for name in names if name not in table)] = cells.reindex(table.index).fillna("")

    def of_first_run(cells: Sequence[object]) -> pd.DataFrame:
        every = pd.concat(pd.DataFrame(own, view.keys) for own, view in zip(cells, views, strict=True))
        return every[~every.index.duplicated()]

    tracked = [view.run.tracked for view in views]
    classes = [np.array(view.run.info.classes) for view in views]
    add("id", of_first_run([samples.texts.ids for samples in tracked])[0])
    add(
        "class",
        of_first_run([names[samples.labels] for names, samples in zip(classes, tracked, strict=True)])[0],
    )
    names = run_names([view.run for view in views])
    # Each seed has its own split.
    alike = len({(*view.keys, *view.column("parts")) for view in views}) == 1
    for view, name in zip(views[:1] if alike else views, names, strict=False):
        add(
            "split" if alike else f"split: {name}",
            pd.Series(np.array(PARTS)[view.column("parts")], view.keys),
        )
    cells = [
        dict(zip(samples.texts.columns, zip(*samples.texts.cells, strict=True), strict=True))
        for samples in tracked
    ]
    for column, own in of_first_run(cells).items():
        add(str(column), own)
    for view, name, own in zip(views, names, classes, strict=True):
        if not view.run.has_predictions:
            continue
        position = state.of(view.run).position(view.epochs)
        predictions = pd.Series(own[view.arrays["predicted"][position]], view.keys)
        add(f"prediction: {name}, epoch {view.epochs[position]:.10g}", predictions)
    return table.reset_index(drop=True)
