"""The one training loop. It trains a stack: one or more runs of the same shape, which step together.

    feeds ─▶ batches.py ─▶ step.py ─▶ observers/ ─▶ the run folder

Runs, trials and the estimator differ only in their observers. A run's randomness follows from its seed and the step
alone. So it is the same run however often the loop halts, whether it was resumed, and whichever runs share its stack.
"""

import math
from collections.abc import Callable, Sequence

import torch

from cpl_core.training.batches import Batches
from cpl_core.training.learner import Learner
from cpl_core.training.observers import Halt, Observer
from cpl_core.training.replay import Replay
from cpl_core.training.step import Step
from cpl_core.watching import SILENT


def train(
    learners: Sequence[Learner],
    observers: Sequence[Observer] = (),
    note: Callable[[str], None] = SILENT.note,
    until: int | None = None,
) -> None:
    """From the step at which the learners stand, to their last or `until`. They agree in `grouping.stack_key`."""
    first, step = learners[0], Step(learners)
    batches, take_step = Batches(step), Replay(step, note) if step.device.type == "cuda" else step
    done, last = first.steps_done, until or first.total_steps
    halts = {last}.union(*(observer.halts for observer in observers))
    # A run that resumes has been observed where it stands, and a new one has not.
    for halt in sorted(halt for halt in halts if (done or -1) < halt <= last):
        total = torch.zeros((), device=step.device)
        for number, (batch, rates) in enumerate(batches.between(done, halt), start=done + 1):
            total = total + take_step(batch, rates)
            for observer in observers:
                observer.stepped(number / first.total_steps)
        # Only here does the host wait for the device.
        losses = (
            step.named((total / (halt - done)).tolist()) if halt > done else {run: {} for run in learners}
        )
        moment, done = Halt(halt, round(halt / first.steps_per_epoch, 3), losses), halt
        for learner in learners:
            learner.steps_done = done
            if not all(map(math.isfinite, losses[learner].values())):
                learner.diverge(moment.epoch, "the loss")
        for observer in observers:
            observer.halted(moment)
        if all(learner.divergence for learner in learners):
            return
