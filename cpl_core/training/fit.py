"""A fit, which is all that any command or estimator asks of training; and a fit that is recorded in a folder."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from cpl_core.errors import UserError
from cpl_core.methods.spec import AskedMethod, resolve_method
from cpl_core.runs.identity import Identity
from cpl_core.runs.migrations import earlier_choices
from cpl_core.runs.reader import Run, is_run
from cpl_core.runs.schema import RunInfo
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
        super().__init__(_as_begun(plan, Run(path).info) if is_run(path) else plan, method)
        self.path = path

    def is_pending(self) -> bool:
        """Whether it is still to be trained. Another run in its folder, or a damaged finished one, is an error."""
        run = earlier_run(self.path, self.info) if is_run(self.path) else None
        if run is not None and run.progress.status == "finished":
            run.check()
            run.check_weights()
        return run is None or run.progress.status == "running"


def _as_begun(plan: SeedPlan, stored: RunInfo) -> SeedPlan:
    asked = plan.asked
    kept = {"tracked": asked.tracked or stored.settings.get("tracked")} | earlier_choices(stored, asked)
    if plan.settings.stages and not asked.stages and asked.readout in (None, stored.settings.get("readout")):
        kept["stages"] = stored.settings.get("stages")
    then = replace(plan, asked=asked.model_copy(update=kept), recipe=stored.images)
    return plan if (then.settings, stored.images) == (plan.settings, plan.shared_info.images) else then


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
