"""Looking at a run's model between steps. Nothing here changes it, or draws a random number."""

import numpy as np

from cpl_core.analysis.calibration import calibrated_on, kept_rows
from cpl_core.analysis.snapshots import Outputs, make_snapshot, measure_parts
from cpl_core.data.splits import TEST, TRAIN, UNUSED, VAL
from cpl_core.runs.calibration import Calibration, Graded
from cpl_core.runs.schema import Snapshot
from cpl_core.training.learner import Learner
from cpl_core.training.model import layout_arrays, region_arrays
from cpl_core.training.plans import SeedPlan


class Observer:
    """The validation set always passes through the model alone, so that its result never depends on recording."""

    def __init__(self, learner: Learner, plan: SeedPlan, cosine: bool, nearest_wins: bool = True) -> None:
        self._nearest_wins = nearest_wins and plan.settings.decision == "own"
        self._model, self._feed, self._plan, self._cosine = learner.judged, learner.feed, plan, cosine
        is_tracked = np.zeros(len(plan.parts), bool)
        is_tracked[plan.tracked.rows] = True
        # A pass over all training images would add a third to the cost of an epoch, so that part goes unmeasured.
        is_measured = (plan.parts != UNUSED) & ((plan.parts != TRAIN) | (not learner.feed.is_heavy))
        self._validation = np.flatnonzero(plan.parts == VAL)
        self._others = np.flatnonzero((is_tracked | is_measured) & (plan.parts != VAL))
        self._is_tracked = is_tracked
        rows = np.concatenate([self._validation, self._others])
        self._labels, self._parts = plan.labels[rows], np.where(is_measured, plan.parts, -1)[rows]
        # Where the tracked samples lie among those rows, and how to sort them as the run lists them.
        self._followed = np.flatnonzero(is_tracked[rows])
        self._order = np.argsort(rows[self._followed])

    def _outputs(self, rows: np.ndarray) -> Outputs:
        outputs = self._model.outputs(self._feed, rows, with_features=self._is_tracked[rows])
        if not np.isfinite(outputs.p).all():
            raise FloatingPointError("the model's outputs")
        return outputs

    def validate(self) -> Outputs:
        return self._outputs(self._validation)

    def mae(self, validated: Outputs) -> float:
        return float(np.abs(validated.predicted - self._labels[: len(self._validation)]).mean())

    def calibration(self) -> Calibration:
        plan, graded, groups = self._plan, [], self._plan.dataset.samples.groups
        for part in (VAL, TEST):
            outputs = self._outputs(rows := kept_rows(np.flatnonzero(plan.parts == part)))
            graded.append(
                Graded(
                    outputs.p, outputs.predicted, plan.labels[rows], None if groups is None else groups[rows]
                )
            )
        return calibrated_on(*graded)

    def snapshot(self, epoch: float, losses: dict[str, float], validated: Outputs | None = None) -> Snapshot:
        """`validated` saves a second pass, where `validate` has just seen this model."""
        passes = [validated or self.validate(), self._outputs(self._others)]
        whole = Outputs(
            *(
                np.concatenate(arrays)
                for arrays in zip(*(vars(seen).values() for seen in passes), strict=True)
            )
        )
        measures = measure_parts(whole, self._labels, self._parts)
        measures["loss"] = {**losses}
        followed = self._followed[self._order]
        outputs = Outputs(whole.p[followed], whole.predicted[followed], whole.features[self._order])
        layout = layout_arrays(self._model.method)
        snapshot = make_snapshot(epoch, outputs, self._plan.tracked, layout, self._cosine, measures)
        if self._plan.settings.dim == 2 and not ("proxies" in layout and self._nearest_wins):
            snapshot.arrays |= region_arrays(self._model.method, outputs.features)
        return snapshot
