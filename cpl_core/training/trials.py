"""Fits that leave no folder: they train in stacks, and only answer for their validation and test samples."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
import torch

from cpl_core.analysis.snapshots import Answers
from cpl_core.data.splits import TEST, VAL
from cpl_core.devices import isolated
from cpl_core.training.fit import Fit
from cpl_core.training.inputs.feeds import Feed
from cpl_core.training.learner import Learner, learner_of
from cpl_core.training.loop import Stack
from cpl_core.training.runner import fed_stacks, memory_explained
from cpl_core.training.selection import BestEpoch
from cpl_core.watching import SILENT, Watcher

# Small data has hundreds of epochs of one step, and validating after each would cost more than training.
_MOST_CHECKS = 20
Found = TypeVar("Found")


def try_runs(
    runs: Sequence[Fit],
    device: torch.device,
    most: int | None = None,
    on_progress: Callable[[float], None] = lambda runs: None,
    watcher: Watcher = SILENT,
) -> list[Answers | None]:
    """None for a fit that diverged before its first check. `on_progress` hears how many more fits' worth is done."""
    return _each(runs, device, most, on_progress, watcher, _answers)


def best_weights(
    runs: Sequence[Fit], device: torch.device, most: int | None, on_progress: Callable[[float], None]
) -> list[dict[str, np.ndarray]]:
    """Of fits that train in the same way. Empty for one that diverged."""
    return _each(runs, device, most, on_progress, SILENT, lambda fit, learner, best: best.weights)


def _each(
    runs: Sequence[Fit],
    device: torch.device,
    most: int | None,
    on_progress: Callable[[float], None],
    watcher: Watcher,
    conclude: Callable[[Fit, Learner, BestEpoch], Found],
) -> list[Found]:
    found: dict[Fit, Found] = {}
    for fits, feeds in fed_stacks(runs, device, most, watcher):
        with memory_explained(), isolated(device, feeds[0].is_heavy):
            found |= {trial[0]: conclude(*trial) for trial in _train(fits, feeds, on_progress)}
    return [found[fit] for fit in runs]


def _train(
    fits: list[Fit], feeds: list[Feed], on_progress: Callable[[float], None]
) -> list[tuple[Fit, Learner, BestEpoch]]:
    trials = [(fit, learner_of(fit, feed), BestEpoch()) for fit, feed in zip(fits, feeds, strict=True)]
    stack = Stack([learner for _, learner, _ in trials])
    epochs = stack.settings.epochs
    for epoch in np.unique(np.ceil(np.arange(1, _MOST_CHECKS + 1) * epochs / _MOST_CHECKS)):
        stack.advance(int(epoch) * stack.steps_per_epoch, lambda: on_progress(len(fits) / stack.total_steps))
        for fit, learner, best in trials:
            rows = np.flatnonzero(fit.plan.parts == VAL)
            val = learner.judged.outputs(learner.feed, rows)
            if np.isfinite(val.p).all():
                best.consider(
                    epoch, float(np.abs(val.predicted - fit.plan.labels[rows]).mean()), {}, learner.judged
                )
    return trials


def _answers(fit: Fit, learner: Learner, best: BestEpoch) -> Answers | None:
    if not best.weights:
        return None
    learner.judged.load_weights(best.weights)
    val, test = (
        learner.judged.outputs(learner.feed, np.flatnonzero(fit.plan.parts == part)) for part in (VAL, TEST)
    )
    return Answers(val.p, val.predicted, np.nan_to_num(test.p), test.predicted)
