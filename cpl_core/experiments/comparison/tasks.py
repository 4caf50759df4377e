"""A worker's task: one method on some folds of one data set, in one condition. torch loads only here."""

import math
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from cpl_core.analysis.confidence.calibration import kept_rows
from cpl_core.analysis.metrics import median_class, median_grade, score
from cpl_core.analysis.snapshots import Answers
from cpl_core.common.errors import explain
from cpl_core.data.hardships import hidden_label
from cpl_core.data.ratings import Ratings, joined_truth
from cpl_core.data.splits import TEST, TRAIN, VAL
from cpl_core.experiments.comparison.claim import ignoring_copies
from cpl_core.experiments.comparison.entries import (
    Entry,
    OutOfFold,
    Result,
    Tried,
    store_result,
    stored_result,
    work_folder,
)
from cpl_core.experiments.comparison.request import BINS, ComparisonRequest
from cpl_core.experiments.comparison.rivals.estimators import Estimator
from cpl_core.experiments.comparison.spaces import Trial, trials_for
from cpl_core.experiments.comparison.tuning import Candidate, count_fits, tune
from cpl_core.experiments.study.task import dataset_of
from cpl_core.methods.spec import MethodSpec, resolve_method
from cpl_core.runs.comparison import PLAIN, runs_folder
from cpl_core.runs.schema import WEIGHTS
from cpl_core.settings import DataSpec, Settings
from cpl_core.training.defaults import setting_fields
from cpl_core.training.fit import Fit, PlannedRun
from cpl_core.training.plans import SeedPlan
from cpl_core.watching import NOTES

# An entry with its result, or with why it has none.
Outcome = tuple[Entry, Result | str]
_REPORT_SECONDS = 1.0
# Of the probabilities that a result keeps, for its validation and for its test samples.
_MOST_KEPT_VALUES = 12_000


@dataclass(frozen=True)
class ComparisonPlan:
    """What a worker needs to know. `specs` are the request's, by the names of the data sets."""

    request: ComparisonRequest
    specs: dict[str, DataSpec]
    study_id: str
    # Those of the folder, which hold for a setting that is left open.
    defaults: dict[str, Any] = field(default_factory=dict)

    @property
    def out(self) -> Path:
        return Path(self.request.out)

    # Users' code is resolved once, in the command, and travels to the workers with this.
    @cached_property
    def networks(self) -> dict[str, MethodSpec]:
        return {str(method): resolve_method(method) for method in self.request.networks()}

    @property
    def estimators(self) -> dict[str, Estimator]:
        return self.request.estimators()

    @cached_property
    def settings(self) -> dict[str, dict[str, Any]]:
        """By condition."""
        asked = {name: self.request.settings_in(name) for name in self.request.conditions()}
        return {
            name: setting_fields(
                own | {key: value for key, value in self.defaults.items() if own.get(key) is None}
            )
            for name, own in asked.items()
        }

    def spec(self, entry: Entry) -> DataSpec:
        bins = self.request.conditions()[entry.condition].get(BINS)
        return self.specs[entry.data].model_copy(update={BINS: bins} if bins else {})

    def plan(self, entry: Entry, inner_fold: int = 0, **trial: object) -> SeedPlan:
        request = self.request
        spec = self.spec(entry).model_copy(update={"fold": entry.fold})
        asked = Settings.with_own(self.settings[entry.condition] | trial)
        return SeedPlan(
            dataset_of(spec, self.study_id),
            spec,
            asked,
            request.seed + entry.repeat,
            inner_fold=inner_fold,
            ignores_copies=entry.data in self._ignoring_copies,
        )

    @cached_property
    def _ignoring_copies(self) -> set[str]:
        """Like users' code, it is read in the command and travels to the workers."""
        return ignoring_copies(self.out)

    def units(self, data: str, condition: str = PLAIN) -> np.ndarray | None:
        """(n,): what the folds of this data set keep whole, as in `SeedPlan.units`."""
        return self.plan(Entry(data, condition, "", 0, 0)).units

    def run_path(self, entry: Entry) -> Path | None:
        """Where its chosen run is recorded, if it is: only a network's on the very first fold."""
        if entry.repeat or entry.fold or entry.method not in self.networks or not self.request.record:
            return None
        folder = runs_folder(self.out, entry.data, entry.condition, self.request.conditions())
        return folder / f"{entry.method}-seed{self.request.seed}"

    def lacks_run(self, entry: Entry) -> bool:
        path = self.run_path(entry)
        return path is not None and not (path / WEIGHTS).exists()

    def entries_under_way(self) -> float:
        """How many entries' worth the workers have done of the tasks that they are at."""
        done = 0.0
        for file in work_folder(self.out).glob(f"{self.study_id}-*"):
            with suppress(OSError, ValueError):
                done += float(file.read_text())
        return done


