"""The end of a comparison: each data set's winner is kept, unless its folder holds that already."""

from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from cpl_core.analysis.scores.sweeps import changes_problem
from cpl_core.common.errors import explain
from cpl_core.experiments.comparison.entries import Entry, stored_result
from cpl_core.experiments.comparison.levels import level_of, named_trials, with_held_levels
from cpl_core.experiments.comparison.tasks import ComparisonPlan
from cpl_core.experiments.comparison.winner.choosing import Choice, choose
from cpl_core.experiments.workers.cluster import work_on_cluster
from cpl_core.experiments.workers.work import Work
from cpl_core.methods.catalog import CONSTANT, METHODS, RIVALS, method_title
from cpl_core.runs.comparison import PLAIN, Comparison
from cpl_core.runs.reader import Run, UnreadableRun, is_kept_vote, outdated_mark
from cpl_core.runs.schema import WINNER_MARK, VoteInfo
from cpl_core.runs.seal import read_seal
from cpl_core.watching import SILENT, Watcher

# A data set's name, its choice and the folder for it.
Keeping = tuple[str, Choice, Path]


class _Outcome(NamedTuple):
    notes: list[str]
    failure: str = ""


def _failed(data: str, reason: str) -> _Outcome:
    return _Outcome([], f"The winner on {data} could not be kept. {reason}")


def _whole_vote(folder: Path) -> VoteInfo | None:
    with suppress(UnreadableRun):
        (best := Run(folder)).check()
        best.check_weights()
        return best.info.vote
    return None


def _choice(plan: ComparisonPlan, stored: Comparison, data: str, watcher: Watcher) -> Choice | None:
    """None where the folder already holds what would be kept, or where nothing can be."""
    kept, conditions = _whole_vote(folder := stored.best_folder(data)), stored.info.conditions
    alike = [name for name, changed in conditions.items() if not changes_problem(changed)]
    scores = stored.scores[(stored.scores["data"] == data) & stored.scores["condition"].isin(alike)]
    scores = scores[(scores["method"] != CONSTANT) | (CONSTANT in plan.networks)]
    can_be_fitted = {*METHODS, *RIVALS, *plan.networks}
    kept_trials = kept.trials if kept else {}
    kept_conditions = [
        name
        for name in alike
        for trial in kept_trials.values()
        if level_of(conditions[name]).items() <= trial.items()
    ]
    can_be_kept = scores["method"].isin([*can_be_fitted, *kept_trials])
    can_be_kept &= scores["condition"].isin([*plan.settings, *kept_conditions])
    if not can_be_kept.any():
        return None
    means = scores.groupby(["condition", "method"])["val_mae"].transform("mean")
    if means.min() < means[can_be_kept].min():
        condition, first = scores.loc[means.idxmin(), ["condition", "method"]]
        reason = (
            "An estimator of your own could be kept only as a pickle"
            if first in plan.estimators
            else "This command does not name its code"
        )
        where = data if condition == PLAIN else f"{data} with {condition}"
        watcher.note(
            f"On {where}, {method_title(first)} has the lowest validation MAE. {reason}, so the best of "
            "the others is kept."
        )
    dataset = plan.plan(Entry(data, PLAIN, "", 0, 0)).dataset
    choice = choose(
        scores[can_be_kept],
        dataset,
        stored.info.folds,
        lambda *rest: stored_result(plan.out, Entry(data, *rest)),
        plan.units(data),
    )
    if not kept or kept.trials != named_trials(conditions[choice.condition], choice):
        return choice
    is_described = (seal := read_seal(folder)) and seal.holds(folder, WINNER_MARK)
    is_current = is_described and kept.mae == choice.measures["mae"]
    is_named = can_be_fitted.issuperset(choice.trials) and choice.condition in plan.settings
    return choice if is_named and not is_current else None


def _keep(plan: ComparisonPlan, watcher: Watcher, task: list[Keeping], device: str) -> list[_Outcome]:
    """Never raises, since the scores stand without it."""
    from cpl_core.experiments.comparison.winner.fitting import keep_winner

    (data, choice, folder), done = task[0], 0.0

    def advance(models: float) -> None:
        nonlocal done
        total = len(choice.trials) * plan.request.inner_folds
        watcher.progress(f"Fitting the winner on {data}", min(total, done := done + models), total)

    try:
        notes = keep_winner(plan, data, choice, folder, device, advance)
        outdated_mark(folder).unlink()
    except Exception as error:
        return [_failed(data, explain(error))]
    return [_Outcome(notes)]


def keep_winners(plan: ComparisonPlan, address: str | None, watcher: Watcher) -> list[str]:
    """Returns what failed."""
    stored, pending, outcomes = Comparison(plan.out), list[Keeping](), list[_Outcome]()
    plan = with_held_levels(plan, stored)
    for data in plan.specs:
        folder = stored.best_folder(data)
        if not is_kept_vote(folder) and (folder.is_file() or any(folder.glob("*"))):
            outcomes.append(_failed(data, f"{folder} holds something else. Move it, and compare again."))
        elif choice := _choice(plan, stored, data, watcher):
            outdated_mark(folder).touch()
            pending.append((data, choice, folder))
        else:
            outdated_mark(folder).unlink(missing_ok=True)
    device = plan.request.device
    if address and pending:
        work = Work[Keeping, _Outcome](
            len(pending),
            device,
            lambda _: [[own] for own in pending],
            partial(_keep, plan, SILENT),
            lambda own, reason: _failed(own[0], reason),
        )
        with closing(work_on_cluster(work, address, lambda: None)) as coming:
            outcomes += coming
    else:
        outcomes += [outcome for own in pending for outcome in _keep(plan, watcher, [own], device)]
    for notes, failure in outcomes:
        for note in filter(None, [*notes, failure]):
            watcher.note(note)
    return [failure for _, failure in outcomes if failure]
