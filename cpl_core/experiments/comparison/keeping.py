"""The end of a comparison: each data set's winner is kept, unless its folder holds that already."""

from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from cpl_core.errors import explain
from cpl_core.experiments.comparison.choosing import Choice, choose
from cpl_core.experiments.comparison.entries import Entry, stored_result
from cpl_core.experiments.comparison.tasks import ComparisonPlan
from cpl_core.experiments.workers.cluster import work_on_cluster
from cpl_core.experiments.workers.work import Work
from cpl_core.methods.catalog import CONSTANT, METHODS, RIVALS, method_title
from cpl_core.runs.comparison import PLAIN, Comparison
from cpl_core.runs.reader import UnreadableRun, is_winner
from cpl_core.watching import SILENT, Watcher

# A data set's name, its choice and the folder for it.
Keeping = tuple[str, Choice, Path]


def _choice(plan: ComparisonPlan, stored: Comparison, data: str, watcher: Watcher) -> Choice | None:
    """None where the folder already holds what would be kept, or where nothing can be."""
    scores, kept = stored.scores_in(PLAIN, data), None
    with suppress(UnreadableRun):
        if best := stored.best(data):
            best.check_weights()
            kept = best.info.vote
    can_be_kept = scores["method"].isin([*METHODS, *RIVALS, *plan.networks, *(kept.trials if kept else ())])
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
    return None if kept and (kept.trials, kept.mae) == (choice.trials, choice.measures["mae"]) else choice


def _keep(plan: ComparisonPlan, watcher: Watcher, task: list[Keeping], device: str) -> list[str]:
    """Never raises, since the scores stand without it. Returns what failed, or "" for each."""
    from cpl_core.experiments.comparison.winner import keep_winner

    (data, choice, folder), done = task[0], 0.0

    def advance(models: float) -> None:
        nonlocal done
        total = len(choice.trials) * plan.request.inner_folds
        watcher.progress(f"Fitting the winner on {data}", min(total, done := done + models), total)

    try:
        keep_winner(plan, data, choice, folder, device, advance)
    except Exception as error:
        return [f"The winner on {data} could not be kept. {explain(error)}"]
    return [""]


def keep_winners(plan: ComparisonPlan, address: str | None, watcher: Watcher) -> None:
    stored, pending = Comparison(plan.out), list[Keeping]()
    for data in plan.specs:
        if (folder := stored.best_folder(data)).exists() and not is_winner(folder):
            watcher.note(
                f"{folder} holds something else, so the winner is not kept. Move it, and compare again."
            )
        elif choice := _choice(plan, stored, data, watcher):
            pending.append((data, choice, folder))
    device = plan.request.device
    if address and pending:
        work = Work[Keeping, str](
            len(pending),
            device,
            lambda _: [[own] for own in pending],
            partial(_keep, plan, SILENT),
            lambda _, reason: reason,
        )
        with closing(work_on_cluster(work, address, lambda: None)) as coming:
            failures = list(coming)
    else:
        failures = [failure for own in pending for failure in _keep(plan, watcher, [own], device)]
    for failure in filter(None, failures):
        watcher.note(failure)
