"""Any runs, trained in as few stacks as fit the device's memory."""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import torch

from cpl_core.errors import UserError
from cpl_core.training.devices import free_memory
from cpl_core.training.footprint import require_memory_for
from cpl_core.training.inputs import make_feed
from cpl_core.training.inputs.feeds import Feed
from cpl_core.training.plans import PlannedRun
from cpl_core.training.recording import train_stack
from cpl_core.training.stack.grouping import group_runs
from cpl_core.watching import SILENT, Watcher

# A study has a worker on every core, so one CPU stack must stay modest however much is free.
_MOST_CPU_BYTES = 2**29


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
    runs: Sequence[PlannedRun], device: torch.device, most: int | None, watcher: Watcher = SILENT
) -> Iterator[tuple[list[PlannedRun], list[Feed]]]:
    """Each stack of at most `most` runs, with a feed for each run. Only one stack's feeds are held at a time."""
    for run in {id(run.plan): run for run in runs}.values():
        require_memory_for(run, free_memory(device) if device.type == "cuda" else None)
    feeds: dict[Hashable, Feed] = {}
    for stack in group_runs(runs, most, stack_memory(device)):
        splits = {run.split: run for run in stack}
        feeds = {split: feed for split, feed in feeds.items() if split in splits}
        for split, run in splits.items():
            if split not in feeds:
                feeds[split] = make_feed(run.plan.dataset.samples.inputs, run.info, device, watcher)
        yield stack, [feeds[run.split] for run in stack]


def train_runs(
    runs: Sequence[PlannedRun],
    device: torch.device,
    most: int | None = None,
    watcher: Watcher = SILENT,
    on_progress: Callable[[list[PlannedRun], float], None] = lambda stack, share: None,
) -> Iterator[list[PlannedRun]]:
    """Yields each stack of at most `most` runs as it ends. `on_progress` hears a stack and its share that is done."""
    for stack, feeds in fed_stacks(runs, device, most, watcher):
        with memory_explained():
            train_stack(stack, feeds, partial(on_progress, stack))
        yield stack
