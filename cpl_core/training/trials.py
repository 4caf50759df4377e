"""Fits that leave no folder: they train in stacks, and only answer for their validation and test samples."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch

from cpl_core.analysis.snapshots import Answers
from cpl_core.data.splits import TEST, VAL
from cpl_core.training.fit import Fit
from cpl_core.training.loop import train
from cpl_core.training.model import as_arrays
from cpl_core.training.observers import Progress
from cpl_core.training.observers.best_epoch import BestEpoch
from cpl_core.training.runner import fed_stacks, learning
from cpl_core.watching import SILENT, Watcher

# Small data has hundreds of epochs of one step, and validating after each would cost more than training.
_MOST_CHECKS = 20


def try_runs(
    runs: Sequence[Fit],
    device: torch.device,
    most: int | None = None,
    on_progress: Callable[[float], None] = lambda runs: None,
    watcher: Watcher = SILENT,
) -> list[Answers | None]:
    """None for a fit that diverged before its first check. `on_progress` hears how many more fits' worth is done."""
    found = {fit: _answers(fit, best) for fit, best in _trained(runs, device, most, on_progress, watcher)}
    return [found[fit] for fit in runs]


def best_weights(
    runs: Sequence[Fit], device: torch.device, most: int | None, on_progress: Callable[[float], None]
) -> list[dict[str, np.ndarray]]:
    """Of fits that train in the same way. Empty for one that diverged."""
    found = {fit: as_arrays(best.weights) for fit, best in _trained(runs, device, most, on_progress, SILENT)}
    return [found[fit] for fit in runs]


def _trained(
    runs: Sequence[Fit],
    device: torch.device,
    most: int | None,
    advance: Callable[[float], None],
    watcher: Watcher,
) -> Iterator[tuple[Fit, BestEpoch]]:
    for fits, feeds in fed_stacks(runs, device, most, watcher):
        with learning(fits, feeds) as learners:
            epochs, worth = learners[0].settings.epochs, len(fits) / learners[0].total_steps
            checked = [math.ceil(check * epochs / _MOST_CHECKS) for check in range(1, _MOST_CHECKS + 1)]
            bests = [
                BestEpoch(
                    learner, rows := np.flatnonzero(fit.plan.parts == VAL), checked, np.zeros(len(rows), bool)
                )
                for fit, learner in zip(fits, learners, strict=True)
            ]
            train(learners, [*bests, Progress(lambda _: advance(worth))], watcher.note)  # noqa: B023
            yield from zip(fits, bests, strict=True)


def _answers(fit: Fit, best: BestEpoch) -> Answers | None:
    if not best.weights:
        return None
    best.restore()
    val, test = (
        best.validate(),
        best.learner.judged.outputs(best.learner.feed, np.flatnonzero(fit.plan.parts == TEST)),
    )
    return Answers(val.p, val.predicted, np.nan_to_num(test.p), test.predicted)