@contextmanager
def _reporting(comparison: ComparisonPlan, fits_an_entry: int) -> Iterator[Callable[[float], None]]:
    """Gives a function that hears of more fits done, and passes that on in a file. Losing a word does no harm."""
    file, done, due = work_folder(comparison.out) / f"{comparison.study_id}-{uuid.uuid4().hex}", 0.0, 0.0

    def advance(fits: float) -> None:
        nonlocal done, due
        done += fits / fits_an_entry
        if time.monotonic() > due:
            due = time.monotonic() + _REPORT_SECONDS
            with suppress(OSError):
                file.write_text(str(done))

    try:
        yield advance
    finally:
        with suppress(OSError):
            file.unlink()


def take_task(comparison: ComparisonPlan, entries: list[Entry], device: str) -> list[Outcome]:
    """Never raises, so that one method's failure does not stop the others.

    Each result is stored here, before any run is recorded, so it outlasts that failing or this worker dying.
    """
    outcomes: dict[Entry, Result | str] = {
        entry: stored for entry in entries if (stored := stored_result(comparison.out, entry))
    }
    try:
        unscored = [entry for entry in entries if entry not in outcomes]
        for entry, result in _scored(comparison, unscored, device) if unscored else ():
            if isinstance(result, Result):
                store_result(comparison.out, entry, result)
            outcomes[entry] = result
    except Exception as error:
        outcomes = dict.fromkeys(entries, explain(error)) | outcomes
    for entry, result in outcomes.items():
        if isinstance(result, Result):
            try:
                _record(comparison, entry, result, device)
            except Exception as error:
                outcomes[entry] = explain(error)
    return [(entry, outcomes[entry]) for entry in entries]


def _record(comparison: ComparisonPlan, entry: Entry, result: Result, device: str) -> None:
    from cpl_core.devices import choose_device
    from cpl_core.training.recording import train_runs

    if path := comparison.run_path(entry):
        plan = comparison.plan(entry, **result.tried[0].settings)
        if (run := PlannedRun(path, plan, comparison.networks[entry.method])).is_pending():
            list(train_runs([run], choose_device(device)))


def _scored(comparison: ComparisonPlan, entries: list[Entry], device_name: str) -> list[Outcome]:
    from cpl_core.devices import choose_device
    from cpl_core.training.trials import try_runs

    request, method, device = comparison.request, entries[0].method, choose_device(device_name)
    given, network = comparison.settings[entries[0].condition], comparison.networks.get(method)
    # By an entry's place. What a rival cannot learn from may lie in one fold alone.
    failures: dict[int, str] = {}

    @cache
    def plan(place: int, inner: int, pieces: int | None) -> SeedPlan:
        """Of a trial's settings, only `pieces` changes the inputs."""
        return comparison.plan(entries[place], inner, **({"pieces": pieces} if pieces else {}))

    def trial_plan(place: int, trial: Trial, inner: int) -> SeedPlan:
        return plan(place, inner, trial.get("pieces") or None).with_settings(Settings.with_own(given | trial))

    def fit(fits: list[tuple[int, Trial, int]]) -> Sequence[Answers | None]:
        if network:
            return try_runs(
                [Fit(trial_plan(*asked), network) for asked in fits], device, request.stack, advance, NOTES
            )
        plans = [(trial, plan(place, inner, None)) for place, trial, inner in fits]
        found = list(_try_rivals(estimator or method, plans, device_name, advance))
        for (place, *_), own in zip(fits, found, strict=True):
            if isinstance(own, str):
                failures.setdefault(place, own)
        return [None if isinstance(own, str) else own for own in found]

    # A user's estimator is taken as it is. A search inside it does its own tuning.
    estimator = comparison.estimators.get(method)
    trials = (
        [{}] if estimator else trials_for(network or method, plan(0, 0, None).settings, given, request.trials)
    )
    inner_folds = range(min(request.inner_folds, round(1 / given["val_share"])))
    plans = [[plan(place, inner, None) for inner in inner_folds] for place in range(len(entries))]
    with _reporting(comparison, count_fits(len(trials), len(inner_folds))) as advance:
        searches = tune(trials, [[inner.truth[inner.parts == VAL] for inner in own] for own in plans], fit)
    return [
        (entry, failures.get(place) or _result(searches[place], plans[place]))
        for place, entry in enumerate(entries)
    ]


