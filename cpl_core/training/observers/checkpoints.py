"""One run's folder while it trains: its snapshots, its best epoch, and the state to resume from."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Literal

import numpy as np

from cpl_core.analysis.snapshots import Outputs
from cpl_core.devices import device_name
from cpl_core.runs.calibration import Calibration
from cpl_core.runs.layers import Layers
from cpl_core.runs.migrations import bookmark_of_format_1
from cpl_core.runs.reader import Run, UnreadableRun
from cpl_core.runs.schema import Bookmark
from cpl_core.runs.writer import RunWriter
from cpl_core.training.familiar import familiar_bytes
from cpl_core.training.fit import PlannedRun, earlier_run
from cpl_core.training.layers import record_layers
from cpl_core.training.learner import Learner
from cpl_core.training.observing import Observer
from cpl_core.training.selection import BestEpoch

Arrays = dict[str, np.ndarray]


class RecordedRun:
    """`step` is where it resumes, with `optimizer_state`. `is_live` turns false once it has ended."""

    def __init__(self, planned: PlannedRun, learner: Learner, writer: RunWriter) -> None:
        self.learner, self._planned, self._writer = learner, planned, writer
        self._cosine = planned.info.similarity == "cosine"
        nearest_wins = planned.info.nearest_proxy_wins is not False
        self._observer, self._best = Observer(learner, planned.plan, self._cosine, nearest_wins), BestEpoch()
        self.step, self.optimizer_state = 0, Arrays()
        self._stored, self._failure = Arrays(), ""
        self._calibration: Calibration | None = None
        self._layers: Layers | None = None
        self._familiar: bytes | None = None

    @property
    def is_live(self) -> bool:
        return self._writer.progress.status == "running" and not self._failure

    def begin(self) -> None:
        """Start the folder, or take up what it holds."""
        earlier = earlier_run(self._planned.path, self._planned.info)
        if earlier is not None and earlier.progress.status != "running":
            self._writer.progress = earlier.progress
            return
        if earlier is None or not self._resume(earlier):
            self._writer.start(self._planned.info, self._planned.plan.tracked)

    def restore(self) -> None:
        """Put what `begin` has read on the device."""
        if state := self._stored:
            self.learner.model.load_weights(_section(state, "model"))
            if self.learner.settings.average:
                self.learner.judged.load_weights(_section(state, "average"))
        self._stored = {}
        if self.is_live:
            self._writer.progress.device = device_name(self.learner.feed.device)

    def _resume(self, run: Run) -> bool:
        """False where there is no whole state to resume from. A run repeats, so starting it again loses only time."""
        try:
            run.check()
            state, bookmark = run.resume_state()
        except UnreadableRun:
            return False
        bookmark = bookmark or bookmark_of_format_1(run, self.learner.steps_per_epoch)
        self._stored = state
        self.step, self.optimizer_state = bookmark.step, _section(state, "optimizer")
        mae = math.inf if bookmark.best_mae is None else bookmark.best_mae
        self._best = BestEpoch(bookmark.best_epoch, mae, bookmark.best_losses, _section(state, "best"))
        self._writer.resume(run.info, run.progress.model_copy(update={"validation": bookmark.validation}))
        return True

    def observe(self, step: int, losses: dict[str, float], record: bool) -> None:
        """At the end of each epoch, and at each snapshot's step. A run that has diverged stops being live."""
        epochs, within = divmod(step, self.learner.steps_per_epoch)
        epoch, validated = round(step / self.learner.steps_per_epoch, 3), None
        try:
            if not all(map(math.isfinite, losses.values())):
                raise FloatingPointError("the loss")
            if epochs and not within:
                validated = self._observer.validate()
                self._writer.progress.validation.append(mae := self._observer.mae(validated))
                self._best.consider(epoch, mae, losses, self.learner.judged)
            if record:
                self._record(epoch, losses, validated, is_last=epochs == self.learner.settings.epochs)
        except FloatingPointError as error:
            self._failure = (
                f"By epoch {epoch:g} {error} had stopped being finite. The snapshots before that are kept. "
                f"Try an --lr below {self.learner.settings.lr:g}."
            )

    def _record(
        self, epoch: float, losses: dict[str, float], validated: Outputs | None, is_last: bool
    ) -> None:
        """The best epoch must be among the snapshots. If it fell since the last one, it takes this one's place."""
        if self._best.epoch < epoch and self._best_is_unrecorded():
            self._record_best()
            if not is_last:
                return
        snapshot = self._observer.snapshot(epoch, losses, validated)
        if self._best.mae == math.inf:
            self._best.stand_in(epoch, losses, self.learner.judged)
        self._writer.add(snapshot, self._cosine, in_background=True, best=epoch == self._best.epoch)

    def _best_is_unrecorded(self) -> bool:
        return bool(self._best.weights) and self._best.epoch > self._writer.progress.epochs[-1]

    def _record_best(self) -> None:
        model = self.learner.judged
        present = model.weights()
        model.load_weights(self._best.weights)
        snapshot = self._observer.snapshot(self._best.epoch, self._best.losses)
        model.load_weights(present)
        self._writer.add(snapshot, self._cosine, in_background=True, best=True)

    def committing(self, step: int, optimizer_state: Arrays) -> Callable[[], None]:
        """Copies the state off the device, and gives what writes it."""
        if step == 0:
            return self._writer.commit
        best, learner = self._best, self.learner
        sections = {"model": learner.model.weights(), "optimizer": optimizer_state, "best": best.weights}
        if learner.settings.average:
            sections["average"] = learner.judged.weights()
        bookmark = Bookmark(
            step=step,
            validation=self._writer.progress.validation,
            best_epoch=best.epoch,
            best_mae=None if best.mae == math.inf else best.mae,
            best_losses=best.losses,
        )
        arrays = {
            f"{section}/{name}": array for section, named in sections.items() for name, array in named.items()
        }
        return partial(self._writer.commit, arrays, bookmark)

    def conclude(self) -> None:
        """The last work with the model, which ends at its best epoch. Unlike `finish`, it is not for threads."""
        if self._writer.progress.status != "running" or not self._best.weights:
            return
        # Finite validation outputs do not promise finite ones for every sample.
        with suppress(FloatingPointError):
            if self._failure and self._best_is_unrecorded():
                self._record_best()
            self.learner.judged.load_weights(self._best.weights)
            self._calibration = self._observer.calibration()
            learner, plan = self.learner, self._planned.plan
            self._familiar = familiar_bytes(plan, learner.feed)
            self._layers = record_layers(
                learner.judged, learner.feed, learner.settings, plan.tracked, plan.shared_info.columns
            )

    def finish(self) -> None:
        """As diverged, if it has."""
        if self._writer.progress.status == "running":
            status: Literal["finished", "diverged"] = "diverged" if self._failure else "finished"
            self._writer.finish(
                self._best.weights, status, self._failure, self._calibration, self._layers, self._familiar
            )


def _section(state: Mapping[str, np.ndarray], section: str) -> Arrays:
    return {key.partition("/")[2]: array for key, array in state.items() if key.startswith(f"{section}/")}
