"""Fits that are recorded, each in its folder."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from traceback import walk_tb

import torch

from cpl_core.common.errors import UserError
from cpl_core.methods.base import Method
from cpl_core.own_code.loading import failure_in
from cpl_core.projections.writer import ProjectingWriter
from cpl_core.runs.reader import Run
from cpl_core.training.fit import PlannedRun
from cpl_core.training.inputs.feeds import Feed
from cpl_core.training.loop import train
from cpl_core.training.observers import Progress
from cpl_core.training.observers.checkpoints import Checkpoints, RunFolder, in_threads
from cpl_core.training.runner import fed_stacks, learning
from cpl_core.watching import SILENT, Watcher


class MethodsFailed(UserError):
    """Their runs stay unfinished. Every other run has ended."""

    # All that the command asked for, once it has passed through there.
    runs: Sequence[Run] = ()


def train_stack(
    runs: Sequence[PlannedRun], feeds: Sequence[Feed], report: Callable[[float], None], watcher: Watcher
) -> None:
    """Trains, resumes or skips each run of one stack. `report` hears the share that is done."""
    # The models come first, so that one that cannot be built leaves no folder behind.
    with learning(runs, feeds) as learners, ExitStack() as held:
        folders = [
            RunFolder(run, learner, held.enter_context(ProjectingWriter(run.path)))
            for run, learner in zip(runs, learners, strict=True)
        ]
        in_threads(folder.beginning() for folder in folders)
        # A break within a commit leaves runs at different steps, and only those at the same one can go on together.
        standing, done = {folder: folder.learner.steps_done for folder in folders if folder.is_open}, 0
        for step in sorted(set(standing.values())):
            level = [folder for folder in standing if standing[folder] == step]
            progress = Progress(lambda share: report((done + share * len(level)) / len(standing)))  # noqa: B023
            each = [observer for folder in level for observer in folder.observers]
            train([folder.learner for folder in level], [*each, Checkpoints(level), progress], watcher.note)
            done += len(level)


def train_runs(
    runs: Sequence[PlannedRun],
    device: torch.device,
    most: int | None = None,
    watcher: Watcher = SILENT,
    on_progress: Callable[[list[PlannedRun], float], None] = lambda stack, share: None,
) -> Iterator[list[PlannedRun]]:
    """Yields each stack of at most `most` runs as it ends. `on_progress` hears a stack and its share that is done.

    A user's code that raises stops only its own runs. `MethodsFailed` names it once the others have finished.
    """
    failures: dict[str, str] = {}
    for stack, feeds in fed_stacks(runs, device, most, watcher):
        feed_of, waiting = dict(zip(stack, feeds, strict=True)), [stack]
        while waiting:
            # Each goes on from what it has committed.
            if not (rest := [run for run in waiting.pop() if run.method.name not in failures]):
                continue
            try:
                train_stack(rest, [feed_of[run] for run in rest], partial(on_progress, rest), watcher)
                yield rest
            except Exception as error:
                suspects = _suspects(error, rest)
                if not suspects:
                    raise
                if len(suspects) == 1:
                    failures[suspects[0]] = failure_in(suspects[0], error)
                    waiting.append(rest)
                else:
                    waiting += [[run for run in rest if run.method.name == name] for name in suspects]
                    waiting.append([run for run in rest if run.method.name not in suspects])
    if failures:
        raise MethodsFailed("\n".join(failures.values()))


def _suspects(error: Exception, runs: Sequence[PlannedRun]) -> list[str]:
    """The users' methods that may have raised it. In a backward pass that is any, since no frame there is theirs."""
    own = list(dict.fromkeys(run.method.name for run in runs if run.method.own))
    frames = [frame for frame, _ in walk_tb(error.__traceback__)]
    for frame in frames:
        if isinstance(method := frame.f_locals.get("self"), Method):
            name = getattr(vars(method).get("blueprint"), "name", "")
            return [name] if name in own else []
    return own if any(frame.f_code is torch.autograd.grad.__code__ for frame in frames) else []
