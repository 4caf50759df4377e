"""From the trials of one fold to its result."""

import math
from collections.abc import Sequence

import numpy as np

from cpl_core.analysis.confidence.calibration import kept_rows
from cpl_core.analysis.metrics import median_class, median_grade, score
from cpl_core.analysis.snapshots import Answers
from cpl_core.data.hardships import hidden_label
from cpl_core.data.ratings import Ratings, joined_truth
from cpl_core.data.splits import TEST, TRAIN, VAL
from cpl_core.experiments.comparison.entries import OutOfFold, Result, Tried
from cpl_core.experiments.comparison.tuning import Candidate
from cpl_core.training.plans import SeedPlan

# Of the probabilities that a result keeps, for its validation and for its test samples.
_MOST_KEPT_VALUES = 12_000


def constant_result(plan: SeedPlan) -> Result:
    """Of always guessing the median class of the labels that the other methods learn from."""
    guess = median_grade(plan.truth[np.isin(plan.parts, (TRAIN, VAL))])
    val, test = (np.full(np.count_nonzero(plan.parts == part), guess) for part in (VAL, TEST))
    certain, candidate = np.eye(len(plan.dataset.classes), dtype=np.float32), Candidate({})
    candidate.take(Answers(certain[val], val, certain[test], test), plan.truth[plan.parts == VAL])
    return fold_result([candidate], [plan])


def _out_of_fold(winner: Candidate, plans: Sequence[SeedPlan], test_p: np.ndarray) -> OutOfFold:
    truth = joined_truth([plan.truth[plan.parts == VAL] for plan in plans])
    val, test = (
        kept_rows(np.arange(len(rows)), _MOST_KEPT_VALUES // test_p.shape[1]) for rows in (truth, test_p)
    )
    return OutOfFold(
        np.concatenate([own.val_p for own in winner.answers])[val].astype(np.float32),
        np.concatenate([own.val_predicted for own in winner.answers])[val].astype(np.uint8),
        truth[val],
        test_p[test].astype(np.float32),
        test.astype(np.int32),
    )


def fold_result(search: list[Candidate], plans: Sequence[SeedPlan]) -> Result:
    """Only now, with the choice made, are the test labels read. `plans` are the inner folds'."""
    plan = plans[0]
    rows = np.flatnonzero(plan.parts == TEST)
    labels, (p, predicted) = plan.labels[rows], search[0].vote(plan.settings.decision == "median")
    hidden = labels == hidden_label(plan.dataset.classes, plan.settings.hide_class)
    measures = score(plan.truth[rows], predicted, p) | {
        "median_mae": float(Ratings.of(plan.truth[rows]).errors(median_class(p)).mean()),
        "hidden_found": float((predicted == labels)[hidden].mean()) if hidden.any() else None,
    }
    tried = [
        Tried(
            settings=candidate.trial,
            val_mae=None if math.isinf(candidate.val_mae) else candidate.val_mae,
            inner_folds=len(candidate.answers),
        )
        for candidate in search
    ]
    return Result(
        tried=tried,
        measures=measures,
        rows=rows.tolist(),
        predicted=predicted.tolist(),
        answers=_out_of_fold(search[0], plans, p).stored(),
    )