def _try_rivals(
    method: str | Estimator, fits: list[tuple[Trial, SeedPlan]], device: str, advance: Callable[[float], None]
) -> Iterator[Answers | str]:
    """Each fit's answers, or why it has none."""
    from cpl_core.experiments.comparison.rivals.fitting import try_rival, vectors_of

    vectors, last = np.empty(0), None
    for trial, plan in fits:
        if plan is not last:
            vectors, last = vectors_of(plan, device), plan
        try:
            yield try_rival(method, trial, plan, vectors)
        except Exception as error:
            yield explain(error)
        advance(1)


def constant_result(plan: SeedPlan) -> Result:
    """Of always guessing the median class of the labels that the other methods learn from."""
    guess = median_grade(plan.truth[np.isin(plan.parts, (TRAIN, VAL))])
    val, test = (np.full(np.count_nonzero(plan.parts == part), guess) for part in (VAL, TEST))
    certain, candidate = np.eye(len(plan.dataset.classes), dtype=np.float32), Candidate({})
    candidate.take(Answers(certain[val], val, certain[test], test), plan.truth[plan.parts == VAL])
    result = _result([candidate], [plan])
    assert isinstance(result, Result)
    return result


def _out_of_fold(winner: Candidate, plans: Sequence[SeedPlan], test_p: np.ndarray) -> OutOfFold:
    truth = joined_truth([plan.truth[plan.parts == VAL] for plan in plans])
    val, test = (
        kept_rows(np.arange(len(rows)), _MOST_KEPT_VALUES // test_p.shape[1]) for rows in (truth, test_p)
    )
    return OutOfFold(
        np.concatenate([own.val_p for own in winner.answers])[val].astype(np.float32),
        np.concatenate([own.val_predicted for own in winner.answers])[val].astype(np.uint8),
        truth[val],
        test_p[test].astype(np.float32),
        test.astype(np.int32),
    )


def _result(search: list[Candidate], plans: Sequence[SeedPlan]) -> Result | str:
    """Only now, with the choice made, are the test labels read. `plans` are the inner folds'."""
    plan = plans[0]
    if math.isinf(search[0].val_mae):
        return "Its training diverged with the settings that were tried. Lower --lr."
    rows = np.flatnonzero(plan.parts == TEST)
    labels, (p, predicted) = plan.labels[rows], search[0].vote(plan.settings.decision == "median")
    hidden = labels == hidden_label(plan.dataset.classes, plan.settings.hide_class)
    measures = score(plan.truth[rows], predicted, p) | {
        "median_mae": float(Ratings.of(plan.truth[rows]).errors(median_class(p)).mean()),
        "hidden_found": float((predicted == labels)[hidden].mean()) if hidden.any() else None,
    }
    tried = [
        Tried(
            settings=candidate.trial,
            val_mae=None if math.isinf(candidate.val_mae) else candidate.val_mae,
            inner_folds=len(candidate.answers),
        )
        for candidate in search
    ]
    return Result(
        tried=tried,
        measures=measures,
        rows=rows.tolist(),
        predicted=predicted.tolist(),
        answers=_out_of_fold(search[0], plans, p).stored(),
    )
