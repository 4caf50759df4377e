"""A worker's task: one method on some folds of one data set, in one condition. torch loads only here."""

import math
from collections.abc import Iterator
from functools import cache, partial
from itertools import groupby, starmap

from cpl_core.analysis.snapshots import Answers
from cpl_core.common.errors import explain
from cpl_core.data.splits import VAL
from cpl_core.experiments.comparison.entries import Entry, Result
from cpl_core.experiments.comparison.folder import store_result, stored_result, work_folder
from cpl_core.experiments.comparison.plan import ComparisonPlan
from cpl_core.experiments.comparison.scoring import fold_result
from cpl_core.experiments.comparison.spaces import Trial, trials_for
from cpl_core.experiments.comparison.tuning import count_fits, tune
from cpl_core.experiments.workers.work import (
    OnProgress,
    Outcome,
    Work,
    adding_up,
    even_parts,
    workers_per_card,
)
from cpl_core.settings import Settings
from cpl_core.training.fit import Fit, PlannedRun
from cpl_core.training.plans import SeedPlan
from cpl_core.training.stack.grouping import MOST_RUNS
from cpl_core.watching import NOTES

# A task is lost whole if it is interrupted, so its trials hold no more than about this many samples together.
_MOST_SAMPLES = 1_000_000


def _tasks(comparison: ComparisonPlan, pending: list[Entry], workers: int) -> list[list[Entry]]:
    """A task's folds share their stacks, so tasks are as large as still keeps the workers busy."""
    tasks = []
    for _, group in groupby(pending, lambda entry: (entry.data, entry.condition, entry.method)):
        plan = comparison.plan((kin := list(group))[0])
        trials = min(MOST_RUNS, _MOST_SAMPLES / len(plan.dataset.labels))
        most = min(trials / comparison.request.trials, len(pending) / workers) if plan.on_vectors else 1
        tasks += even_parts(kin, min(len(kin), math.ceil(len(kin) / most)))
    return tasks


def comparison_work(comparison: ComparisonPlan, pending: list[Entry], done: int) -> Work[Entry, Result]:
    plans = starmap(comparison.first_fold, {(entry.data, entry.condition) for entry in pending})
    return Work(
        "Comparing",
        len(pending),
        comparison.request.device,
        work_folder(comparison.out),
        partial(_tasks, comparison, pending),
        partial(run_task, comparison),
        done,
        needs_device=lambda entry: entry.method in comparison.networks,
        cache_key=lambda entry: entry.data,
        per_card=workers_per_card(len(pending) * comparison.request.trials, plans),
    )


def run_task(
    comparison: ComparisonPlan, entries: list[Entry], device: str, report: OnProgress
) -> list[Outcome[Entry, Result]]:
    """Never raises, so that one method's failure does not stop the others.

    Each result is stored here, before any run is recorded, so it outlasts that failing or this worker dying.
    """
    outcomes: dict[Entry, Result | str] = {
        entry: stored for entry in entries if (stored := stored_result(comparison.out, entry))
    }
    try:
        unscored = [entry for entry in entries if entry not in outcomes]
        for entry, result in _scored(comparison, unscored, device, report) if unscored else ():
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
        plan = comparison.plan(entry, result.tried[0].settings)
        if (run := PlannedRun(path, plan, comparison.networks[entry.method])).is_pending():
            list(train_runs([run], choose_device(device)))


def _scored(
    comparison: ComparisonPlan, entries: list[Entry], device: str, report: OnProgress
) -> Iterator[Outcome[Entry, Result]]:
    from cpl_core.devices import choose_device
    from cpl_core.training.trials import try_runs

    request, method = comparison.request, entries[0].method
    given, network = comparison.settings[entries[0].condition], comparison.networks.get(method)
    # By an entry's place. What a rival cannot learn from may lie in one fold alone.
    failures: dict[int, str] = {}

    @cache
    def plan(place: int, inner: int, pieces: int | None) -> SeedPlan:
        """Of a trial's settings, only `pieces` changes the inputs."""
        return comparison.plan(entries[place], {"pieces": pieces} if pieces else {}, inner)

    def try_networks(fits: list[tuple[int, Trial, int]]) -> list[Answers | None]:
        runs = []
        for place, trial, inner in fits:
            own = plan(place, inner, trial.get("pieces") or None)
            runs.append(Fit(own.with_settings(Settings.with_own(given | trial)), network or method))
        return try_runs(runs, choose_device(device), request.stack, advance, NOTES)

    def try_rivals(fits: list[tuple[int, Trial, int]]) -> Iterator[Answers | None]:
        from cpl_core.experiments.comparison.rivals.fitting import scaled_vectors, try_rival

        for (place, inner), alike in groupby(fits, lambda fit: (fit[0], fit[2])):
            vectors, _ = scaled_vectors(plans[place][inner], device)
            for _, trial, _ in alike:
                try:
                    yield try_rival(estimator or method, trial, plans[place][inner], vectors)
                except Exception as error:
                    failures.setdefault(place, explain(error))
                    yield None
                advance(1)

    inner_folds = range(min(request.inner_folds, round(1 / given["val_share"])))
    plans = [[plan(place, inner, None) for inner in inner_folds] for place in range(len(entries))]
    # A user's estimator is taken as it is. A search inside it does its own tuning.
    estimator = request.estimators().get(method)
    trials = [{}] if estimator else trials_for(network or method, plans[0][0].settings, given, request.trials)
    advance = adding_up(report, count_fits(len(trials), len(inner_folds)))
    truths = [[inner.truth[inner.parts == VAL] for inner in own] for own in plans]
    for place, search in enumerate(tune(trials, truths, try_networks if network else try_rivals)):
        if math.isinf(search[0].val_mae):
            failures.setdefault(place, "Its training diverged with the settings that were tried. Lower --lr.")
        yield entries[place], failures.get(place) or fold_result(search, plans[place])
