"""Runs that leave no folder: they train in stacks, and only answer for their validation and test samples."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from cpl_core.analysis.snapshots import Answers
from cpl_core.data.splits import TEST, VAL
from cpl_core.training.devices import isolated
from cpl_core.training.inputs.feeds import Feed
from cpl_core.training.learner import Learner
from cpl_core.training.loop import Stack
from cpl_core.training.plans import PlannedRun
from cpl_core.training.recording import learner_of
from cpl_core.training.runner import fed_stacks, memory_explained
from cpl_core.watching import SILENT, Watcher

# Small data has hundreds of epochs of one step, and validating after each would cost more than training.
_MOST_CHECKS = 20


@dataclass
class _Best:
    """One trial's answers at its epoch of lowest validation MAE, and the last such epoch on a tie."""

    run: PlannedRun
    learner: Learner
    answers: Answers | None = None
    mae: float = math.inf

    def check(self) -> None:
        model, feed, plan = self.learner.judged, self.learner.feed, self.run.plan
        rows = np.flatnonzero(plan.parts == VAL)
        val = model.outputs(feed, rows)
        mae = float(np.abs(val.predicted - plan.labels[rows]).mean())
        if mae <= self.mae and np.isfinite(val.p).all():
            test = model.outputs(feed, np.flatnonzero(plan.parts == TEST))
            self.mae, self.answers = mae, Answers(val.p, val.predicted, np.nan_to_num(test.p), test.predicted)


def try_runs(
    runs: Sequence[PlannedRun],
    device: torch.device,
    most: int | None = None,
    on_progress: Callable[[float], None] = lambda runs: None,
    watcher: Watcher = SILENT,
) -> list[Answers | None]:
    """None for a run that diverged before its first check. `on_progress` hears how many more runs' worth is done."""
    found: dict[int, Answers | None] = {}
    for stack, feeds in fed_stacks(runs, device, most, watcher):
        with memory_explained(), isolated(device, feeds[0].is_heavy):
            found |= {id(best.run): best.answers for best in _train(stack, feeds, on_progress)}
    return [found[id(run)] for run in runs]


def _train(runs: list[PlannedRun], feeds: list[Feed], on_progress: Callable[[float], None]) -> list[_Best]:
    bests = [_Best(run, learner_of(run, feed)) for run, feed in zip(runs, feeds, strict=True)]
    stack = Stack([best.learner for best in bests])
    epochs = stack.settings.epochs
    for epoch in np.unique(np.ceil(np.arange(1, _MOST_CHECKS + 1) * epochs / _MOST_CHECKS)):
        stack.advance(int(epoch) * stack.steps_per_epoch, lambda: on_progress(len(runs) / stack.total_steps))
        for best in bests:
            best.check()
    return bests
