"""A run stores only its tracked samples. For the others, its data is read and split again."""

from typing import Any

import numpy as np
import pandas as pd

from cpl_core.common.errors import UserError, explain
from cpl_core.data.dataset import Dataset
from cpl_core.data.sources import load_dataset, read_as_then
from cpl_core.data.splits import TRAIN
from cpl_core.grading.plugins import Plugins, settings_of
from cpl_core.grading.stored_run import new_spec, require_model, trained_spec
from cpl_core.runs.migrations import ignored_copies
from cpl_core.runs.reader import Run
from cpl_core.settings import DataSpec
from cpl_core.training.plans import SeedPlan

_IF_MOVED = "If it has moved, name it with --data."


def data_again(run: Run, data: Any, work: str, shown: str | None = None) -> tuple[DataSpec, Dataset]:
    """The run's data as it is now. `data` is where that is, if it has moved or was in memory.

    `shown` is a column that is no input, and whose cells are wanted all the same.
    """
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
        taken = [code.name.casefold() for code in run.info.columns]
        dataset.samples.inputs = inputs.loc[:, inputs.columns.str.casefold().isin(taken)]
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


class WholeSplits:
    """Gives every sample's id and (n,) part. Runs on the same data share one reading of it."""

    def __init__(self, data: Any = None, plugins: Plugins = ()) -> None:
        self._data, self._plugins, self._latest = data, plugins, dict[str, Dataset]()

    def __call__(self, run: Run) -> tuple[list[str], np.ndarray]:
        key = run.info.data.fingerprint
        plan = plan_again(run, self._data, self._plugins, "Listing the split", self._latest.get(key))
        self._latest = {key: plan.dataset}
        return plan.dataset.samples.ids.astype("str").tolist(), plan.parts
