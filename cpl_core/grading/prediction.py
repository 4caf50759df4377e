"""A trained run applied to new rows or images."""

import gc
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow

from cpl_core.analysis.confidence.calibration import sharpened
from cpl_core.analysis.confidence.ranges import RangeOptions, Ranges, fit_ranges, range_names, range_options
from cpl_core.analysis.confidence.tables import coverage_text, measured_on, range_warnings
from cpl_core.analysis.familiarity.summary import Familiar, Marks
from cpl_core.analysis.metrics import score
from cpl_core.analysis.snapshots import Outputs
from cpl_core.common.errors import counted, listed
from cpl_core.data.classes import known_classes
from cpl_core.data.new_samples import read_new_samples
from cpl_core.data.previews import are_named
from cpl_core.data.ratings import Ratings
from cpl_core.data.samples import Samples
from cpl_core.data.tables.files import frame_rows
from cpl_core.grading.familiarity import familiar_of, stored_familiar, unfamiliar_note
from cpl_core.grading.plugins import Plugins
from cpl_core.grading.stored_run import as_run, new_spec, require_model, trained_spec
from cpl_core.runs.calibration import Calibration, LabelledPredictions, require_calibration
from cpl_core.runs.migrations import mark_constant_columns
from cpl_core.runs.reader import Run
from cpl_core.settings import DataSpec
from cpl_core.settings.keywords import require_known
from cpl_core.watching import SILENT, WARNING, Watcher

# Of more samples only the grades are kept, since their features and cells would take most of the memory.
_MOST_FEATURES = 50_000


def class_columns(prefix: str, classes: Iterable[str], p: np.ndarray) -> dict[str, np.ndarray]:
    """The columns of (n, K), each named after its class."""
    return {f"{prefix}_{name}": column for name, column in zip(classes, p.T, strict=True)}


@dataclass
class Predictions:
    classes: list[str]
    samples: Samples
    outputs: Outputs
    # (n,): the true class, or -1, where the new samples came with grades.
    labels: np.ndarray | None = None
    calibration: Calibration | None = None
    ranges: Ranges | None = None
    marks: Marks | None = None
    # Of the samples that have a true class, where they came with several ratings.
    ratings: Ratings | None = None

    def graded(self) -> LabelledPredictions:
        """The samples whose grade is one of the run's classes."""
        labels = np.full(len(self.outputs.p), -1) if self.labels is None else self.labels
        every = LabelledPredictions(self.outputs.p, self.outputs.predicted, labels)
        graded = every if (labels >= 0).all() else every.rows(labels >= 0)
        return replace(graded, truth=self.ratings) if self.ratings else graded

    def measures(self) -> dict[str, float | None]:
        """On those samples; `graded` counts them."""
        if not len(graded := self.graded()):
            return {}
        return {"graded": len(graded), **score(graded.truth, graded.predicted, graded.p)}

    def coverage(self) -> pd.DataFrame:
        """By grade, as text: on the run's test set, and on the new samples that have a grade."""
        assert self.calibration and self.ranges
        measured = measured_on(self.calibration) | {"this data": [self.graded()]}
        return coverage_text(self.classes, [self.ranges], measured)

    def table(self, familiarity: bool = False) -> pd.DataFrame:
        """The columns id, prediction, and p_<class> for each class. With ranges: calibrated_<class>, low and high."""
        p, predicted = self.outputs.p, self.outputs.predicted
        named = {"id": self.samples.ids.array, "prediction": pd.array(self.classes, "str").take(predicted)}
        named |= class_columns("p", self.classes, p)
        if self.calibration and self.ranges:
            calibrated = sharpened(p, self.calibration.sharpness).astype(np.float32)
            named |= class_columns("calibrated", self.classes, calibrated)
            named["low"], named["high"] = range_names(self.ranges, np.array(self.classes), p, predicted).T
        if familiarity and self.marks:
            named["unfamiliar"] = self.marks.unfamiliar.astype(np.int64)
        return pd.DataFrame(named, copy=False)


