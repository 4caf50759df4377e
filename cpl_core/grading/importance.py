"""What `cpl importance` does: scikit-learn's permutation importance, on a run's validation set."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.base import BaseEstimator
from sklearn.inspection import permutation_importance

from cpl_core.analysis.confidence.calibration import kept_rows
from cpl_core.common.errors import UserError
from cpl_core.common.limits import MAX_SHUFFLED_COLUMNS
from cpl_core.data.ratings import Ratings
from cpl_core.data.splits import VAL
from cpl_core.devices import isolated
from cpl_core.grading.data_again import plan_again
from cpl_core.grading.loading import load_model
from cpl_core.grading.plugins import Plugins
from cpl_core.grading.stored_run import as_run
from cpl_core.runs.explanations import Importance, write_importance
from cpl_core.runs.reader import Run
from cpl_core.training.inputs import make_feed
from cpl_core.watching import SILENT, WARNING, Watcher

SHUFFLES = 10
_MOST_ROWS = 2000


class _Trained(BaseEstimator):
    """scikit-learn asks for an estimator, but only hands it to the scorer."""

    def fit(self) -> None:
        raise NotImplementedError


def importance(
    run: str | Path | Run, *, data: Any = None, plugin: Plugins = (), watcher: Watcher = WARNING
) -> pd.DataFrame:
    """How far the validation MAE rises when each column is shuffled. It is also stored with the run.

    Args:
        run: A finished run on a table, or its folder.
        data: Its training data, if that has moved or was in memory.
        plugin: Its own classes and functions, or the files that hold them.
        watcher: It hears the progress.

    Returns:
        The columns `column`, `rise` and `deviation`, the most important first.

    Example:
        print(importance("runs/wine/hard-linear-seed0"))
    """
    run = as_run(run)
    if not run.info.columns or len(run.info.columns) > MAX_SHUFFLED_COLUMNS:
        raise UserError(
            f"Importance is for a run on a table of up to {MAX_SHUFFLED_COLUMNS} columns, which {run.path} is not."
        )
    if run.info.vote:
        raise UserError(
            f"{run.path} was fitted on all its data, so no validation set is left to shuffle. Use cpl explain."
        )
    plan, cpu, done = plan_again(run, data, plugin, "Shuffling columns"), torch.device("cpu"), 0
    rows = kept_rows(np.flatnonzero(plan.parts == VAL), _MOST_ROWS)
    table = plan.dataset.samples.inputs.iloc[rows].reset_index(drop=True)

    def score(_: object, shuffled: pd.DataFrame, ratings: Ratings) -> float:
        nonlocal done
        watcher.progress("Shuffling columns", done := done + 1, 1 + SHUFFLES * table.shape[1])
        predicted = model.outputs(make_feed(shuffled, run.info, cpu, SILENT), np.arange(len(rows))).predicted
        return -float(ratings.errors(predicted).mean())

    with isolated(cpu, on_images=False):
        model = load_model(run, make_feed(table, run.info, cpu, SILENT), plugin, watcher)
        found = permutation_importance(
            _Trained(), table, Ratings.of(plan.truth[rows]), scoring=score, n_repeats=SHUFFLES, random_state=0
        )
    order = np.argsort(-found.importances_mean, kind="stable")
    names, rises, spreads = table.columns[order], found.importances_mean[order], found.importances_std[order]
    write_importance(run.path, Importance(columns=list(names), rises=list(rises), deviations=list(spreads)))
    return pd.DataFrame({"column": names, "rise": rises, "deviation": spreads})
