"""A fit, which is all that any command or estimator asks of training; and a fit that is recorded in a folder."""

from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np

from cpl_core.common.errors import UserError
from cpl_core.data.sources import read_as_then
from cpl_core.methods.spec import AskedMethod, resolve_method
from cpl_core.runs.identity import Identity
from cpl_core.runs.migrations import earlier_choices, ignored_copies
from cpl_core.runs.reader import Run, UnreadableRun, is_run, read_arrays
from cpl_core.runs.schema import SAMPLE_ARRAYS, RunInfo
from cpl_core.training.plans import SeedPlan


class Fit:
    """One method on one plan's data, split, backbone and settings."""

    def __init__(self, plan: SeedPlan, method: AskedMethod) -> None:
        self.plan, self.method = plan, resolve_method(method)

    @property
    def name(self) -> str:
        return f"{self.method}-seed{self.plan.seed}"

    @cached_property
    def info(self) -> RunInfo:
        """It loads the method's class, and so torch."""
        return self.plan.info(self.method)

    @property
    def identity(self) -> Identity:
        return Identity.of(self.info)

    @cached_property
    def split(self) -> Hashable:
        """Equal for fits that can share a feed."""
        settings, info = self.plan.settings, self.plan.shared_info
        made_by = (
            settings.backbone,
            settings.freeze,
            settings.stages,
            settings.pretrained,
            settings.augment,
            settings.max_tokens,
            settings.text_prefix,
        )
        return info.data.fingerprint, repr(info.codes), repr(info.images), info.weights_digest, made_by


AnyFit = TypeVar("AnyFit", bound=Fit)


class PlannedRun(Fit):
    """A fit with a folder. One that has begun keeps the defaults and the image recipe that it got then."""

    def __init__(self, path: Path, plan: SeedPlan, method: AskedMethod) -> None:
        super().__init__(
            _as_begun(plan, Run(path)) if is_run(path) else split_as_in(path.parent, plan), method
        )
        self.path = path

    def is_pending(self) -> bool:
        """Whether it is still to be trained. Another run in its folder, or a damaged finished one, is an error."""
        run = earlier_run(self.path, self.info) if is_run(self.path) else None
        if run is not None and run.progress.status == "finished":
            run.check()
            run.check_weights()
        return run is None or run.progress.status == "running"


def _runs_below(folder: Path) -> Iterator[Path]:
    for path in folder.glob("*/"):
        if is_run(path):
            yield path
        elif "=" in path.name:
            yield from _runs_below(path)


def split_as_in(folder: Path, plan: SeedPlan) -> SeedPlan:
    """A new run is split as the folder's runs on the same data were, so that it can be compared with them."""
    if plan.copies.sets is None:
        return plan
    # Folds and the points of a sweep lie in folders such as fold=0.
    while "=" in folder.name:
        folder = folder.parent
    for path in _runs_below(folder):
        with suppress(UnreadableRun):
            if (info := Run(path).info).data.fingerprint == plan.dataset.fingerprint and not info.vote:
                return replace(plan, ignores_copies=True) if ignored_copies(info) else plan
    return plan


def _as_begun(plan: SeedPlan, run: Run) -> SeedPlan:
    stored = run.info
    if (dataset := read_as_then(plan.dataset, plan.spec, stored.data.fingerprint)) is not plan.dataset:
        plan = replace(plan, dataset=dataset)
    if plan.dataset.copies.sets is not None and plan.ignores_copies != ignored_copies(stored):
        plan = replace(plan, ignores_copies=ignored_copies(stored))
    asked = plan.asked
    kept = {"tracked": asked.tracked or stored.settings.get("tracked")} | earlier_choices(stored, asked)
    if plan.settings.stages and not asked.stages and asked.readout in (None, stored.settings.get("readout")):
        kept["stages"] = stored.settings.get("stages")
    then = replace(plan, asked=asked.model_copy(update=kept), recipe=stored.images)
    if (then.settings, stored.images) == (plan.settings, plan.shared_info.images):
        then = plan
    # A damaged start begins again, and a run on other data is refused.
    with suppress(UnreadableRun):
        rows = read_arrays(run.path / SAMPLE_ARRAYS, ["rows"])["rows"].astype(np.int64)
        is_its_data = stored.data.fingerprint == plan.dataset.fingerprint
        if is_its_data and not np.array_equal(rows, then.tracked_rows):
            then = replace(then, begun_rows=rows)
    return then


def earlier_run(path: Path, info: RunInfo) -> Run | None:
    """The run at `path`, if there is one. One with another identity is an error: it is never reused."""
    if not is_run(path):
        return None
    run = Run(path)
    if changes := Identity.of(info).changes_since(run.identity):
        raise UserError(
            f"{path} holds a different run: {'; '.join(changes)}. Choose another --out, or delete that run."
        )
    return run
