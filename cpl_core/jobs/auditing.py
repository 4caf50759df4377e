"""The audit of the data that a run was trained on, stored so that its doubtful samples can join the run's layout."""

from pathlib import Path

from cpl_core.experiments.audit import audit_dataset, with_folds
from cpl_core.exports.spreadsheets import csv_bytes
from cpl_core.grading.all_samples import plan_again
from cpl_core.grading.plugins import Plugins, method_of
from cpl_core.grading.prediction import model_outputs
from cpl_core.jobs.answers import DOUBTS, store_samples
from cpl_core.runs.files import write_arrays
from cpl_core.runs.previews import describe_samples
from cpl_core.runs.reader import Run
from cpl_core.settings import HARDSHIPS, Settings
from cpl_core.watching import Watcher

_MOST_LISTED = 100


def audit_run(run: Run, folder: Path, plugins: Plugins, watcher: Watcher) -> None:
    method_of(run, plugins)
    plan = plan_again(run, None, plugins, "Checking the labels")
    usual = {name: Settings.model_fields[name].default for name in (*HARDSHIPS, "set")}
    dataset, samples = plan.dataset, plan.dataset.samples
    found = audit_dataset(
        dataset, with_folds(plan.spec), plan.settings.model_copy(update=usual), watcher=watcher
    )
    rows = found.order[: min(_MOST_LISTED, max(10, len(found.p) // 5))]
    shown = describe_samples(
        rows, dataset.labels, plan.parts, samples.ids, samples.shown_with(run.info.levels)
    )
    outputs = model_outputs(run, samples.all_inputs, "auto", watcher, plugins, rows=rows)
    write_arrays(folder / DOUBTS, {"score": found.scores[rows], "suggested": found.p[rows].argmax(axis=1)})
    store_samples(folder, run, csv_bytes(found.table()), shown, outputs)
