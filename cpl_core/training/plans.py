"""What the methods of one seed share before they train: the settings, the split and how inputs are prepared."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from cpl_core.analysis.metrics import median_grade, score_guess
from cpl_core.analysis.raters.agreement import panel_of
from cpl_core.backbones import backbone_of
from cpl_core.backbones.base import BACKBONE_SETTINGS, Backbone, Cut
from cpl_core.common.errors import UserError, listed
from cpl_core.common.limits import MAX_CLASSES
from cpl_core.common.version import __version__
from cpl_core.data.builtin import BUILTIN
from cpl_core.data.copies.finding import Copies
from cpl_core.data.copies.sets import each_in_a_group
from cpl_core.data.dataset import Dataset
from cpl_core.data.folds import fold_parts
from cpl_core.data.hardships import hardship_notes, hidden_label, ratings_as_seen, with_hardships
from cpl_core.data.ratings import Ratings, Truth, labels_of
from cpl_core.data.splits import PARTS, TEST, TRAIN, UNUSED, VAL, split_samples, untrained_note
from cpl_core.data.tables.encoding import fit_columns
from cpl_core.data.tables.giveaways import FLATTER
from cpl_core.data.tracking import choose_tracked
from cpl_core.methods.spec import AskedMethod, resolve_method
from cpl_core.runs.previews import add_other_columns, describe_samples
from cpl_core.runs.schema import DataInfo, ImageRecipe, OwnCode, RunInfo, Tracked
from cpl_core.settings import DataSpec, Settings
from cpl_core.training.defaults import gives_vectors, resolve_settings
from cpl_core.training.inputs import INPUT_PIPELINES, input_pipeline
from cpl_core.training.inputs.base import InputPipeline
from cpl_core.watching import Watcher

# Resolving turns the first into epochs. Of the second, a run stores what its method declares, each by its name.
_SPENT = {"least_steps", "set"}
# A hub is asked once for each reading of the data, and so once a command.
_hub_digests: WeakKeyDictionary[Dataset, dict[Hashable, str | None]] = WeakKeyDictionary()


@cache
def _versions() -> dict[str, str]:
    return {"cpl-explorer": __version__} | {name: version(name) for name in ("torch", "timm", "numpy")}


def _counts(parts: np.ndarray) -> dict[str, int]:
    counts = {name: int((parts == part).sum()) for part, name in enumerate(PARTS)}
    return counts | ({"unused": int((parts == UNUSED).sum())} if UNUSED in parts else {})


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
    # (n,), where the caller has made the split.
    given_parts: np.ndarray | None = None
    # The tracked rows of a run which has begun.
    begun_rows: np.ndarray | None = None
    # In a folder that an earlier release began, whose splits took no heed of copies.
    ignores_copies: bool = False

    @cached_property
    def settings(self) -> Settings:
        resolved = resolve_settings(self.asked, self.dataset.samples.inputs)
        if shares := self.dataset.samples.shares:
            return resolved.model_copy(update={"val_share": shares[0], "test_share": shares[1]})
        return resolved

    @property
    def kind(self) -> InputPipeline:
        return input_pipeline(self.dataset.samples.inputs)

    @cached_property
    def backbone(self) -> Backbone:
        return backbone_of(self.settings, self.kind.name)

    @cached_property
    def cut(self) -> Cut:
        return self.backbone.cut(self.settings)

    @property
    def on_vectors(self) -> bool:
        return gives_vectors(self.kind, self.cut)

    @property
    def stacks(self) -> bool:
        """Whether many of its fits can train as one batched model."""
        return self.on_vectors and bool(self.cut.learning.layers)

    @cached_property
    def _unused_settings(self) -> set[str]:
        every = {*BACKBONE_SETTINGS, *(name for kind in INPUT_PIPELINES.values() for name in kind.reads)}
        every |= set() if self.dataset.ratings else {"ratings"}
        return every - {*self.backbone.reads(self.settings), *self.kind.reads}

    def _pretrained_digests(self) -> dict[str, object]:
        settings, known = self.settings, _hub_digests.setdefault(self.dataset, {})
        local = self.backbone.local_digest(settings)
        if settings.weights and not local:
            raise UserError(f"There is no file {settings.weights!r}. Check --weights.")
        if (key := (self.backbone.name, settings.freeze, settings.pretrained, local)) not in known:
            known[key] = self.backbone.hub_digest(settings)
        return {"weights_digest": local, "hub_digest": known[key]}

    @property
    def copies(self) -> Copies:
        return Copies(units=self.dataset.samples.groups) if self.ignores_copies else self.dataset.copies

    @property
    def units(self) -> np.ndarray | None:
        """(n,): what its split keeps whole, which is the groups merged with the copies. None where it has neither."""
        units = self.copies.units
        return each_in_a_group(units) if units is not None and units.min() < 0 else units

    @cached_property
    def _own_parts(self) -> np.ndarray | None:
        """The data's own split, without the held-out samples that are copies."""
        parts = self.dataset.samples.parts
        return None if parts is None else self.copies.without_leaks(parts)

    @cached_property
    def _seen(self) -> tuple[np.ndarray, np.ndarray]:
        labels, units, settings, spec = self.dataset.labels, self.copies.units, self.settings, self.spec
        if self.given_parts is not None:
            return labels, self.given_parts
        if spec.folds:
            fold = spec.fold or 0
            parts = fold_parts(
                labels, units, self.seed, fold, spec.folds, settings.val_share, self.inner_fold
            )
        else:
            shares = settings.val_share, settings.test_share
            parts = split_samples(labels, self.seed, shares, units, self._own_parts)
        # Only copies that could not be merged with the groups still lie across. Every sample keeps its test.
        parts = self.copies.without_leaks(parts, (TEST, VAL, TRAIN))
        if TRAIN not in parts or VAL not in parts:
            raise UserError(
                "Without the copies of held-out samples, too little is left to train and validate on. "
                "Leave out --group."
            )
        return with_hardships(self.dataset.classes, labels, parts, settings, self.seed)

    @property
    def labels(self) -> np.ndarray:
        """(n,), as the runs see them: --label-noise moves some."""
        return self._seen[0]

    @cached_property
    def truth(self) -> Truth:
        """What they are scored against: those labels, or the ratings that they are the medians of."""
        if not (ratings := self.dataset.ratings):
            return self.labels
        return ratings_as_seen(ratings, self.dataset.classes, self.labels, self.parts, self.settings)

    @property
    def taught(self) -> Truth:
        """What they learn from."""
        return labels_of(self.truth) if self.settings.ratings == "median" else self.truth

    @property
    def parts(self) -> np.ndarray:
        return self._seen[1]

    @cached_property
    def tracked_rows(self) -> np.ndarray:
        if self.begun_rows is not None:
            return self.begun_rows
        return choose_tracked(self.labels, self.parts, self.settings.tracked or 0, self.seed)

    @cached_property
    def tracked(self) -> Tracked:
        samples, labels, rows = self.dataset.samples, self.labels, self.tracked_rows
        tracked = describe_samples(
            rows, labels, self.parts, samples.ids, samples.shown_with(self.shared_info.levels)
        )
        add_other_columns(tracked, samples)
        if ratings := self.dataset.ratings:
            tracked.ratings, tracked.panel = (
                Ratings.of(self.truth)[rows],
                panel_of(ratings, len(self.dataset.classes)),
            )
        return tracked

    @cached_property
    def is_tracked(self) -> np.ndarray:
        """(n,)"""
        return np.isin(np.arange(len(self.parts)), self.tracked_rows)

    @property
    def data_notes(self) -> list[str]:
        """The data's own, with what this split does about its copies."""
        if not self.ignores_copies or self.dataset.copies.sets is None:
            return self.dataset.notes
        leaks = np.count_nonzero(self.dataset.copies.without_leaks(self.parts) != self.parts)
        return self.dataset.samples.notes + [
            f"This folder keeps the splits that it began with. Copies lie across them, and {FLATTER}. "
            "With a new --out they stay together."
        ] * bool(leaks)

    @property
    def notes(self) -> list[str]:
        """What holds for this split, beyond the data's own notes."""
        shown = self.labels != hidden_label(self.dataset.classes, self.settings.hide_class)
        notes = hardship_notes(self.settings)
        notes += untrained_note(self.dataset.classes, self.labels[shown], self.parts[shown])
        notes += self.kind.recipe_notes(self.shared_info)
        return [note for note in notes if note not in self.dataset.samples.notes]

    @cached_property
    def shared_info(self) -> RunInfo:
        """All of `info` that is the same for every method."""
        samples = self.dataset.samples
        spec = self.spec.model_dump(mode="json", exclude_defaults=True)
        training = self.parts == TRAIN
        recipe = self._pretrained_digests() | self.kind.recipe(self.settings, samples, training)
        if samples.beside is not None:
            recipe["beside"] = fit_columns(samples.beside[training], samples.notations)
        recipe |= {"images": self.recipe} if self.recipe else {}
        if code := self.backbone.code:
            recipe["own_backbone"] = OwnCode.of(code)
        median, n_classes = median_grade(self.truth[training]), len(self.dataset.classes)
        return RunInfo(
            method="",
            similarity="euclidean",
            has_proxies=False,
            seed=self.seed,
            classes=self.dataset.classes,
            samples=_counts(self.parts),
            data=DataInfo(
                name=samples.name,
                fingerprint=self.dataset.fingerprint,
                spec=spec,
                credit=samples.credit,
                notes=self.data_notes,
                copies=self.copies.digest,
                copy_count=self.copies.count,
                unscored=int(np.count_nonzero((samples.parts == TEST) & (self.parts == UNUSED))),
                given_parts=[name for part, name in enumerate(PARTS) if np.any(self._own_parts == part)],
                has_groups=samples.groups is not None,
                base=None
                if not self.spec.in_memory and self.spec.source in BUILTIN and not self.spec.root
                else str(Path.cwd()),
                in_memory=self.spec.in_memory,
            ),
            settings=self.settings.model_dump(mode="json", exclude=_SPENT),
            median_class=median,
            median_guess=score_guess(median, self.truth[self.parts == TEST], n_classes),
            median_guess_val=score_guess(median, self.truth[self.parts == VAL], n_classes),
            **recipe,
            versions=_versions(),
        )

    def with_settings(self, asked: Settings) -> "SeedPlan":
        """For settings that leave the split and the inputs as they are, so that neither is worked out again."""
        other = replace(self, asked=asked)
        stored = other.settings.model_dump(mode="json", exclude=_SPENT)
        other._seen, other.shared_info = (
            self._seen,
            self.shared_info.model_copy(update={"settings": stored}),
        )
        return other

    def with_split(self, labels: np.ndarray, parts: np.ndarray, recipe: RunInfo | None = None) -> "SeedPlan":
        """With these very labels and parts, and if `recipe` is given, with inputs prepared as it says."""
        other = replace(self)
        other._seen = labels, parts
        if recipe:
            other.shared_info = recipe.model_copy(update={"samples": _counts(parts)})
        return other

    def info(self, method: AskedMethod) -> RunInfo:
        """What a run of this method stores of itself."""
        spec = resolve_method(method)
        shared = self.shared_info
        own: dict[str, object] = {
            "method": spec.name,
            "similarity": spec.similarity or "euclidean",
            "has_proxies": spec.similarity is not None,
            "settings": shared.settings | spec.values(dict(self.settings.set)),
            "unused": sorted(spec.unused_settings | self._unused_settings),
        }
        if spec.own:
            owner = spec.load()
            own["own_method"] = OwnCode.of(spec.own)
            own["nearest_proxy_wins"] = getattr(
                owner, "nearest_proxy_wins", lambda: not hasattr(owner, "decide")
            )()
        return shared.model_copy(update=own)


def report_data(plans: Sequence[SeedPlan], watcher: Watcher) -> None:
    """What the user should know before anything trains, each thing once."""
    for classes in dict.fromkeys(listed(plan.dataset.classes, MAX_CLASSES) for plan in plans):
        watcher.remark(f"The classes, from lowest to highest: {classes}.")
    for ratings in {id(plan.dataset): plan.dataset.ratings for plan in plans}.values():
        if ratings:
            watcher.remark(ratings.summary)
    for note in dict.fromkeys(note for plan in plans for note in (*plan.data_notes, *plan.notes)):
        watcher.note(note)
