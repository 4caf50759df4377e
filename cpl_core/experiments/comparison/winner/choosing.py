"""Which method and condition a comparison keeps, and what error to expect. Test labels never enter the choice.

The winner's own test error would flatter it. So each fold chooses again from its own validation data, and the error
that is stated is that of those choices, whichever methods and conditions they fell on.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cpl_core.analysis.inference.significance import mean_gap
from cpl_core.analysis.metrics import METRICS, median_class, score
from cpl_core.data.dataset import Dataset
from cpl_core.data.ratings import Ratings, joined_truth
from cpl_core.experiments.comparison.entries import OutOfFold, Result
from cpl_core.experiments.comparison.levels import level_of
from cpl_core.experiments.comparison.spaces import Trial
from cpl_core.runs.calibration import LabelledPredictions

# So many of the best methods are tried as one vote.
VOTERS = 3
_CANDIDATE = ["condition", "method"]
# The stored result of a condition, a method, a repeat and a fold, if there is one.
Results = Callable[[str, str, int, int], Result | None]


@dataclass
class Choice:
    condition: str
    # By method, its settings. Several methods vote together.
    trials: dict[str, Trial]
    measures: dict[str, float | None]
    interval: tuple[float, float]
    # What it said of samples that it was tested on, if the results kept that.
    tested: LabelledPredictions | None

    def named_trials(self, conditions: dict[str, dict[str, Any]]) -> dict[str, Trial]:
        """With the level of its condition, as a winner stores them."""
        return {method: trial | level_of(conditions[self.condition]) for method, trial in self.trials.items()}


def _answers(
    condition: str, methods: Sequence[str], repeat: int, fold: int, results: Results
) -> list[tuple[Result, OutOfFold]]:
    """Empty unless all have some."""
    found = (results(condition, method, repeat, fold) for method in methods)
    kept = [(result, answers) for result in found if result and (answers := result.out_of_fold)]
    return kept if len(kept) == len(methods) else []


def _vote_gains(voters: list[OutOfFold]) -> bool:
    """Whether they beat the first on validation data by a standard error. Any gain would be too little:
    one method's models cannot vote there, as they will on new samples."""
    ratings = Ratings.of(voters[0].val_labels)
    together = median_class(np.mean([own.val_p for own in voters], axis=0))
    gains = ratings.errors(voters[0].val_predicted) - ratings.errors(together)
    return bool(gains.mean() > gains.std() / np.sqrt(len(gains)))


def _tested(
    answers: list[tuple[Result, OutOfFold]], dataset: Dataset, units: np.ndarray | None
) -> LabelledPredictions:
    (result, first), p = answers[0], np.mean([own.test_p for _, own in answers], axis=0)
    rows = np.array(result.rows)[first.test_places]
    predicted = median_class(p) if len(answers) > 1 else np.array(result.predicted)[first.test_places]
    return LabelledPredictions(p, predicted, dataset.truth[rows], None if units is None else units[rows])


def joined(parts: Sequence[LabelledPredictions]) -> LabelledPredictions:
    arrays = zip(*(vars(part).values() for part in parts), strict=True)
    return LabelledPredictions(*(None if own[0] is None else joined_truth(own) for own in arrays))  # type: ignore[arg-type]


def _usual_trial(scores: pd.DataFrame) -> Trial:
    """The one that the most folds chose, and among those the one with the lowest validation MAE."""
    chosen = scores.groupby("settings")["val_mae"].agg(["size", "mean"])
    return json.loads(chosen.sort_values(["size", "mean"], ascending=[False, True]).index[0])


def _leaders(scores: pd.DataFrame) -> tuple[str, list[str]]:
    """The condition of the lowest validation MAE, and its best methods. Those of one vote share their inputs."""
    ranked = scores.groupby(_CANDIDATE, sort=False)["val_mae"].mean().sort_values(kind="stable").index
    condition = ranked[0][0]
    return condition, [method for own, method in ranked if own == condition][:VOTERS]


def choose(
    scores: pd.DataFrame, dataset: Dataset, folds: int, results: Results, units: np.ndarray | None = None
) -> Choice:
    """`scores` are the rows of scores.csv for the conditions and methods that can be kept, on one data set.

    `units` (n,) are what its folds keep whole.
    """
    # Only the repeats that every method has are fair to all. A method that failed on a fold is not kept.
    counts = scores.groupby(_CANDIDATE)["fold"].transform("size")
    scores = scores[counts % folds == 0] if (counts % folds == 0).any() else scores
    candidates = scores.groupby(_CANDIDATE).ngroups
    is_shared = scores.groupby(["repeat", "fold"])["method"].transform("size") == candidates
    scores = scores[is_shared] if is_shared.any() else scores
    measured, votes = [], []
    for (repeat, fold), own in scores.sort_values("val_mae", kind="stable").groupby(["repeat", "fold"]):
        answers = _answers(*_leaders(own), repeat, fold, results)
        votes.append(len(answers) > 1 and _vote_gains([voter for _, voter in answers]))
        graded = _tested(answers, dataset, units) if votes[-1] else None
        measured.append(score(graded.truth, graded.predicted, graded.p) if graded else dict(own.iloc[0]))
    condition, methods = _leaders(scores)
    methods = methods[: VOTERS if np.mean(votes) > 0.5 else 1]
    scores = scores[scores["condition"] == condition]
    table = pd.DataFrame(measured).reindex(columns=list(METRICS)).astype(float)
    spread = mean_gap(table["mae"].to_numpy(), folds, len(dataset.labels) / folds) if len(table) > 1 else None
    low, high = 0.0, len(dataset.classes) - 1.0
    # One fold, or two with the same error, says nothing of the noise.
    if spread and np.isfinite(spread.high):
        low, high = max(low, spread.low), min(high, spread.high)
    first = [_answers(condition, methods, 0, fold, results) for fold in range(folds)]
    return Choice(
        condition,
        {method: _usual_trial(scores[scores["method"] == method]) for method in methods},
        {str(name): None if np.isnan(mean) else float(mean) for name, mean in table.mean().items()},
        (low, high),
        joined([_tested(answers, dataset, units) for answers in first]) if all(first) else None,
    )
