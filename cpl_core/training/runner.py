"""Any fits as learners, in as few stacks as fit the device's memory."""

import re
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager

import torch

from cpl_core.common.errors import UserError
from cpl_core.devices import free_memory, isolated
from cpl_core.training.fit import AnyFit, Fit
from cpl_core.training.footprint import require_memory_for
from cpl_core.training.inputs import make_feed
from cpl_core.training.inputs.feeds import Feed
from cpl_core.training.learner import Learner, learner_of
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


@contextmanager
def learning(fits: Sequence[Fit], feeds: Sequence[Feed]) -> Iterator[list[Learner]]:
    """One stack's untrained models. What is done with them leaves the caller's random state and threads alone."""
    with memory_explained(), isolated(feeds[0].device, feeds[0].is_heavy):
        yield [learner_of(fit, feed) for fit, feed in zip(fits, feeds, strict=True)]
