"""What `cpl report --by` does: each run's error in each group of its held-out samples."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from cpl_core.analysis.subgroups import group_cells, group_errors
from cpl_core.common.errors import UserError
from cpl_core.data.previews import are_named, cell_text
from cpl_core.data.ratings import Ratings
from cpl_core.data.splits import PARTS, SET_TITLES
from cpl_core.data.tables.names import find_column
from cpl_core.grading.data_again import data_again, plan_again
from cpl_core.grading.plugins import Plugins
from cpl_core.runs.reader import Run
from cpl_core.watching import SILENT, Watcher


def _column(table: pd.DataFrame, name: str, run: Run) -> pd.Series:
    if table.columns.empty:
        raise UserError(f"--by names a column, and the data of {run.path} came with no table.")
    return table[find_column(table, name)]


def _cells_and_answers(
    run: Run, name: str, part: str, data: Any, plugins: Plugins, watcher: Watcher
) -> tuple[pd.Series, Ratings, np.ndarray]:
    """The data is read again only where the tracked samples do not hold all that is needed."""
    run.require_predictions()
    tracked, stored = run.tracked, run.tracked.texts.table()
    inside = tracked.parts == PARTS.index(part)
    if not run.info.samples.get(part):
        raise UserError(f"{run.path} has no {SET_TITLES[part]}.")
    has_column = name.strip().casefold() in stored.columns.str.casefold()
    if inside.sum() == run.info.samples[part] and (has_column or not run.info.kind):
        predicted = run.arrays(run.progress.best or 0, ["predicted"])["predicted"].astype(int)
        return _column(stored, name, run)[inside], Ratings.of(tracked.truth[inside]), predicted[inside]
    from cpl_core.grading.loading import model_outputs

    plan = plan_again(run, data, plugins, work := "Grouping every sample")
    samples, rows = plan.dataset.samples, np.flatnonzero(plan.parts == PARTS.index(part))
    is_of_users_table = not samples.credit and samples.cells is not None
    if is_of_users_table and not any(are_named(samples.table.columns, [name])):
        samples = data_again(run, data, work, shown=name)[1].samples
    cells = _column(samples.table, name, run).iloc[rows].astype(object).map(cell_text)
    outputs = model_outputs(run, samples.all_inputs, "auto", watcher, plugins, as_trained=True, rows=rows)
    return cells, Ratings.of(plan.truth[rows]), outputs.predicted


def errors_by(
    runs: Sequence[Run],
    column: str,
    part: str = "test",
    data: Any = None,
    plugins: Plugins = (),
    watcher: Watcher = SILENT,
) -> list[tuple[Run, pd.DataFrame]]:
    """For each run, the table of `group_errors` at its best epoch. Runs on the same data share their groups."""
    by_data, found = defaultdict(list), list[tuple[Run, pd.DataFrame]]()
    for done, run in enumerate(runs, start=1):
        cells, truth, predicted = _cells_and_answers(run, column, part, data, plugins, watcher)
        by_data[run.info.data.fingerprint].append(
            (run, cells, truth.errors(predicted), truth.hits(predicted))
        )
        watcher.progress("Runs", done, len(runs))
    for kin in by_data.values():
        groups, start = group_cells(pd.concat(cells for _, cells, _, _ in kin)), 0
        for run, cells, errors, hits in kin:
            codes, start = groups.codes[start : start + len(cells)], start + len(cells)
            found.append((run, group_errors(groups.names, codes, errors, hits)))
    return found
