"""What `cpl calibrate` does: calibrate a stored run, on its own validation set or on other graded samples."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cpl_core.analysis.confidence.calibration import MOST_KEPT, calibrate_parts, calibrated_on, kept_rows
from cpl_core.common.errors import UserError, counted, listed
from cpl_core.data.copies.finding import copy_sets
from cpl_core.data.copies.sets import merged, only, unless_alone
from cpl_core.data.samples import Samples
from cpl_core.data.splits import TRAIN
from cpl_core.data.tables.cells import CellReader
from cpl_core.data.tables.files import TABLE_SUFFIXES, open_source
from cpl_core.data.tables.names import find_column
from cpl_core.grading.all_samples import graded_samples
from cpl_core.grading.data_again import plan_again
from cpl_core.grading.familiarity import familiar_of, stored_familiar
from cpl_core.grading.plugins import Plugins
from cpl_core.grading.prediction import apply_run
from cpl_core.grading.stored_run import as_run, new_spec, trained_spec
from cpl_core.runs import schema
from cpl_core.runs.calibration import (
    Calibration,
    LabelledPredictions,
    calibration_bytes,
    read_calibration,
    require_calibration,
)
from cpl_core.runs.files import write_bytes
from cpl_core.runs.migrations import calibrated_in_training, split_by_groups
from cpl_core.runs.reader import Run
from cpl_core.runs.seal import seal_own_calibration
from cpl_core.settings import DataSpec
from cpl_core.settings.keywords import require_known
from cpl_core.watching import SILENT, WARNING, Watcher


def _all_cells(run: Run, spec: DataSpec) -> pd.DataFrame | None:
    """None where the source is no table. Samples keep only the cells that may be shown, so it is read again."""
    if isinstance(spec.held, pd.DataFrame) or Path(str(spec.source)).suffix.lower() in TABLE_SUFFIXES:
        with suppress(UserError):
            return open_source(spec.source, spec, DataSpec(**run.info.data.spec)).cells
    return None


def _other_groups(run: Run, spec: DataSpec, samples: Samples, rows: np.ndarray) -> np.ndarray | None:
    """Of these rows of new samples: by --group, by the column that training used, or a built-in set's own."""
    name = spec.group or run.info.data.spec.get("group")
    cells = _all_cells(run, spec) if name else None
    if spec.group and cells is None:
        raise UserError(f"--group names a column, and {spec.source} is no table.")
    if name and cells is not None and (spec.group or name.casefold() in map(str.casefold, cells.columns)):
        groups = CellReader(cells.loc[samples.ids.index[rows]]).categories(find_column(cells, name))
        if groups.isna().any():
            raise UserError(f"Row {groups.isna().idxmax()} has no {name!r}. Each graded row needs its group.")
        return pd.factorize(groups)[0]
    return None if samples.groups is None else samples.groups[rows]


def _holds_copies(run: Run, spec: DataSpec, samples: Samples, plugins: Plugins) -> bool:
    # A run with no summary gets it from its data: where that was, or else these very samples, if they are it.
    for data in (None, spec.held if spec.in_memory else spec.source):
        with suppress(UserError):
            seen, digests = familiar_of(run, data, plugins).seen, samples.kind.row_digests(samples.inputs)
            return seen is not None and seen.are_copied(digests)
    return False


def _copies_of(
    run: Run, samples: Samples, labels: np.ndarray, plugins: Plugins
) -> tuple[np.ndarray, np.ndarray]:
    """Of new samples, (n,) each: their sets of copies, and whether a copy of theirs trained the run."""
    with suppress(UserError):
        plan = plan_again(run, None, plugins)
        both = copy_sets([plan.dataset.samples, samples], np.append(plan.dataset.labels, labels))
        known, sets = np.split(both, [len(plan.parts)])
        return sets, np.isin(sets, known[plan.parts == TRAIN])
    # Without its data there are only the digests. Those tell where no held-out sample equals another by chance.
    seen = summary.seen if (summary := stored_familiar(run)) else None
    digests = seen.digests if seen and not seen.usual[0] else np.zeros(0, np.uint64)
    return copy_sets([samples], labels), np.isin(samples.kind.row_digests(samples.inputs), digests)


