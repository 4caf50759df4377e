"""A trained run applied to new rows or images."""

import warnings
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from cpl_core.analysis.calibration import sharpened
from cpl_core.analysis.metrics import score
from cpl_core.analysis.ranges import RangeOptions, Ranges, fit_ranges, range_names, range_options
from cpl_core.analysis.snapshots import Outputs
from cpl_core.analysis.trust import coverage_text, range_warnings
from cpl_core.data.builtin import BUILTIN
from cpl_core.data.classes import known_classes
from cpl_core.data.dataset import Inputs, Samples
from cpl_core.data.in_memory import spec_fields
from cpl_core.data.tables.files import frame_rows
from cpl_core.data.unlabelled import read_new_samples
from cpl_core.errors import UserError, counted, listed
from cpl_core.grading.plugins import Plugins, method_of, settings_of
from cpl_core.keywords import ReadingKeywords
from cpl_core.runs import schema
from cpl_core.runs.calibration import Calibration, Graded, require_calibration
from cpl_core.runs.reader import Run, open_run, read_arrays
from cpl_core.settings import DataSpec
from cpl_core.training.devices import choose_device, exact_float32, isolated
from cpl_core.training.inputs import make_feed
from cpl_core.training.inputs.feeds import Feed
from cpl_core.training.model import Model
from cpl_core.watching import SILENT, Watcher


@dataclass
class Predictions:
    classes: list[str]
    samples: Samples
    outputs: Outputs
    # (n,): the true class, or -1, where the new samples came with grades.
    labels: np.ndarray | None = None
    calibration: Calibration | None = None
    ranges: Ranges | None = None

    def graded(self) -> Graded:
        """The samples whose grade is one of the run's classes."""
        labels = np.full(len(self.outputs.p), -1) if self.labels is None else self.labels
        return Graded(self.outputs.p, self.outputs.predicted, labels).rows(labels >= 0)

    def measures(self) -> dict[str, float | None]:
        """On those samples; `graded` counts them."""
        graded = self.graded()
        return (
            {"graded": len(graded), **score(graded.labels, graded.predicted, graded.p)} if len(graded) else {}
        )

    def coverage(self) -> pd.DataFrame:
        """By grade, as text: on the run's test set, and on the new samples that have a grade."""
        assert self.calibration and self.ranges
        measured = {"test set": [self.calibration.test], "this data": [self.graded()]}
        return coverage_text(self.classes, [self.ranges], measured)

    def table(self) -> pd.DataFrame:
        """The columns id, prediction, and p_<class> for each class. With ranges: calibrated_<class>, low and high."""
        p, predicted = self.outputs.p, self.outputs.predicted
        named = {"id": self.samples.ids.to_numpy(), "prediction": np.array(self.classes)[predicted]}
        named |= {f"p_{name}": column for name, column in zip(self.classes, p.T, strict=True)}
        if self.calibration and self.ranges:
            calibrated = sharpened(p, self.calibration.sharpness).astype(np.float32)
            named |= {
                f"calibrated_{name}": chances
                for name, chances in zip(self.classes, calibrated.T, strict=True)
            }
            named["low"], named["high"] = range_names(self.ranges, np.array(self.classes), p, predicted).T
        return pd.DataFrame(named)


def apply_run(
    run: Run,
    spec: DataSpec,
    device: str = "auto",
    watcher: Watcher = SILENT,
    plugins: Plugins = (),
    ranged: RangeOptions | None = None,
) -> Predictions:
    """With the weights of the run's best epoch."""
    require_model(run)
    calibration = require_calibration(run) if ranged else None
    ranges = fit_ranges(calibration.fitted, ranged) if calibration and ranged else None
    samples = new_samples_for(run, spec)
    labels = _true_classes(samples, run)
    for note in samples.notes:
        watcher.note(note)
    outputs = model_outputs(run, samples.inputs, device, watcher, plugins)
    if samples.cells is None:
        samples.inputs = samples.shown_with(run.info.levels)
    return Predictions(run.info.classes, samples, outputs, labels, calibration, ranges)


def new_samples_for(run: Run, spec: DataSpec) -> Samples:
    trained = trained_spec(run).model_dump(mode="json", exclude_defaults=True)
    return read_new_samples(spec, run.info.columns, trained, run.info.kind)