def apply_run(
    run: Run,
    spec: DataSpec,
    device: str = "auto",
    watcher: Watcher = SILENT,
    plugins: Plugins = (),
    ranged: RangeOptions | None = None,
    familiarity: bool | Familiar = False,
) -> Predictions:
    """With the weights of the run's best epoch. With `familiarity`, a run that lacks its summary gets it first."""
    require_model(run)
    calibration = require_calibration(run) if ranged else None
    ranges = fit_ranges(calibration.fitted, ranged) if calibration and ranged else None
    samples = new_samples_for(run, spec)
    labels, ratings = _true_classes(samples, run)
    for note in samples.notes:
        watcher.note(note)
    if samples.cells is not None and len(samples.cells) > _MOST_FEATURES:
        samples.cells = samples.cells.iloc[np.arange(_MOST_FEATURES)]
        gc.collect()
        pyarrow.default_memory_pool().release_unused()
    # Only now, so that PyTorch's half gigabyte is not added to a large file's text.
    from cpl_core.grading.loading import feed_for, outputs_of

    feed, rows = feed_for(run, samples.all_inputs, device, watcher, plugins), np.arange(len(samples.ids))
    if familiarity is True:
        familiarity = familiar_of(run, None, plugins, watcher)
    familiar = familiarity or stored_familiar(run)
    outputs = outputs_of(run, feed, rows, watcher, plugins, with_features=rows < _MOST_FEATURES)
    marks = familiar.mark(samples, run.info.codes, feed.descriptors) if familiar else None
    if marks and marks.unfamiliar.any():
        watcher.note(unfamiliar_note(marks, samples.ids))
    if samples.cells is None:
        samples.inputs = samples.shown_with(run.info.levels)
    return Predictions(run.info.classes, samples, outputs, labels, calibration, ranges, marks, ratings)


def new_samples_for(run: Run, spec: DataSpec) -> Samples:
    """Of a table, only the columns that the run itself would store are kept to show."""
    trained = trained_spec(run)
    mark_constant_columns(run.info, lambda: run.tracked)
    samples = read_new_samples(spec, run.info.codes, trained, str(run.info.kind), run.info.classes)
    if samples.cells is not None:
        inputs = [code.name for code in run.info.codes]
        kept = [*inputs, *trained.show_columns, *(spec.labels or trained.labels)]
        samples.cells = samples.cells.loc[:, are_named(samples.cells.columns, kept)]
    is_dropped = are_named([samples.ids.name], trained.drop)[0]
    if is_dropped and not are_named([samples.ids.name], [spec.id_column, trained.id_column])[0]:
        samples.ids = samples.ids.index.astype("str").to_series(samples.ids.index)
    return samples


def _true_classes(samples: Samples, run: Run) -> tuple[np.ndarray | None, Ratings | None]:
    if samples.grades is None:
        return None, None
    labels = known_classes(samples.grades, run.info.classes, run.info.data.spec.get("bins"))
    if len(strays := samples.grades[(labels < 0) & samples.grades.notna().to_numpy()]):
        samples.notes.append(
            f"The measures leave out {counted(len(strays), 'rating' if samples.ratings else 'sample')} whose grade is "
            f"none of the run's classes: {listed(strays.unique())}."
        )
    if not samples.ratings:
        return labels, None
    every = samples.ratings.regraded(labels[samples.ratings.grades])
    known, medians = every.where(every.grades >= 0), np.full(len(every), -1)
    medians[every.span[1] >= 0] = known.medians
    return medians, known


def predict(
    run: str | Path | Run,
    data: Any,
    *,
    device: str = "auto",
    coverage: float | None = None,
    by_grade: bool = False,
    allow_empty: bool = False,
    familiarity: bool = False,
    plugin: Plugins = (),
    **options: Any,
) -> pd.DataFrame:
    """Grade new samples with a run's best epoch, as `cpl predict` does.

    Args:
        run: A finished run or its folder, such as a comparison's `best`.
        data: What `train` takes, with or without labels.
        device: As for `train`.
        coverage: Such as 0.9. It adds calibrated probabilities, and a range that holds the true grade so often.
        by_grade: Whether to reach that coverage within each grade.
        allow_empty: Whether a range may be empty where no grade is plausible.
        familiarity: Whether to add `unfamiliar`, which is 1 for a sample unlike those that trained.
        plugin: The run's own classes and functions, or the files that hold them.
        options: Fields of `DataSpec`, which say how to read the data.

    Returns:
        A row a sample: `id`, `prediction` and `p_<class>`. With a coverage: `calibrated_<class>`, `low` and `high`.
        A row of a frame or a list that is empty keeps its place, with no grade. Every note comes as a warning.

    Example:
        graded = predict("runs/wine/hard-linear-seed0", "new wines.csv", coverage=0.9)
    """
    run = as_run(run)
    require_known(predict, options, DataSpec)
    spec, ranged = new_spec(run, data, options), range_options(coverage, by_grade, allow_empty)
    predictions = apply_run(run, spec, device, WARNING, plugin, ranged, familiarity)
    for note in range_warnings(predictions.classes, predictions.ranges) if predictions.ranges else ():
        WARNING.note(note)
    table, frame = predictions.table(familiarity), spec.held
    if isinstance(frame, pd.DataFrame):
        table = table.set_axis(predictions.samples.ids.index).reindex(rows := frame_rows(frame))
        table = table.assign(id=table["id"].fillna(rows.to_series().astype("str"))).set_axis(frame.index)
    return table
