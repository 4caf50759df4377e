"""The end of a comparison: each data set's winner is kept, unless its folder holds that already."""

from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from cpl_core.errors import explain
from cpl_core.experiments.comparison.choosing import Choice, choose
from cpl_core.experiments.comparison.entries import Entry, stored_result
from cpl_core.experiments.comparison.tasks import ComparisonPlan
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
    scores, kept = stored.scores_in(PLAIN, data), _whole_vote(folder := stored.best_folder(data))
    can_be_fitted = {*METHODS, *RIVALS, *plan.networks}
    can_be_kept = scores["method"].isin([*can_be_fitted, *(kept.trials if kept else ())])
    if not can_be_kept.any():
        return None
    if (
        first := scores.groupby("method")["val_mae"].mean().drop(CONSTANT, errors="ignore").idxmin()
    ) not in set(scores["method"][can_be_kept]):
        reason = (
            "An estimator of your own could be kept only as a pickle"
            if first in plan.estimators
            else "This command does not name its code"
        )
        watcher.note(
            f"On {data}, {method_title(str(first))} has the lowest validation MAE. {reason}, so the best of "
            "the others is kept."
        )
    dataset = plan.plan(Entry(data, PLAIN, "", 0, 0)).dataset
    choice = choose(
        scores[can_be_kept],
        dataset,
        stored.info.folds,
        lambda *rest: stored_result(plan.out, Entry(data, PLAIN, *rest)),
    )
    if not kept or kept.trials != choice.trials:
        return choice
    is_described = (seal := read_seal(folder)) and seal.holds(folder, WINNER_MARK)
    is_current = is_described and kept.mae == choice.measures["mae"]
    return None if is_current or not can_be_fitted.issuperset(choice.trials) else choice


def _keep(plan: ComparisonPlan, watcher: Watcher, task: list[Keeping], device: str) -> list[_Outcome]:
    """Never raises, since the scores stand without it."""
    from cpl_core.experiments.comparison.winner import keep_winner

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
