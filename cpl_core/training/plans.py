"""All that is fixed about a run before it trains, and whether its folder may take it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path

import numpy as np

from cpl_core import __version__
from cpl_core.analysis.metrics import score_median_guess
from cpl_core.data.builtin import BUILTIN
from cpl_core.data.dataset import Dataset
from cpl_core.data.folds import fold_parts
from cpl_core.data.hardships import hardship_notes, hidden_label, with_hardships
from cpl_core.data.splits import (
    PARTS,
    TEST,
    TRAIN,
    UNUSED,
    VAL,
    choose_tracked,
    split_samples,
    untrained_note,
)
from cpl_core.errors import UserError, listed
from cpl_core.given import Given
from cpl_core.limits import MAX_CLASSES
from cpl_core.methods.catalog import method_entry, own_method
from cpl_core.methods.options import option_values
from cpl_core.own_code import code_digest, code_name
from cpl_core.runs.previews import describe_samples
from cpl_core.runs.reader import Run, is_run
from cpl_core.runs.schema import DataInfo, ImageRecipe, OwnCode, RunInfo, Tracked
from cpl_core.settings import DataSpec, Settings
from cpl_core.training.backbone_names import is_own, own_function
from cpl_core.training.defaults import resolve_settings
from cpl_core.watching import Watcher

# Resolving turns the first into epochs. Of the second, a run stores what its method declares, each by its name.
_SPENT = {"least_steps", "set"}


@cache
def _versions() -> dict[str, str]:
    return {"cpl-explorer": __version__} | {name: version(name) for name in ("torch", "timm", "numpy")}


@dataclass
class SeedPlan:
    """What the runs of one seed share: the split, the scaling and the tracked samples."""

    dataset: Dataset
    spec: DataSpec
    asked: Settings
    seed: int
    # That of a run which has begun, where it differs from what a new run would get.
    recipe: ImageRecipe | None = None
    # With --folds, which of the folds within the rest validates. A run that is recorded takes the first.
    inner_fold: int = 0

    @cached_property
    def settings(self) -> Settings:
        resolved = resolve_settings(self.asked, self.dataset.samples.inputs)
        if shares := self.dataset.samples.shares:
            return resolved.model_copy(update={"val_share": shares[0], "test_share": shares[1]})
        return resolved

    @property
    def on_vectors(self) -> bool:
        return self.dataset.samples.kind.gives_vectors(self.settings)

    @cached_property
    def _seen(self) -> tuple[np.ndarray, np.ndarray]:
        samples, labels, settings, spec = self.dataset.samples, self.dataset.labels, self.settings, self.spec
        if spec.folds:
            parts = fold_parts(
                labels,
                samples.groups,
                self.seed,
                spec.fold or 0,
                spec.folds,
                settings.val_share,
                self.inner_fold,
            )
        else:
            shares = settings.val_share, settings.test_share
            parts = split_samples(labels, self.seed, shares, samples.groups, samples.parts)
        return with_hardships(self.dataset.classes, labels, parts, settings, self.seed)

    @property
    def labels(self) -> np.ndarray:
        """(n,), as the runs see them: --label-noise moves some."""
        return self._seen[0]

    @property
    def parts(self) -> np.ndarray:
        return self._seen[1]

    @cached_property
    def tracked(self) -> Tracked:
        samples, labels = self.dataset.samples, self.labels
        rows = choose_tracked(labels, self.parts, self.settings.tracked or 0, self.seed)
        return describe_samples(
            rows, labels, self.parts, samples.ids, samples.shown_with(self._shared_info.levels)
        )

    @property
    def notes(self) -> list[str]:
        """What holds for this split, beyond the data's own notes."""
        shown = self.labels != hidden_label(self.dataset.classes, self.settings.hide_class)
        notes = hardship_notes(self.settings)
        notes += untrained_note(self.dataset.classes, self.labels[shown], self.parts[shown])
        notes += self.dataset.samples.kind.recipe_notes(self._shared_info)
        return [note for note in notes if note not in self.dataset.samples.notes]

    def median_guess(self, part: int) -> dict[str, float | None]:
        """The metrics, on one part, of always guessing the training set's median class."""
        training, labels = self.labels[self.parts == TRAIN], self.labels[self.parts == part]
        return score_median_guess(training, labels, len(self.dataset.classes)) if len(labels) else {}

    @cached_property
    def _shared_info(self) -> RunInfo:
        samples, labels = self.dataset.samples, self.labels
        spec = self.spec.model_dump(mode="json", exclude_defaults=True)
        training = self.parts == TRAIN
        counts = {name: int((self.parts == part).sum()) for part, name in enumerate(PARTS)}
        if UNUSED in self.parts:
            counts["unused"] = int((self.parts == UNUSED).sum())
        recipe = samples.kind.recipe(self.settings, samples, training)
        recipe |= {"images": self.recipe} if self.recipe else {}
        if is_own(backbone := self.settings.backbone):
            function = own_function(backbone)
            origin = code_name(function) if callable(given := getattr(backbone, "value", "")) else given
            recipe["own_backbone"] = OwnCode(origin=origin, digest=code_digest(function))
        return RunInfo(
            method="",
            similarity="euclidean",
            has_proxies=False,
            seed=self.seed,
            classes=self.dataset.classes,
            samples=counts,
            data=DataInfo(
                name=samples.name,
                fingerprint=self.dataset.fingerprint,
                spec=spec,
                credit=samples.credit,
                notes=samples.notes,
                base=None if self.spec.source in BUILTIN and not self.spec.root else str(Path.cwd()),
                in_memory=isinstance(self.spec.source, Given),
            ),
            settings=self.settings.model_dump(mode="json", exclude=_SPENT),
            median_guess=self.median_guess(TEST),
            median_guess_val=self.median_guess(VAL),
            **recipe,
            versions=_versions(),
        )

    def with_settings(self, asked: Settings) -> "SeedPlan":
        """For settings that leave the split and the inputs as they are, so that neither is worked out again."""
        other = replace(self, asked=asked)
        stored = other.settings.model_dump(mode="json", exclude=_SPENT)
        other._seen, other._shared_info = (
            self._seen,
            self._shared_info.model_copy(update={"settings": stored}),
        )
        return other

    def info(self, method: str) -> RunInfo:
        similarity = method_entry(method).similarity
        own: dict[str, object] = {
            "method": str(method),
            "similarity": similarity or "euclidean",
            "has_proxies": similarity is not None,
        }
        if users := own_method(method):
            owner = users.load()
            own |= {
                "settings": self._shared_info.settings | option_values(owner, dict(self.settings.set)),
                "own_method": OwnCode(origin=users.origin, digest=code_digest(owner)),
                "nearest_proxy_wins": getattr(
                    owner, "nearest_proxy_wins", lambda: not hasattr(owner, "decide")
                )(),
            }
        return self._shared_info.model_copy(update=own)


