"""A comparison as its command and its workers know it: the entries, and what each one trains on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

from cpl_core.data.dataset import Dataset
from cpl_core.experiments.comparison.entries import Entry
from cpl_core.experiments.comparison.request import BINS, ComparisonRequest
from cpl_core.experiments.comparison.spaces import Trial
from cpl_core.experiments.workers.readings import dataset_of
from cpl_core.methods.spec import MethodSpec, resolve_method
from cpl_core.runs.comparison import PLAIN, runs_folder
from cpl_core.runs.migrations import compared_ignoring_copies
from cpl_core.runs.schema import WEIGHTS, ComparisonInfo
from cpl_core.settings import DataSpec, Settings
from cpl_core.training.defaults import setting_fields
from cpl_core.training.plans import SeedPlan


@dataclass(frozen=True)
class ComparisonPlan:
    request: ComparisonRequest
    # The request's, by the names of the data sets.
    specs: dict[str, DataSpec]
    command_id: str
    # What the folder held when the command began.
    held: ComparisonInfo | None = None

    @property
    def out(self) -> Path:
        return Path(self.request.out)

    # Users' code is resolved once, in the command, and travels to the workers with this.
    @cached_property
    def networks(self) -> dict[str, MethodSpec]:
        return {str(method): resolve_method(method) for method in self.request.networks()}

    @property
    def defaults(self) -> dict[str, Any]:
        """Those that the folder's results were made with, which hold for a setting that is left open."""
        return self.held.defaults if self.held else {}

    @property
    def ignoring_copies(self) -> set[str]:
        """The data sets whose folds an earlier release dealt. They keep those folds."""
        return compared_ignoring_copies([*self.held.data, *self.held.fingerprints] if self.held else ())

    @cached_property
    def settings(self) -> dict[str, dict[str, Any]]:
        """By condition."""
        found = {}
        for condition in self.request.conditions():
            asked = self.request.settings_in(condition)
            kept = {name: value for name, value in self.defaults.items() if asked.get(name) is None}
            found[condition] = setting_fields(asked | kept)
        return found

    def spec(self, entry: Entry) -> DataSpec:
        bins = self.request.conditions()[entry.condition].get(BINS)
        return self.specs[entry.data].model_copy(update={BINS: bins} if bins else {})

    def dataset(self, entry: Entry) -> Dataset:
        return dataset_of(self.spec(entry), self.command_id)

    def plan(self, entry: Entry, trial: Trial | None = None, inner_fold: int = 0) -> SeedPlan:
        return SeedPlan(
            self.dataset(entry),
            self.spec(entry).model_copy(update={"fold": entry.fold}),
            Settings.with_own(self.settings[entry.condition] | (trial or {})),
            self.request.seed + entry.repeat,
            inner_fold=inner_fold,
            ignores_copies=entry.data in self.ignoring_copies,
        )

    def first_fold(self, data: str, condition: str = PLAIN) -> SeedPlan:
        """It tells what all folds share, such as the resolved settings and the units."""
        return self.plan(Entry(data, condition))

    def entries(self, methods: Iterable[str]) -> Iterator[Entry]:
        """Every fold of these methods. Rivals and estimators have some only where the inputs are vectors."""
        folds = list(product(range(self.request.repeats), range(self.request.folds)))
        for data, condition, method in product(self.specs, self.settings, methods):
            if method not in self.request.on_vectors() or self.first_fold(data, condition).on_vectors:
                yield from (Entry(data, condition, method, *fold) for fold in folds)

    def run_path(self, entry: Entry) -> Path | None:
        """Where its chosen run is recorded, if it is: only a network's on the very first fold."""
        if entry.repeat or entry.fold or entry.method not in self.networks or not self.request.record:
            return None
        folder = runs_folder(self.out, entry.data, entry.condition, self.request.conditions())
        return folder / f"{entry.method}-seed{self.request.seed}"

    def lacks_run(self, entry: Entry) -> bool:
        path = self.run_path(entry)
        return path is not None and not (path / WEIGHTS).exists()
