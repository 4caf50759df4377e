"""Every sample of a run, with its part, label and prediction, so that another tool can use the same split."""

from typing import Any

import numpy as np
import pandas as pd

from cpl_core.common.errors import UserError
from cpl_core.data.splits import PARTS, UNUSED
from cpl_core.grading.data_again import plan_again
from cpl_core.grading.plugins import Plugins
from cpl_core.grading.prediction import class_columns
from cpl_core.runs.calibration import LabelledPredictions
from cpl_core.runs.reader import Run
from cpl_core.watching import SILENT, Watcher


def graded_samples(
    run: Run, data: Any, watcher: Watcher, plugins: Plugins, work: str = "Listing every sample"
) -> tuple[list[str], np.ndarray, LabelledPredictions]:
    """Every sample's id, part and answer, at the run's best epoch. `data` is where that is, if it has moved."""
    if run.progress.best is None:
        raise UserError(f"{run.path} has no snapshot yet. Wait for its training, or start it again.")
    run.require_predictions()
    if len((tracked := run.tracked).rows) == sum(run.info.samples.values()):
        best = run.arrays(run.progress.best, ("p", "predicted"))
        graded = LabelledPredictions(best["p"], best["predicted"], tracked.truth)
        return tracked.texts.ids, tracked.parts, graded
    from cpl_core.grading.loading import model_outputs

    plan = plan_again(run, data, plugins, work)
    outputs = model_outputs(run, plan.dataset.samples.all_inputs, "auto", watcher, plugins, as_trained=True)
    ids = plan.dataset.samples.ids.astype("str").tolist()
    return ids, plan.parts, LabelledPredictions(outputs.p, outputs.predicted, plan.truth)


def sample_table(
    run: Run, data: Any = None, watcher: Watcher = SILENT, plugins: Plugins = ()
) -> pd.DataFrame:
    """The columns id, part, label, prediction and p_<class>."""
    (ids, parts, graded), classes = graded_samples(run, data, watcher, plugins), np.array(run.info.classes)
    named = {
        "id": ids,
        "part": np.where(parts == UNUSED, "unused", np.array(PARTS)[parts]),
        "label": classes[graded.labels],
        "prediction": classes[graded.predicted],
    }
    return pd.DataFrame(named | class_columns("p", classes, graded.p))