@dataclass
class PlannedRun:
    path: Path
    plan: SeedPlan
    method: str

    def __post_init__(self) -> None:
        """A run that has begun keeps the tracked samples, epochs and image recipe that were chosen for it then."""
        if not is_run(self.path):
            return
        stored, plan = Run(self.path).info, self.plan
        kept = {"tracked": plan.asked.tracked or stored.settings.get("tracked")}
        if plan.asked.least_steps is None and stored.versions.get("cpl-explorer", "").startswith("1.0."):
            kept["least_steps"] = 0
        then = replace(plan, asked=plan.asked.model_copy(update=kept), recipe=stored.images)
        if (then.settings, stored.images) != (plan.settings, plan.info(self.method).images):
            self.plan = then

    @cached_property
    def info(self) -> RunInfo:
        return self.plan.info(self.method)

    @cached_property
    def split(self) -> Hashable:
        """Equal for runs that can share a feed."""
        settings, info = self.plan.settings, self.info
        made_by = (
            settings.backbone,
            settings.freeze,
            settings.pretrained,
            settings.augment,
            settings.max_tokens,
        )
        return info.data.fingerprint, repr(info.columns), repr(info.images), info.weights_digest, made_by

    def is_pending(self) -> bool:
        """Whether it is still to be trained. Another run in its folder, or a damaged finished one, is an error."""
        run = earlier_run(self.path, self.info)
        if run is not None and run.progress.status == "finished":
            run.check()
            run.check_weights()
        return run is None or run.progress.status == "running"


def report_data(plans: Sequence[SeedPlan], watcher: Watcher) -> None:
    """What the user should know before anything trains, each thing once."""
    notes = [
        note
        for plan in plans
        for note in (
            f"The classes, from lowest to highest: {listed(plan.dataset.classes, MAX_CLASSES)}.",
            *plan.dataset.samples.notes,
            *plan.notes,
        )
    ]
    for note in dict.fromkeys(notes):
        watcher.note(note)


def earlier_run(path: Path, info: RunInfo) -> Run | None:
    """The run at `path`, if there is one. One with other data or settings is an error: it is never reused."""
    if not is_run(path):
        return None
    run = Run(path)
    dealt = ("folds", "fold") if "folds" in run.info.data.spec | info.data.spec else ()
    before, now = (
        {"method": one.method, "seed": one.seed, **Settings().model_dump(exclude=_SPENT), **one.settings}
        | {name: one.data.spec.get(name) for name in dealt}
        for one in (run.info, info)
    )
    changes = [
        f"{name} was {before.get(name)}, now {now[name]}" for name in now if before.get(name) != now[name]
    ]
    for was, is_now in zip(run.info.own_code, info.own_code, strict=True):
        if was and is_now and was.digest != is_now.digest:
            changes.append(f"the code of {is_now.origin} has changed")
    if run.info.weights_digest != info.weights_digest:
        changes.append("the backbone's weights have changed")
    if run.info.data.fingerprint != info.data.fingerprint:
        changes.insert(0, "the data has changed")
    if changes:
        raise UserError(
            f"{path} holds a different run: {'; '.join(changes)}. Choose another --out, or delete that run."
        )
    return run
