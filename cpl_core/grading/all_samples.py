"""Every sample of a run, with its part, label and prediction, so that another tool can use the same split."""

from typing import Any

import numpy as np
import pandas as pd

from cpl_core.common.errors import UserError, explain
from cpl_core.data.dataset import Dataset
from cpl_core.data.sources import load_dataset, read_as_then
from cpl_core.data.splits import PARTS, TRAIN, UNUSED
from cpl_core.grading.plugins import Plugins, settings_of
from cpl_core.grading.trained_data import trained_spec
from cpl_core.runs.calibration import LabelledPredictions
from cpl_core.runs.migrations import ignored_copies
from cpl_core.runs.reader import Run
from cpl_core.settings import DataSpec
from cpl_core.training.plans import SeedPlan
from cpl_core.watching import SILENT, Watcher

_IF_MOVED = "If it has moved, name it with --data."


def graded_samples(
    run: Run, data: Any, watcher: Watcher, plugins: Plugins, work: str = "Listing every sample"
) -> tuple[list[str], np.ndarray, LabelledPredictions]:
    """Every sample's id, part and grading, at the run's best epoch.

    A run stores only its tracked samples. For more, its data is read again, from `data` if it has moved.
    """
    if run.progress.best is None:
        raise UserError(f"{run.path} has no snapshot yet. Wait for its training, or start it again.")
    run.require_predictions()
    if len((tracked := run.tracked).rows) == sum(run.info.samples.values()):
        best = run.arrays(run.progress.best, ("p", "predicted"))
        return (
            tracked.texts.ids,
            tracked.parts,
            LabelledPredictions(best["p"], best["predicted"], tracked.truth),
        )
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
    return pd.DataFrame(
        named | {f"p_{name}": column for name, column in zip(classes, graded.p.T, strict=True)}
    )


def data_again(run: Run, data: Any, work: str, shown: str | None = None) -> tuple[DataSpec, Dataset]:
    """The run's data as it is now. `data` is where that is, if it has moved or was in memory.

    `shown` is a column that is no input, and whose cells are wanted all the same.
    """
    from cpl_core.grading.prediction import new_spec, require_model

    require_model(run)
    spec = trained_spec(run)
    if shown:
        spec = spec.model_copy(update={"show_columns": (*spec.show_columns, shown)})
    if data is None and run.info.data.in_memory:
        raise UserError(
            f"{work} needs the data that {run.path} was trained on, which no file held. In Python, pass it as data=."
        )
    if data is None and not spec.source:
        raise UserError(
            f"{work} needs the data, and a kept winner does not know where that is. Name it with --data."
        )
    if data is not None:
        spec = spec.model_copy(update={"source": new_spec(run, data, {}).source})
    try:
        dataset = read_as_then(load_dataset(spec), spec, run.info.data.fingerprint)
    except (UserError, OSError) as error:
        raise UserError(
            f"{work} needs the data that {run.path} was trained on. {explain(error)} {_IF_MOVED}"
        ) from error
    if run.info.columns and isinstance(inputs := dataset.samples.inputs, pd.DataFrame):
        # This release reads some columns that an earlier one left out.
        dataset.samples.inputs = inputs.loc[
            :, inputs.columns.str.casefold().isin([code.name.casefold() for code in run.info.columns])
        ]
    return spec, dataset


def plan_again(
    run: Run,
    data: Any = None,
    plugins: Plugins = (),
    work: str = "Listing every sample",
    dataset: Dataset | None = None,
) -> SeedPlan:
    """The run's data and split, which must be as they were. `dataset` is that data, if it has been read already."""
    if run.tracked.texts.are_centres:
        raise UserError(
            f"{work} is not possible, since a kept winner holds none of its samples. "
            "Give cpl predict or cpl explain the samples to grade."
        )
    spec, dataset = (trained_spec(run), dataset) if dataset else data_again(run, data, work)
    plan = SeedPlan(
        dataset, spec, settings_of(run, plugins), run.info.seed, ignores_copies=ignored_copies(run.info)
    )
    if run.info.vote:
        plan = plan.with_split(dataset.labels, np.full(len(dataset.labels), TRAIN))
    if (
        dataset.fingerprint != run.info.data.fingerprint
        or plan.copies.digest != run.info.data.copies
        or (plan.parts[run.tracked.rows] != run.tracked.parts).any()
    ):
        raise UserError(f"{spec.source} is no longer the data that {run.path} was trained on. {_IF_MOVED}")
    return plan
