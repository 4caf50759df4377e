"""The end of a comparison: each data set's winner is kept, unless its folder holds that already."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from cpl_core.analysis.scores.sweeps import changes_problem
from cpl_core.common.errors import explain
from cpl_core.experiments.comparison.entries import Entry
from cpl_core.experiments.comparison.folder import stored_result
from cpl_core.experiments.comparison.levels import level_of, with_held_levels
from cpl_core.experiments.comparison.plan import ComparisonPlan
from cpl_core.experiments.comparison.request import in_condition
from cpl_core.experiments.comparison.winner.choosing import Choice, choose
from cpl_core.experiments.workers.sharing import share_out
from cpl_core.experiments.workers.work import OnProgress, Outcome, Work, adding_up
from cpl_core.methods.catalog import CONSTANT, METHODS, RIVALS, method_title
from cpl_core.runs.comparison import Comparison
from cpl_core.runs.reader import Run, UnreadableRun, is_kept_vote, outdated_mark
from cpl_core.runs.schema import WINNER_MARK, VoteInfo
from cpl_core.runs.seal import read_seal
from cpl_core.watching import Watcher


class _Keeping(NamedTuple):
    data: str
    choice: Choice
    folder: Path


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
    levels = {name: level_of(conditions[name]).items() for name in alike}
    kept_levels = [name for name in alike for trial in kept_trials.values() if levels[name] <= trial.items()]
    can_be_kept = scores["method"].isin([*can_be_fitted, *kept_trials])
    can_be_kept &= scores["condition"].isin([*plan.settings, *kept_levels])
    if not can_be_kept.any():
        return None
    means = scores.groupby(["condition", "method"])["val_mae"].transform("mean")
    if means.min() < means[can_be_kept].min():
        condition, first = scores.loc[means.idxmin(), ["condition", "method"]]
        reason = "This command does not name its code"
        if first in plan.request.estimators():
            reason = "An estimator of your own could be kept only as a pickle"
        watcher.note(
            f"On {in_condition(data, condition)}, {method_title(first)} has the lowest validation MAE. {reason}, "
            "so the best of the others is kept."
        )
    first_fold, results = plan.first_fold(data), lambda *rest: stored_result(plan.out, Entry(data, *rest))
    choice = choose(scores[can_be_kept], first_fold.dataset, stored.info.folds, results, first_fold.units)
    if not kept or kept.trials != choice.named_trials(conditions):
        return choice
    is_described = (seal := read_seal(folder)) and seal.holds(folder, WINNER_MARK)
    is_current = is_described and kept.mae == choice.measures["mae"]
    is_named = can_be_fitted.issuperset(choice.trials) and choice.condition in plan.settings
    return choice if is_named and not is_current else None


def _keep(
    plan: ComparisonPlan, task: list[_Keeping], device: str, report: OnProgress
) -> list[Outcome[_Keeping, list[str]]]:
    """Its result is the notes. It never raises, since the scores stand without a winner."""
    from cpl_core.experiments.comparison.winner.fitting import keep_winner

    ((data, choice, folder),) = task
    try:
        advance = adding_up(
            lambda share: report(min(1, share)), len(choice.trials) * plan.request.inner_folds
        )
        notes = keep_winner(plan, data, choice, folder, device, advance)
        outdated_mark(folder).unlink()
    except Exception as error:
        return [(task[0], explain(error))]
    return [(task[0], notes)]


def keep_winners(plan: ComparisonPlan, address: str | None, watcher: Watcher) -> list[str]:
    """Returns what failed."""
    stored, pending, reasons = Comparison(plan.out), list[_Keeping](), dict[str, str]()
    plan = with_held_levels(plan, stored.info)
    for data in plan.specs:
        folder = stored.best_folder(data)
        if not is_kept_vote(folder) and (folder.is_file() or any(folder.glob("*"))):
            reasons[data] = f"{folder} holds something else. Move it, and compare again."
        elif choice := _choice(plan, stored, data, watcher):
            outdated_mark(folder).touch()
            pending.append(_Keeping(data, choice, folder))
        else:
            outdated_mark(folder).unlink(missing_ok=True)
    for (data, _, _), result in _fitted(plan, pending, address, watcher):
        if isinstance(result, str):
            reasons[data] = result
        else:
            for note in result:
                watcher.note(note)
    failures = [f"The winner on {data} could not be kept. {reason}" for data, reason in reasons.items()]
    for failure in failures:
        watcher.note(failure)
    return failures


def _fitted(
    plan: ComparisonPlan, pending: list[_Keeping], address: str | None, watcher: Watcher
) -> Iterator[Outcome[_Keeping, list[str]]]:
    """Without a cluster in this process, since a few fits are not worth starting a worker."""
    device, tasks = plan.request.device, [[own] for own in pending]
    if address and tasks:
        work = Work("Fitting the winner", len(tasks), device, plan.out, lambda _: tasks, partial(_keep, plan))
        yield from share_out(work, None, address, watcher)
        return
    for task in tasks:
        report = partial(watcher.progress, f"Fitting the winner on {task[0].data}", total=1)
        yield from _keep(plan, task, device, report)
