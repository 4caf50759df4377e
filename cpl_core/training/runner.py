"""Any fits, trained in as few stacks as fit the device's memory."""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from traceback import walk_tb

import torch

from cpl_core.devices import free_memory
from cpl_core.errors import UserError
from cpl_core.methods.base import Method
from cpl_core.own_code import failure_in
from cpl_core.runs.reader import Run
from cpl_core.training.fit import AnyFit, PlannedRun
from cpl_core.training.footprint import require_memory_for
from cpl_core.training.inputs import make_feed
from cpl_core.training.inputs.feeds import Feed
from cpl_core.training.recording import train_stack
from cpl_core.training.stack.grouping import group_runs
from cpl_core.watching import SILENT, Watcher

# A study has a worker on every core, so one CPU stack must stay modest however much is free.
_MOST_CPU_BYTES = 2**29


class MethodsFailed(UserError):
    """Their runs stay unfinished. Every other run has ended."""

    # All that the command asked for, once it has passed through there.
    runs: Sequence[Run] = ()


def stack_memory(device: torch.device) -> float:
    return min(_MOST_CPU_BYTES, free_memory(device) / 4) if device.type == "cpu" else free_memory(device) / 2


@contextmanager
def memory_explained() -> Iterator[None]:
    """What a network needs can only be estimated, and torch reports its lack as a RuntimeError."""
    try:
        yield
    except RuntimeError as error:
        if not re.search("out of memory|can't allocate memory|not enough memory", str(error)):
            raise
        raise UserError("Training ran out of memory. Lower --batch-size, --image-size or --stack.") from error


def fed_stacks(
    runs: Sequence[AnyFit], device: torch.device, most: int | None, watcher: Watcher = SILENT
) -> Iterator[tuple[list[AnyFit], list[Feed]]]:
    """Each stack of at most `most` runs, with a feed for each run. Only one stack's feeds are held at a time."""
    for run in {id(run.plan): run for run in runs}.values():
        require_memory_for(run, free_memory(device) if device.type == "cuda" else None)
    feeds: dict[Hashable, Feed] = {}
    for stack in group_runs(runs, most, stack_memory(device)):
        splits = {run.split: run for run in stack}
        feeds = {split: feed for split, feed in feeds.items() if split in splits}
        for split, run in splits.items():
            if split not in feeds:
                with memory_explained():
                    feeds[split] = make_feed(run.plan.dataset.samples.all_inputs, run.info, device, watcher)
        yield stack, [feeds[run.split] for run in stack]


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
                with memory_explained():
                    train_stack(rest, [feed_of[run] for run in rest], partial(on_progress, rest))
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
