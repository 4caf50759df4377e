"""Choosing one method's settings within a fold. Nothing here is given a test label.

Every trial trains on the first inner fold, and the best third on the second. The best of those trains on
the rest, and its models vote. So each method has the same number of fits, however many settings it has.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from cpl_core.analysis.metrics import median_class
from cpl_core.analysis.snapshots import Answers
from cpl_core.data.ratings import Ratings, Truth
from cpl_core.experiments.comparison.spaces import Trial

# The answers of each (search, trial, inner fold), or None where it diverged.
TrainTrials = Callable[[list[tuple[int, Trial, int]]], Iterable[Answers | None]]


@dataclass
class Candidate:
    trial: Trial
    # By inner fold.
    answers: list[Answers] = field(default_factory=list)
    errors: float = 0.0
    validated: int = 0

    @property
    def val_mae(self) -> float:
        return self.errors / max(1, self.validated)

    def take(self, answers: Answers | None, truth: Truth) -> None:
        if answers is None:
            self.errors = math.inf
            return
        self.answers.append(answers)
        self.errors += float(Ratings.of(truth).errors(answers.val_predicted).sum())
        self.validated += len(truth)

    def vote(self, by_median: bool) -> tuple[np.ndarray, np.ndarray]:
        """For the test samples: the mean P, (n, K), and its median or else the median of the models' own answers."""
        p = np.mean([answers.test_p for answers in self.answers], axis=0)
        own = np.quantile([answers.test_predicted for answers in self.answers], 0.5, axis=0, method="lower")
        return p, median_class(p) if by_median else own


def _rounds(trials: int, inner_folds: int) -> list[tuple[int, range]]:
    """How many candidates each round keeps, and the inner folds that they train on."""
    rounds = [(trials, range(1)), (math.ceil(trials / 3), range(1, 2)), (1, range(2, inner_folds))]
    return rounds[:inner_folds]


def count_fits(trials: int, inner_folds: int) -> int:
    return sum(kept * len(inner) for kept, inner in _rounds(trials, inner_folds))


def tune(
    trials: Sequence[Trial], val_labels: Sequence[Sequence[Truth]], fit: TrainTrials
) -> list[list[Candidate]]:
    """Several searches side by side, so that their fits can share stacks. Each one's winner comes first.

    `val_labels` holds, for each search, the validation truth of each inner fold. The earlier trial wins a tie.
    """
    searches = [[Candidate(trial) for trial in trials] for _ in val_labels]
    for kept, inner_folds in _rounds(len(trials), len(val_labels[0])):
        fits = [
            (place, candidate, inner)
            for place, search in enumerate(searches)
            for candidate in search[:kept]
            for inner in inner_folds
        ]
        answers = fit([(place, candidate.trial, inner) for place, candidate, inner in fits])
        for (place, candidate, inner), own in zip(fits, answers, strict=True):
            candidate.take(own, val_labels[place][inner])
        for search in searches:
            search[:kept] = sorted(search[:kept], key=lambda own: (own.val_mae, trials.index(own.trial)))
    return searches
