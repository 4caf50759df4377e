"""What the player shows: the tracked samples, the layout and the measures, at chosen steps."""

import math

import numpy as np

from cpl_core.analysis.snapshots import Outputs, make_snapshot, measure_parts
from cpl_core.data.splits import TEST, TRAIN, UNUSED, VAL
from cpl_core.runs.schema import Snapshot
from cpl_core.runs.writer import RunWriter
from cpl_core.training.fit import Fit
from cpl_core.training.model import layout_arrays, region_arrays
from cpl_core.training.observers import RunObserver
from cpl_core.training.observers.best_epoch import BestEpoch
from cpl_core.training.schedule import recording_steps


class Snapshots(RunObserver):
    def __init__(self, fit: Fit, best: BestEpoch, writer: RunWriter) -> None:
        plan, self.learner = fit.plan, best.learner
        self.halts = set(
            recording_steps(plan.settings.epochs, self.learner.steps_per_epoch, plan.settings.snapshots)
        )
        self._plan, self._best, self._writer, self._cosine = (
            plan,
            best,
            writer,
            fit.info.similarity == "cosine",
        )
        self._nearest_wins = fit.info.nearest_proxy_wins is not False and plan.settings.decision == "own"
        # A pass over all training images would add a third to the cost of an epoch, so that part goes unmeasured.
        is_measured = (plan.parts != UNUSED) & ((plan.parts != TRAIN) | (not self.learner.feed.is_heavy))
        # Rounding depends on the batch, so the test set passes alone, whichever samples are tracked.
        is_other = (plan.is_tracked | is_measured) & ~np.isin(plan.parts, (VAL, TEST))
        self._passes = [np.flatnonzero(own) for own in (is_other, plan.parts == TEST) if own.any()]
        rows = np.concatenate([best.rows, *self._passes])
        self._truth, self._parts = plan.truth[rows], np.where(is_measured, plan.parts, -1)[rows]
        # Where the tracked samples lie among those rows, and how to sort them as the run lists them.
        self._followed = np.flatnonzero(plan.is_tracked[rows])
        self._order = np.argsort(rows[self._followed])

    def look(self, epoch: float, losses: dict[str, float]) -> None:
        """The best epoch must be among the snapshots. If it fell since the last one, it takes this one's place."""
        best = self._best
        if best.epoch < epoch and self.add_best() and epoch < self._plan.settings.epochs:
            return
        snapshot = self._snapshot(epoch, losses, best.latest.get(epoch) or best.validate())
        if best.lowest_mae == math.inf:
            # A moment within the first epoch, which is kept only if the run diverges before its end.
            best.keep(epoch, losses)
        self._writer.add(snapshot, in_background=True, best=epoch == best.epoch)

    def add_best(self) -> bool:
        """Whether it was missing."""
        best, model = self._best, self.learner.judged
        if not best.weights or best.epoch <= self._writer.progress.epochs[-1]:
            return False
        present = model.copied_state()
        best.restore()
        snapshot = self._snapshot(best.epoch, best.losses, best.validate())
        model.load_state_dict(present)
        self._writer.add(snapshot, in_background=True, best=True)
        return True

    def _snapshot(self, epoch: float, losses: dict[str, float], validated: Outputs) -> Snapshot:
        passed = [
            validated,
            *(self.learner.outputs(rows, self._plan.is_tracked[rows]) for rows in self._passes),
        ]
        whole = Outputs(*map(np.concatenate, zip(*(vars(own).values() for own in passed), strict=True)))
        method = self.learner.judged.method
        measures = measure_parts(whole, self._truth, self._parts)
        measures["loss"] = {**losses}
        followed, layout = self._followed[self._order], layout_arrays(method)
        outputs = Outputs(whole.p[followed], whole.predicted[followed], whole.features[self._order])
        snapshot = make_snapshot(epoch, outputs, self._plan.tracked, layout, self._cosine, measures)
        if self._plan.settings.dim == 2 and not ("proxies" in layout and self._nearest_wins):
            snapshot.arrays |= region_arrays(method, outputs.features)
        return snapshot
