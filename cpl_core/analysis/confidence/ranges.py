"""A lowest and a highest plausible grade, by split conformal prediction.

A grade is as plausible as the highest P at or beyond it, on the side where that is lower. So the grades above
any floor lie side by side, and the floor is set so that enough true grades of unseen samples reach it.

Samples of one group are alike, so they say less about a new group than their number suggests. There the floor is
that of hierarchical conformal prediction, which counts groups. A sample's ratings are alike in the same way, so
they share its weight, and the range holds the grade that one rater of a new sample gives.
"""

import math
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from cpl_core.analysis.metrics import between_peaks
from cpl_core.common.errors import UserError, counted
from cpl_core.runs.calibration import UNKNOWN_GROUP, LabelledPredictions
from cpl_core.settings import Strict

USUAL_COVERAGE = 0.9
_ROUNDING = 1e-9


class RangeOptions(Strict):
    coverage: float = Field(
        USUAL_COVERAGE, gt=0, lt=1, description="The share of samples whose range must hold their true grade."
    )
    by_grade: bool = Field(
        False, description="Reach that share within each grade, and not just over all samples."
    )
    allow_empty: bool = Field(
        False, description="Leave a range empty where no grade is plausible. Else it holds the prediction."
    )


def samples_needed(coverage: float) -> int:
    """n samples, or n groups, can promise no more than n / (n + 1)."""
    return math.ceil(coverage / (1 - coverage) - _ROUNDING)


def _plausibility(p: np.ndarray, predicted: np.ndarray, allow_empty: bool) -> np.ndarray:
    """(n, K). The prediction outranks every probability, unless a range may be empty."""
    is_certain = (np.arange(p.shape[1]) == predicted[:, None]) & (not allow_empty)
    return between_peaks(np.where(is_certain, 2.0, p.astype(np.float32)))


def _floor(of_truth: np.ndarray, shares: np.ndarray, groups: np.ndarray, coverage: float) -> float:
    """The highest value that a new group's samples reach often enough. The lowest where there are too few groups.

    Each of the G groups weighs 1 / (G + 1), split by its `shares`. So does the new one, which counts as missed.
    """
    group_of = np.unique(groups, return_inverse=True)[1]
    sizes, order = np.bincount(group_of, shares), np.argsort(of_truth)
    may_miss = (1 - coverage) * (len(sizes) + 1) - 1 + _ROUNDING
    misses = int(((shares / sizes[group_of])[order].cumsum() <= may_miss).sum())
    return float(of_truth[order[min(misses, len(order) - 1)]])


@dataclass(frozen=True)
class Ranges:
    """`floors` and `counts` are (K,): the least plausibility of each grade, and the samples that it was set by."""

    options: RangeOptions
    floors: np.ndarray
    counts: np.ndarray
    # All of those. One with several ratings counts for each of its grades.
    samples: int
    # (K + 1,), where those samples came in groups: how many hold each grade, and how many there are in all.
    groups: np.ndarray | None = None
    # Whether they came in groups that were not recorded, so that nothing is guaranteed.
    lacks_groups: bool = False
    of_ratings: bool = False

    def of(self, p: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and the highest class, each (n,). An empty range runs from 0 to -1."""
        inside = _plausibility(p, predicted, self.options.allow_empty) >= self.floors
        high = np.where(inside.any(axis=1), p.shape[1] - 1 - inside[:, ::-1].argmax(axis=1), -1)
        return inside.argmax(axis=1), high

    def widths(self, p: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """(n,): the grades in each range."""
        low, high = self.of(p, predicted)
        return high - low + 1

    def covers(self, graded: LabelledPredictions) -> np.ndarray:
        """For each entry of its ratings, and so for each sample where those are labels."""
        (low, high), ratings = self.of(graded.p, graded.predicted), graded.ratings
        return (low[ratings.samples] <= ratings.grades) & (ratings.grades <= high[ratings.samples])

    @property
    def units(self) -> np.ndarray:
        """(K + 1,): the groups, or else the samples, that a guarantee rests on: for each grade, and for all."""
        return np.append(self.counts, self.samples) if self.groups is None else self.groups

    @property
    def guaranteed(self) -> np.ndarray:
        """(K + 1,): the coverage within each grade that ranges by grade guarantee, and the others' over all samples."""
        return np.minimum(self.options.coverage, self.units / (self.units + 1))


def fit_ranges(fitted: LabelledPredictions, options: RangeOptions) -> Ranges:
    """From samples that did not train the model."""
    if len(fitted) < (needed := samples_needed(options.coverage)):
        most = math.floor(1000 * len(fitted) / (len(fitted) + 1)) / 1000
        raise UserError(
            f"A coverage of {100 * options.coverage:g}% needs at least {counted(needed, 'sample')} to calibrate "
            f"on, and there are {len(fitted):,}. Ask for at most {100 * most:g}%, or calibrate on more: train with a "
            "larger --val-share, or give other graded samples to cpl calibrate --on."
        )
    plausibility = _plausibility(fitted.p, fitted.predicted, options.allow_empty)
    ratings, classes = fitted.ratings.pooled, fitted.p.shape[1]
    of_truth, shares = plausibility[ratings.samples, ratings.grades], ratings.shares
    known = None if fitted.groups is None or UNKNOWN_GROUP in fitted.groups else fitted.groups
    # A sample with no group is one by itself.
    groups = ratings.samples if known is None else known[ratings.samples]
    floors = np.full(classes, _floor(of_truth, shares, groups, options.coverage))
    units = np.zeros(classes, int)
    for grade in np.unique(ratings.grades):
        has_grade = ratings.grades == grade
        units[grade] = len(np.unique(groups[has_grade]))
        if options.by_grade:
            own = _floor(of_truth[has_grade], shares[has_grade], groups[has_grade], options.coverage)
            floors[grade] = own if units[grade] >= needed else min(own, floors[grade])
    return Ranges(
        options,
        floors,
        np.bincount(ratings.grades, minlength=classes),
        len(fitted),
        None if known is None else np.append(units, len(np.unique(known))),
        lacks_groups=known is None and fitted.groups is not None,
        of_ratings=not ratings.are_labels,
    )


def range_options(coverage: float | None, by_grade: bool, allow_empty: bool) -> RangeOptions | None:
    """None where no range is asked for."""
    if coverage is None and not by_grade and not allow_empty:
        return None
    if coverage is not None and 1 < coverage < 100:
        raise UserError(f"Coverage is a share: for {coverage:g}%, write {coverage / 100:g}.")
    coverage = USUAL_COVERAGE if coverage is None else coverage
    return RangeOptions(coverage=coverage, by_grade=by_grade, allow_empty=allow_empty)


def range_names(ranges: Ranges, classes: np.ndarray, p: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """(n, 2): the lowest and the highest of the (K,) `classes`. An empty range has None."""
    bounds = np.stack(ranges.of(p, predicted), axis=1)
    if ranges.options.allow_empty:
        return np.where(bounds[:, 1:] < 0, np.array(None), classes[bounds])
    return classes[bounds]
