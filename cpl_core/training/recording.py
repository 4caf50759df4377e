"""A stack of runs from start to end: train to the next halt, look at each run, and commit them together."""

import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from cpl_core.data.splits import TRAIN
from cpl_core.projections.writer import ProjectingWriter
from cpl_core.runs.reader import Run
from cpl_core.training.devices import isolated
from cpl_core.training.inputs.feeds import Feed
from cpl_core.training.learner import Learner
from cpl_core.training.loop import Stack
from cpl_core.training.plans import PlannedRun, SeedPlan
from cpl_core.training.recorded_run import RecordedRun
from cpl_core.training.schedule import recording_steps

# A commit stores the whole training state. Waiting this many times its cost keeps it a small share of the run.
_COMMIT_PATIENCE = 20
# Files are mostly a wait for the disk, which several runs can share.
_DISK_THREADS = 4


def train_run(
    path: Path, plan: SeedPlan, method: str, feed: Feed, on_progress: Callable[[float], None]
) -> Run:
    """Train, resume or skip the run at `path`. `on_progress` hears the share that is done."""
    train_stack([PlannedRun(path, plan, method)], [feed], on_progress)
    return Run(path)


def train_stack(
    planned: Sequence[PlannedRun], feeds: Sequence[Feed], on_progress: Callable[[float], None]
) -> None:
    """The same for runs that agree in `grouping.stack_key`, each with its feed."""
    with isolated(feeds[0].device, feeds[0].is_heavy), ExitStack() as held:
        # Before any folder is touched, so that a model that cannot be built leaves nothing behind.
        learners = [learner_of(one, feed) for one, feed in zip(planned, feeds, strict=True)]
        runs = [
            RecordedRun(one, learner, held.enter_context(ProjectingWriter(one.path)))
            for one, learner in zip(planned, learners, strict=True)
        ]
        _for_each(runs, RecordedRun.begin)
        # A break within a commit leaves runs at different steps, and only those at the same one can share a stack.
        live, done = [run for run in runs if run.is_live], 0
        for step in sorted({run.step for run in live}):
            level = [run for run in live if run.step == step]
            _train(level, lambda share: on_progress((done + share * len(level)) / len(live)))  # noqa: B023
            done += len(level)


def learner_of(run: PlannedRun, feed: Feed) -> Learner:
    plan, rows = run.plan, (run.plan.parts == TRAIN).nonzero()[0]
    classes, labels, weights = plan.dataset.classes, plan.labels, plan.dataset.samples.weights
    return Learner(run.method, len(classes), feed, labels, rows, plan.settings, plan.seed, weights)


def _for_each(runs: Iterable[RecordedRun], work: Callable[[RecordedRun], None]) -> None:
    with ThreadPoolExecutor(_DISK_THREADS) as pool:
        list(pool.map(work, runs))


def _train(runs: list[RecordedRun], on_progress: Callable[[float], None]) -> None:
    stack = Stack([run.learner for run in runs])
    stack.step = runs[0].step
    for run in runs:
        stack.restore_optimizer(run.learner, run.optimizer_state)
        run.optimizer_state = {}
    stops = set(recording_steps(stack.settings.epochs, stack.steps_per_epoch, stack.settings.snapshots))
    halts = stops.union(range(0, stack.total_steps, stack.steps_per_epoch))
    next_commit, resumed_at = 0.0, stack.step or -1
    for halt in sorted(halt for halt in halts if halt > resumed_at):
        losses = stack.advance(halt, lambda: on_progress(stack.step / stack.total_steps))
        for run, terms in zip(runs, losses, strict=True):
            if run.is_live:
                run.observe(halt, {name: float(term) for name, term in terms.items()}, record=halt in stops)
            if not run.is_live:
                run.conclude()
                run.finish()
        if halt == stack.total_steps or not (live := [run for run in runs if run.is_live]):
            break
        # The first epoch is shown at once, however slow the disk.
        if (started := time.monotonic()) >= next_commit or halt == stack.steps_per_epoch:
            _for_each(live, lambda run: run.commit(stack.step, stack.optimizer_state(run.learner)))
            next_commit = started + (time.monotonic() - started) * _COMMIT_PATIENCE
    for run in runs:
        run.conclude()
    _for_each(runs, RecordedRun.finish)