def _on_other_samples(run: Run, spec: DataSpec, plugins: Plugins, watcher: Watcher) -> Calibration:
    """Without the few that are copies of what trained. Many such are refused."""
    trained_on = UserError(
        f"Samples of {spec.source} trained this run, so it would promise too much. Leave out --on, or give other data."
    )
    own = str(trained_spec(run).source)
    if own and not spec.in_memory and Path(str(spec.source)).resolve() == Path(own).resolve():
        raise trained_on
    predictions = apply_run(run, spec, watcher=watcher, plugins=plugins)
    samples, labels = predictions.samples, predictions.labels
    if _holds_copies(run, spec, samples, plugins):
        raise trained_on
    if labels is None or not len(graded := predictions.graded()):
        raise UserError(f"{spec.source} has no grades of this run's classes. Name their column with --label.")
    sets, has_trained = (own[labels >= 0] for own in _copies_of(run, samples, labels.clip(0), plugins))
    if has_trained.all():
        raise trained_on
    if len(ids := samples.ids[labels >= 0][has_trained]):
        watcher.note(
            f"Left out {counted(len(ids), 'sample')} with a copy that trained this run: {listed(ids)}."
        )
    if (groups := _other_groups(run, spec, samples, labels >= 0)) is not None:
        units: np.ndarray | None = merged(groups, sets)
    else:
        # Copies do not stand in for groups that are unknown.
        units = None if split_by_groups(run.info) else unless_alone(only(sets, ~has_trained))
    graded = replace(graded, groups=units).rows(np.flatnonzero(~has_trained))
    before = read_calibration(run.path)
    test = before.test if before else graded.rows(np.arange(0))
    return calibrated_on(graded.rows(kept_rows(np.arange(len(graded)))), test)


def _add_summary(run: Run, data: Any, plugins: Plugins, watcher: Watcher) -> None:
    """A run of an earlier release lacks it. One that tracked all its samples is calibrated even if its data is gone."""
    if not (run.path / schema.FAMILIAR).exists():
        with suppress(UserError):
            familiar_of(run, data, plugins, watcher)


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
    run.check_seal()
    present, own = run.path / schema.CALIBRATION, run.path / schema.OWN_CALIBRATION
    # Only training knows the epochs that each validation sample would have had, so that calibration is never lost.
    has_own = calibrated_in_training(run.info) and present.exists()
    if on:
        calibration: Calibration | None = _on_other_samples(run, on, plugins, watcher)
        if has_own and not own.exists():
            write_bytes(own, present.read_bytes())
    elif has_own:
        if own.exists():
            own.replace(present)
        _add_summary(run, data, plugins, watcher)
        return require_calibration(run)
    elif (run.info.vote or not run.info.kind) and (recorded := read_calibration(run.path)):
        # A vote has no validation set, and of a user's own loop only the tracked samples are left.
        return recorded
    elif not run.info.kind:
        run.require_predictions()
        best = run.arrays(run.progress.best or 0, ("p", "predicted"))
        graded = LabelledPredictions(best["p"], best["predicted"], run.tracked.labels)
        calibration = calibrate_parts(graded, run.tracked.parts)
    else:
        _, parts, graded = graded_samples(run, data, watcher, plugins, "Calibrating")
        if data is not None or split_by_groups(run.info) or run.info.data.copies:
            # A run that tracked all its samples needs its data for nothing else, so that may be gone.
            with suppress(UserError):
                graded = replace(graded, groups=plan_again(run, data, plugins).units)
        calibration = calibrate_parts(graded, parts, most)
        _add_summary(run, data, plugins, watcher)
    if calibration is None:
        raise UserError(
            f'{run.path} has no validation samples. Record it again, with some parts set to "val".'
        )
    write_bytes(present, calibration_bytes(calibration))
    seal_own_calibration(run.path)
    if calibration.fitted.groups is None and split_by_groups(run.info):
        watcher.note(
            f"{run.title} was trained on groups, but those of the samples that calibrate it are unknown, so its "
            "ranges guarantee nothing for new groups. "
            + ("Name their column with --group." if on else "Name the run's data with --data.")
        )
    return calibration


def calibrate(
    run: str | Path | Run,
    on: Any = None,
    *,
    data: Any = None,
    plugin: Plugins = (),
    **options: Any,
) -> Calibration:
    """Calibrate a stored run, in place of any calibration that it has, as `cpl calibrate` does.

    Args:
        run: A finished run, or its folder.
        on: Graded data that it has never seen. By default its validation set.
        data: Its training data, if that has moved or was in memory.
        plugin: Its own classes and functions, or the files that hold them.
        options: Fields of `DataSpec`, which say how to read `on`.

    Returns:
        The calibration. Its `sharpness` is the power that P is raised to.

    Example:
        calibrate("runs/wine/hard-linear-seed0", "other wines.csv", label="quality")
    """
    require_known(calibrate, options, DataSpec)
    run = as_run(run)
    return calibrate_run(run, None if on is None else new_spec(run, on, options), data, plugin, WARNING)
