"""What one fit answered for each of its test samples, and how much each pulls on a metric."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from cpl_core.analysis.metrics import count_peaks, median_class, sample_rps
from cpl_core.data.ratings import Ratings, Truth, labels_of


class Influences(NamedTuple):
    """By how much each of n samples pulls one fit's metric: the (n,) `values` sum to 0, as errors less their mean.

    `rows` name the samples, and `units` their groups. `least` is the smallest pull that one sample can have.
    """

    rows: np.ndarray
    units: np.ndarray
    values: np.ndarray
    least: float


@dataclass(frozen=True, eq=False)
class SampleAnswers:
    """Each is (n,). `rows` name the samples and `units` their groups.

    `median`, `rps` and `unimodal` follow from the probabilities, and are NaN where those were not kept.
    """

    rows: np.ndarray
    units: np.ndarray
    labels: np.ndarray
    predicted: np.ndarray
    median: np.ndarray
    rps: np.ndarray
    unimodal: np.ndarray
    # Where the labels are the medians of these, which the answers are scored against.
    ratings: Ratings | None = None
    # (m,), where each entry of the ratings has an answer of its own, as it has of a held-out rater.
    said: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        rows: np.ndarray,
        units: np.ndarray,
        truth: Truth,
        predicted: np.ndarray,
        p: np.ndarray | None = None,
        with_p: np.ndarray | slice = slice(None),
    ) -> Self:
        """`p` is (m, K), for the samples at the places `with_p`."""
        derived = np.full((3, len(rows)), np.nan)
        if p is not None:
            derived[:, with_p] = median_class(p), sample_rps(truth[with_p], p), count_peaks(p) == 1
        (median, rps, unimodal), ratings = derived, truth if isinstance(truth, Ratings) else None
        labels = labels_of(truth).astype(np.int64)
        return cls(rows, units, labels, predicted.astype(np.int64), median, rps, unimodal, ratings)

    @classmethod
    def from_stored(cls, arrays: Mapping[str, np.ndarray], ratings: Ratings | None = None) -> Self:
        """`ratings` are those of all the data."""
        kinds = {name: float if own.dtype.kind == "f" else np.int64 for name, own in arrays.items()}
        typed: dict[str, Any] = {name: own.astype(kinds[name]) for name, own in arrays.items()}
        return cls(**typed, ratings=ratings and ratings[typed["rows"]])

    def stored(self) -> dict[str, np.ndarray]:
        return {name: own for name, own in vars(self).items() if isinstance(own, np.ndarray)}

    @property
    def truth(self) -> Truth:
        return self.ratings or self.labels

    def entries(self) -> tuple[Ratings, np.ndarray]:
        """What is true, and the (m,) answer to each entry of that."""
        ratings = Ratings.of(self.truth)
        return ratings, self.predicted[ratings.samples] if self.said is None else self.said

    def only(self, chosen: np.ndarray) -> Self:
        return replace(self, **{name: own[chosen] for name, own in vars(self).items() if own is not None})

    def by_median(self) -> Self | None:
        """Had it answered with the median of its probabilities."""
        kept = self.only(~np.isnan(self.median))
        return replace(kept, predicted=kept.median.astype(np.int64)) if len(kept.rows) else None

    def each(self, metric: str) -> np.ndarray | None:
        """(n,), for a metric that is a mean over the samples."""
        ratings, answers = self.entries()
        errors = np.abs(answers - ratings.grades)
        means = {"mae": errors, "accuracy": errors == 0, "within_one": errors <= 1, "far_misses": errors > 1}
        if metric in means:
            return ratings.mean(means[metric])
        return {"rps": self.rps, "unimodal": self.unimodal}.get(metric)

    def influences(self, metric: str) -> Influences | None:
        """None where these answers cannot tell."""
        values = self.each(metric)
        if values is None and metric in _OF_CLASSES:
            values = _OF_CLASSES[metric](*self.entries())
        if values is None or not (known := ~np.isnan(values)).any():
            return None
        pulls = values[known] - values[known].mean()
        return Influences(self.rows[known], self.units[known], pulls, float(metric != "rps"))


def _class_pulls(ratings: Ratings, values: np.ndarray, worst_only: bool) -> np.ndarray:
    """On the mean over the classes of their mean (m,) values, or on the highest of those."""
    places = np.unique(ratings.grades, return_inverse=True)[1]
    sizes = np.bincount(places, ratings.shares)
    means = np.bincount(places, values * ratings.shares) / sizes
    weights = np.eye(len(sizes))[means.argmax()] if worst_only else np.full(len(sizes), 1 / len(sizes))
    # A rare class's few samples can all agree by luck, so they are measured from the mean of all.
    centre = (means * sizes + ratings.mean(values).mean()) / (sizes + 1)
    return ratings.mean((values - centre[places]) * (weights * len(ratings) / sizes)[places])


def _kappa_pulls(ratings: Ratings, answers: np.ndarray) -> np.ndarray:
    """Kappa is 1 less the mean squared error over that of chance, which is linearised here."""

    def against_all(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        centre = ratings.mean(theirs).mean()
        return ratings.mean(np.square(ours - centre)) + ratings.mean(np.square(theirs - centre)).mean()

    seen = ratings.mean(np.square(answers - ratings.grades))
    by_label, by_answer = against_all(ratings.grades, answers), against_all(answers, ratings.grades)
    chance = by_label.mean() or np.nan
    return seen.mean() / chance**2 * (by_label + by_answer) - seen / chance


_OF_CLASSES = {
    "class_mae": lambda ratings, said: _class_pulls(ratings, np.abs(said - ratings.grades), False),
    "worst_class_mae": lambda ratings, said: _class_pulls(ratings, np.abs(said - ratings.grades), True),
    "least_sensitivity": lambda ratings, said: -_class_pulls(ratings, said != ratings.grades, True),
    "kappa": _kappa_pulls,
}
