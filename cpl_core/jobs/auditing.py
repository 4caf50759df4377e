"""The audit of the data that a run was trained on, stored so that its doubtful samples can join the run's layout."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from cpl_core.common.errors import UserError
from cpl_core.data.dataset import Dataset
from cpl_core.experiments.audit import audit_dataset, with_folds
from cpl_core.exports.spreadsheets import csv_bytes
from cpl_core.grading.data_again import data_again
from cpl_core.grading.loading import model_outputs
from cpl_core.grading.plugins import method_of, settings_of
from cpl_core.jobs.answers import DOUBTS, store_samples
from cpl_core.jobs.requests import AuditRequest
from cpl_core.runs.files import write_arrays
from cpl_core.runs.previews import describe_samples
from cpl_core.runs.reader import Run
from cpl_core.settings import HARDSHIPS, DataSpec, Settings
from cpl_core.watching import Watcher

_MOST_LISTED = 100


def present_data(run: Run, moved: str | None) -> tuple[DataSpec, Dataset]:
    """The run's data as it is now, in which labels may have been corrected."""
    spec, dataset = data_again(run, moved, "Checking the labels")
    if dataset.classes != run.info.classes:
        raise UserError(f"{spec.source} now has other classes than {run.path}. Train on it again.")
    return spec, dataset


def audit_run(request: AuditRequest, folder: Path, watcher: Watcher) -> None:
    run, plugins = Run(Path(request.run)), request.plugins
    if not run.info.vote:
        method_of(run, plugins)
    spec, dataset = present_data(run, request.moved)
    usual = {name: Settings.model_fields[name].default for name in (*HARDSHIPS, "set")}
    samples, settings = dataset.samples, settings_of(run, plugins).model_copy(update=usual)
    found = audit_dataset(dataset, with_folds(spec), settings, watcher=watcher)
    rows = found.order[: min(_MOST_LISTED, max(10, len(found.p) // 5))]
    shown = describe_samples(
        rows, dataset.labels, np.zeros_like(dataset.labels), samples.ids, samples.shown_with(run.info.levels)
    )
    if dataset.ratings and run.tracked.panel:
        shown = replace(shown, ratings=dataset.ratings[rows], panel=run.tracked.panel)
    outputs = model_outputs(run, samples.all_inputs, "auto", watcher, plugins, rows=rows)
    write_arrays(folder / DOUBTS, {"score": found.scores[rows], "suggested": found.p[rows].argmax(axis=1)})
    store_samples(folder, run, csv_bytes(found.table()), shown, outputs)
