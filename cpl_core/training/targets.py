"""Each sample's distribution over the grades, in a form that any method's loss takes: a few draws of whole labels.

A step's loss is its mean over the draws, for the same features. That is the expected loss when every sample takes the
label of one of its raters, which also has a meaning for a loss over pairs or over the whole batch.
"""

import math

import numpy as np

from cpl_core.common.errors import UserError
from cpl_core.data.ratings import Ratings, Truth

# Each draw costs one call of the loss. A grade with a smaller share than one draw is met in that share of the epochs.
MOST_DRAWS = 8


def draws_needed(ratings: Ratings) -> int:
    """So that every grade of every sample is among them. One label needs one."""
    return min(MOST_DRAWS, math.ceil(1 / ratings.pooled.shares.min() - 1e-9))


def loss_weights(truth: Truth, rows: np.ndarray, given: np.ndarray | None, balanced: bool) -> np.ndarray:
    """(m,), for each entry, with a mean of 1 over the samples `rows`. If `balanced`, each class's sum is equal."""
    ratings = Ratings.of(truth)
    weights = np.ones(len(ratings.samples)) if given is None else given[ratings.samples]
    training = ratings.entries(rows)
    if not weights[training].any():
        raise UserError("Every weight in the training set is 0. Check --weight-column.")
    if balanced:
        grades = ratings.grades
        totals = np.bincount(grades[training], (weights * ratings.shares)[training], grades.max() + 1)
        weights = weights / np.where(totals > 0, totals, np.inf)[grades]
    return (weights / ((weights * ratings.shares)[training].sum() / len(rows))).astype(np.float32)


class Targets:
    def __init__(self, ratings: Ratings, rows: np.ndarray, given: np.ndarray | None, balanced: bool) -> None:
        """The arguments are those of `loss_weights`."""
        self._ratings, self.draws = ratings.pooled, draws_needed(ratings)
        self.weights = loss_weights(self._ratings, rows, given, balanced)
        self.is_weighted = self.draws > 1 or bool((self.weights != 1).any())

    def drawn(self, rows: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The labels and their weights, each (steps, draws, B), for (steps, B) samples."""
        ratings, rows = self._ratings, rows[:, None]
        if self.draws == 1:
            return ratings.grades[rows], self.weights[rows]
        # Evenly spaced points in each sample's distribution, in an order of its own, so that samples are independent.
        turns = rng.permuted(np.arange(self.draws)[:, None] + np.zeros_like(rows), axis=1)
        points = rows + (turns + rng.random(rows.shape)) / self.draws
        entries = np.searchsorted(ratings.shares.cumsum(), points)
        entries = entries.clip(ratings.starts[rows], ratings.starts[rows + 1] - 1)
        # A grade counts by its exact share, however often it was drawn.
        repeats = (entries[:, None] == entries[:, :, None]).sum(axis=1)
        exact = np.maximum(ratings.shares[entries] * self.draws, 1) / repeats
        return ratings.grades[entries], (self.weights[entries] * exact).astype(np.float32)
