"""What `cpl calibrate` does: calibrate a stored run, on its own validation set or on other graded samples."""

from pathlib import Path
from typing import Any

import numpy as np

from cpl_core.analysis.calibration import MOST_KEPT, calibrate_parts, calibrated_on, kept_rows
from cpl_core.errors import UserError
from cpl_core.grading.all_samples import graded_samples
from cpl_core.grading.plugins import Plugins
from cpl_core.runs import schema
from cpl_core.runs.calibration import Calibration, Graded, calibration_bytes, read_calibration
from cpl_core.runs.files import write_bytes
from cpl_core.runs.reader import Run, open_run
from cpl_core.settings import DataSpec
from cpl_core.watching import SILENT, Watcher


def _on_other_samples(run: Run, spec: DataSpec, plugins: Plugins, watcher: Watcher) -> Calibration:
    from cpl_core.grading.prediction import apply_run, trained_spec

    if (
        not spec.in_memory
        and Path(str(spec.source)).resolve() == Path(str(trained_spec(run).source)).resolve()
    ):
        raise UserError(
            f"{spec.source} trained this run, so it would promise too much. Leave out --on, or give other data."
        )
    graded = apply_run(run, spec, watcher=watcher, plugins=plugins).graded()
    if not len(graded):
        raise UserError(f"{spec.source} has no grades of this run's classes. Name their column with --label.")
    before = read_calibration(run.path)
    test = before.test if before else graded.rows(np.arange(0))
    return calibrated_on(graded.rows(kept_rows(np.arange(len(graded)))), test)


def calibrate_run(
    run: Run,
    on: DataSpec | None = None,
    data: Any = None,
    plugins: Plugins = (),
    watcher: Watcher = SILENT,
    most: int = MOST_KEPT,
) -> Calibration:
    if run.progress.status == "running":
        raise UserError(f"{run.path} has not finished training. It is calibrated when it does.")
    if on:
        calibration: Calibration | None = _on_other_samples(run, on, plugins, watcher)
    elif not run.info.kind and (recorded := read_calibration(run.path)):
        # It has seen more than the tracked samples, which are all that is left of such a run.
        return recorded
    elif not run.info.kind:
        best = run.arrays(run.progress.best or 0, ("p", "predicted"))
        calibration = calibrate_parts(
            Graded(best["p"], best["predicted"], run.tracked.labels), run.tracked.parts
        )
    else:
        _, parts, graded = graded_samples(run, data, watcher, plugins, "Calibrating")
        calibration = calibrate_parts(graded, parts, most)
    if calibration is None:
        raise UserError(
            f'{run.path} has no validation samples. Record it again, with some parts set to "val".'
        )
    write_bytes(run.path / schema.CALIBRATION, calibration_bytes(calibration))
    return calibration


def calibrate(
    run: str | Path | Run, on: Any = None, *, data: Any = None, plugin: Plugins = (), **options: Any
) -> Calibration:
    """`cpl calibrate` from Python. `on` is graded data that the run has never seen, and `options` say how to read it.

    Without it, the run's validation set serves. `data` is the training data, if it has moved or was in memory.
    """
    from cpl_core.grading.prediction import new_spec

    run = run if isinstance(run, Run) else open_run(run)
    return calibrate_run(run, None if on is None else new_spec(run, on, options), data, plugin)
