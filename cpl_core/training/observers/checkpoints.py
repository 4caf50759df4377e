"""A run's folder while it trains: taking it up, storing the state to resume from, and finishing it."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cpl_core.analysis.confidence.calibration import calibrated_on, kept_rows
from cpl_core.data.splits import TEST, VAL
from cpl_core.devices import device_name
from cpl_core.runs.calibration import LabelledPredictions
from cpl_core.runs.reader import Run, UnreadableRun
from cpl_core.runs.schema import Bookmark
from cpl_core.runs.writer import RunWriter
from cpl_core.training.familiarity import familiar_bytes
from cpl_core.training.fit import PlannedRun, earlier_run
from cpl_core.training.layers import record_layers
from cpl_core.training.learner import Learner
from cpl_core.training.model import as_arrays
from cpl_core.training.observers import Halt, Observer
from cpl_core.training.observers.best_epoch import BestEpoch
from cpl_core.training.observers.calibration import ChosenByOthers
from cpl_core.training.observers.snapshots import Snapshots

# A commit stores the whole training state. Waiting this many times its cost keeps it a small share of the run.
_COMMIT_PATIENCE = 20
# Files are mostly a wait for the disk, which several runs can share.
_DISK_THREADS = 4
# What is left to do once the device is no longer needed.
Write = Callable[[], None]


def in_threads(writes: Iterable[Write]) -> None:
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


class RunFolder:
    def __init__(self, planned: PlannedRun, learner: Learner, writer: RunWriter) -> None:
        self.learner, self._planned, self._writer, plan = learner, planned, writer, planned.plan
        rows, epochs = np.flatnonzero(plan.parts == VAL), range(1, plan.settings.epochs + 1)
        self._best = BestEpoch(learner, rows, epochs, plan.is_tracked[rows])
        self._snapshots = Snapshots(planned, self._best, writer)
        self._chosen = ChosenByOthers(self._best, plan.units, len(plan.dataset.classes))
        self.observers = self._best, self._chosen, self._snapshots

    @property
    def is_open(self) -> bool:
        return self._writer.progress.status == "running"

    def beginning(self) -> Write:
        """Takes up what the folder holds, or starts it."""
        earlier, writer = earlier_run(self._planned.path, self._planned.info), self._writer
        if earlier is not None and earlier.progress.status != "running":
            writer.progress = earlier.progress
            return lambda: None
        is_resumed = earlier is not None and self._resume(earlier)
        writer.progress.device, writer.progress.validation = (
            device_name(self.learner.feed.device),
            self._best.maes,
        )
        return (
            (lambda: None)
            if is_resumed
            else partial(writer.start, self._planned.info, self._planned.plan.tracked)
        )

    def _resume(self, run: Run) -> bool:
        """False where there is no whole state to resume from. A run repeats, so starting it again loses only time."""
        try:
            run.check()
            state, mark = run.resume_state(self.learner.steps_per_epoch)
        except UnreadableRun:
            return False
        learner, best = self.learner, self._best
        learner.steps_done, learner.optimizer_state = mark.step, _section(state, "optimizer")
        learner.model.load_state_dict(_section(state, "model"))
        if learner.settings.average:
            learner.judged.load_state_dict(_section(state, "average"))
        best.epoch, best.losses, best.weights = mark.best_epoch, mark.best_losses, _section(state, "best")
        best.lowest[:] = state.get("lowest", math.inf if mark.best_mae is None else mark.best_mae)
        best.maes = mark.validation
        self._chosen.state |= as_arrays(_section(state, "chosen"))
        self._writer.resume(run.info, run.progress)
        return True

    def committing(self) -> Write:
        best, learner = self._best, self.learner
        if not learner.steps_done:
            return self._writer.commit
        sections = {
            "model": learner.model.state_dict(),
            "optimizer": learner.optimizer_state,
            "best": best.weights,
        }
        if learner.settings.average:
            sections["average"] = learner.judged.state_dict()
        state = {
            f"{section}/{name}": own for section, named in sections.items() for name, own in named.items()
        }
        arrays = as_arrays(state) | {f"chosen/{name}": own for name, own in self._chosen.state.items()}
        arrays["lowest"] = best.lowest
        mark = Bookmark(
            step=learner.steps_done,
            validation=best.maes,
            best_epoch=best.epoch,
            best_mae=None if best.lowest_mae == math.inf else best.lowest_mae,
            best_losses=best.losses,
        )
        return partial(self._writer.commit, arrays, mark)

    def finishing(self) -> Write:
        """The last work with the model, which ends at its best epoch."""
        learner, plan, found = self.learner, self._planned.plan, dict[str, Any]()
        # Finite validation outputs do not promise finite ones for every sample.
        with suppress(FloatingPointError):
            if self._best.weights:
                self._snapshots.add_best()
                self._best.restore()
                found["calibration"] = calibrated_on(
                    self._chosen.graded() or self._graded(VAL), self._graded(TEST)
                )
                found["familiar"] = familiar_bytes(plan, learner.feed)
                codes = plan.shared_info.columns
                found["layers"] = record_layers(
                    learner.judged, learner.feed, plan.settings, plan.tracked, codes
                )
        weights, rate = as_arrays(self._best.weights), plan.settings.lr
        if learner.divergence:
            message = f"{learner.divergence} The snapshots before that are kept. Try an --lr below {rate:g}."
            return partial(self._writer.finish, weights, "diverged", message, **found)
        return partial(self._writer.finish, weights, **found)

    def _graded(self, part: int) -> LabelledPredictions:
        plan, groups = self._planned.plan, self._planned.plan.units
        rows = kept_rows(np.flatnonzero(plan.parts == part))
        outputs = self.learner.outputs(rows)
        return LabelledPredictions(
            outputs.p, outputs.predicted, plan.truth[rows], None if groups is None else groups[rows], rows
        )


class Checkpoints(Observer):
    """Commits a stack's folders together, now and then, and finishes each as its run ends."""

    def __init__(self, folders: Sequence[RunFolder]) -> None:
        self._folders, self._learner, self._due = folders, folders[0].learner, 0.0

    def halted(self, halt: Halt) -> None:
        is_last = halt.step == self._learner.total_steps
        if ended := [own for own in self._folders if own.is_open and (is_last or own.learner.divergence)]:
            in_threads(folder.finishing() for folder in ended)
        # The first epoch is shown at once, however slow the disk.
        if (started := time.monotonic()) >= self._due or halt.step == self._learner.steps_per_epoch:
            in_threads(folder.committing() for folder in self._folders if folder.is_open)
            self._due = started + (time.monotonic() - started) * _COMMIT_PATIENCE


def _section(state: Mapping[str, np.ndarray], section: str) -> dict[str, Tensor]:
    return {
        key.partition("/")[2]: torch.tensor(own)
        for key, own in state.items()
        if key.startswith(f"{section}/")
    }