def require_model(run: Run) -> None:
    if not run.info.kind:
        raise UserError(
            f"{run.path} was recorded from your own loop, so it holds no model. Predict with yours."
        )
    if run.progress.status == "running":
        raise UserError(
            f"{run.path} has not finished training. Run its cpl train command again to finish it."
        )


def trained_spec(run: Run) -> DataSpec:
    """How the run's data was read, with paths that hold from any folder."""
    spec = DataSpec.model_validate(run.info.data.spec)
    return spec.placed_in(Path(run.info.data.base or "."), spec.source in BUILTIN)


def load_model(run: Run, feed: Feed, plugins: Plugins = (), watcher: Watcher = SILENT) -> Model:
    """With the weights of the run's best epoch."""
    method, settings = method_of(run, plugins, watcher), settings_of(run, plugins, watcher)
    model = Model(
        method, len(run.info.classes), run.info.samples["train"], settings, feed, fetch_weights=False
    )
    weights = read_arrays(run.path / schema.WEIGHTS)
    try:
        model.load_weights(weights)
    except RuntimeError as error:
        raise UserError(
            f"The weights of {run.path} do not fit this code. Use the version that trained it. {error}"
        ) from error
    return model.eval()


def model_outputs(
    run: Run,
    inputs: Inputs,
    device: str,
    watcher: Watcher,
    plugins: Plugins = (),
    as_trained: bool = False,
    rows: np.ndarray | None = None,
) -> Outputs:
    """In float32, so that every device answers alike; or `as_trained`, which repeats the run's own figures."""
    # What is lacking is named before the inputs are prepared, which can take long.
    method_of(run, plugins), settings_of(run, plugins)
    feed = make_feed(inputs, run.info, choose_device(device), watcher)
    feed.takes_half &= as_trained
    with isolated(feed.device, feed.is_heavy), nullcontext() if as_trained else exact_float32():
        return load_model(run, feed, plugins, watcher).outputs(
            feed, np.arange(len(inputs)) if rows is None else rows
        )


def _true_classes(samples: Samples, run: Run) -> np.ndarray | None:
    if samples.grades is None:
        return None
    labels = known_classes(samples.grades, run.info.classes, run.info.data.spec.get("bins"))
    if len(strays := samples.grades[(labels < 0) & samples.grades.notna().to_numpy()]):
        samples.notes.append(
            f"The measures leave out {counted(len(strays), 'sample')} whose grade is none of the run's classes: "
            f"{listed(strays.unique())}."
        )
    return labels


def new_spec(run: Run, data: Any, options: Mapping[str, Any]) -> DataSpec:
    return DataSpec(**spec_fields(data, dict(options), as_tensors=run.info.kind == "tensors"))


def predict(
    run: str | Path | Run,
    data: Any,
    *,
    device: str = "auto",
    coverage: float | None = None,
    by_grade: bool = False,
    allow_empty: bool = False,
    plugin: Plugins = (),
    **options: Unpack[ReadingKeywords],
) -> pd.DataFrame:
    """Grade new samples with a run's best epoch, as `cpl predict` does.

    Args:
        run: A finished run, or its folder.
        data: What `train` takes, with or without labels.
        device: As for `train`.
        coverage: Such as 0.9. It adds calibrated probabilities, and a range that holds the true grade so often.
        by_grade: Whether to reach that coverage within each grade.
        allow_empty: Whether a range may be empty where no grade is plausible.
        plugin: The run's own classes and functions, or the files that hold them.
        options: Fields of `DataSpec`, which say how to read the data.

    Returns:
        A row a sample: `id`, `prediction` and `p_<class>`. With a coverage: `calibrated_<class>`, `low` and `high`.

    Example:
        graded = predict("runs/wine/hard-linear-seed0", "new wines.csv", coverage=0.9)
    """
    run = run if isinstance(run, Run) else open_run(run)
    spec, ranged = new_spec(run, data, options), range_options(coverage, by_grade, allow_empty)
    predictions = apply_run(run, spec, device, plugins=plugin, ranged=ranged)
    for note in range_warnings(predictions.classes, predictions.ranges) if predictions.ranges else ():
        warnings.warn(note, stacklevel=2)
    table, frame = predictions.table(), spec.held
    if isinstance(frame, pd.DataFrame):
        table.index = frame.index[frame_rows(frame).get_indexer(predictions.samples.ids.index)]
    return table
