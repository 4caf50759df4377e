"""A stack of runs from start to end: train to the next halt, look at each run, and commit them together."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack

from cpl_core.devices import isolated
from cpl_core.projections.writer import ProjectingWriter
from cpl_core.training.fit import PlannedRun
from cpl_core.training.inputs.feeds import Feed
from cpl_core.training.learner import learner_of
from cpl_core.training.loop import Stack
from cpl_core.training.recorded_run import RecordedRun
from cpl_core.training.schedule import recording_steps

# A commit stores the whole training state. Waiting this many times its cost keeps it a small share of the run.
_COMMIT_PATIENCE = 20
# Files are mostly a wait for the disk, which several runs can share.
_DISK_THREADS = 4


def train_stack(
    planned: Sequence[PlannedRun], feeds: Sequence[Feed], on_progress: Callable[[float], None]
) -> None:
    """The same for runs that agree in `grouping.stack_key`, each with its feed."""
    with isolated(feeds[0].device, feeds[0].is_heavy), ExitStack() as held:
        # Before any folder is touched, so that a model that cannot be built leaves nothing behind.
        learners = [learner_of(run, feed) for run, feed in zip(planned, feeds, strict=True)]
        runs = [
            RecordedRun(run, learner, held.enter_context(ProjectingWriter(run.path)))
            for run, learner in zip(planned, learners, strict=True)
        ]
        _in_threads(run.begin for run in runs)
        for run in runs:
            run.restore()
        # A break within a commit leaves runs at different steps, and only those at the same one can share a stack.
        live, done = [run for run in runs if run.is_live], 0
        for step in sorted({run.step for run in live}):
            level = [run for run in live if run.step == step]
            _train(level, lambda share: on_progress((done + share * len(level)) / len(live)))  # noqa: B023
            done += len(level)


def _in_threads(writes: Iterable[Callable[[], None]]) -> None:
    """Each is prepared on this thread, and must not touch the device: on Apple's MPS that can abort the process."""
    with ThreadPoolExecutor(_DISK_THREADS) as pool:
        waiting = deque[Future[None]]()
        for write in writes:
            waiting.append(pool.submit(write))
            # So that only a few runs' states are held at once.
            if len(waiting) > _DISK_THREADS:
                waiting.popleft().result()
        for future in waiting:
            future.result()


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
            _in_threads(run.committing(stack.step, stack.optimizer_state(run.learner)) for run in live)
            next_commit = started + (time.monotonic() - started) * _COMMIT_PATIENCE
    for run in runs:
        run.conclude()
    _in_threads(run.finish for run in runs)
