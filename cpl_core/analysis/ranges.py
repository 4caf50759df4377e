"""A lowest and a highest plausible grade, by split conformal prediction.

A grade is as plausible as the highest P at or beyond it, on the side where that is lower. So the grades above
any floor lie side by side, and the floor is set so that enough true grades of unseen samples reach it.
"""

import math
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from cpl_core.analysis.metrics import between_peaks
from cpl_core.errors import UserError, counted
from cpl_core.runs.calibration import Graded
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
    """n samples can promise no more than n / (n + 1)."""
    return math.ceil(coverage / (1 - coverage) - _ROUNDING)


def _plausibility(p: np.ndarray, predicted: np.ndarray, allow_empty: bool) -> np.ndarray:
    """(n, K). The prediction outranks every probability, unless a range may be empty."""
    is_certain = (np.arange(p.shape[1]) == predicted[:, None]) & (not allow_empty)
    return between_peaks(np.where(is_certain, 2.0, p.astype(np.float32)))


def _floor(of_truth: np.ndarray, coverage: float) -> float:
    """The lowest value where there are too few."""
    misses = math.floor((1 - coverage) * (len(of_truth) + 1) + _ROUNDING)
    return float(np.sort(of_truth)[max(0, min(misses, len(of_truth)) - 1)])


@dataclass(frozen=True)
class Ranges:
    """`floors` and `counts` are (K,): the least plausibility of each grade, and the samples that it was set by."""

    options: RangeOptions
    floors: np.ndarray
    counts: np.ndarray

    def of(self, p: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and the highest class, each (n,). An empty range runs from 0 to -1."""
        inside = _plausibility(p, predicted, self.options.allow_empty) >= self.floors
        high = np.where(inside.any(axis=1), p.shape[1] - 1 - inside[:, ::-1].argmax(axis=1), -1)
        return inside.argmax(axis=1), high

    def widths(self, p: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """(n,): the grades in each range."""
        low, high = self.of(p, predicted)
        return high - low + 1

    def covers(self, graded: Graded) -> np.ndarray:
        low, high = self.of(graded.p, graded.predicted)
        return (low <= graded.labels) & (graded.labels <= high)

    @property
    def promised(self) -> np.ndarray:
        """(K,): the coverage within each grade that ranges by grade guarantee."""
        return np.minimum(self.options.coverage, self.counts / (self.counts + 1))


def fit_ranges(fitted: Graded, options: RangeOptions) -> Ranges:
    """From samples that did not train the model."""
    if len(fitted) < (needed := samples_needed(options.coverage)):
        most = math.floor(1000 * len(fitted) / (len(fitted) + 1)) / 1000
        raise UserError(
            f"A coverage of {options.coverage:g} needs at least {counted(needed, 'sample')} to calibrate on, and "
            f"there are {len(fitted):,}. Ask for at most {most:g}, or calibrate on more: train with a larger "
            "--val-share, or give other graded samples to cpl calibrate --on."
        )
    plausibility = _plausibility(fitted.p, fitted.predicted, options.allow_empty)
    of_truth, counts = (
        plausibility[np.arange(len(fitted)), fitted.labels],
        np.bincount(fitted.labels, minlength=fitted.p.shape[1]),
    )
    floors = np.full(len(counts), _floor(of_truth, options.coverage))
    for grade in np.flatnonzero(counts) if options.by_grade else ():
        own = _floor(of_truth[fitted.labels == grade], options.coverage)
        floors[grade] = own if counts[grade] >= needed else min(own, floors[grade])
    return Ranges(options, floors, counts)


def range_options(coverage: float | None, by_grade: bool, allow_empty: bool) -> RangeOptions | None:
    """None where no range is asked for."""
    if coverage is None and not by_grade and not allow_empty:
        return None
    if coverage is not None and 1 < coverage < 100:
        raise UserError(f"Coverage is a share: for {coverage:g}%, write {coverage / 100:g}.")
    return RangeOptions(
        coverage=USUAL_COVERAGE if coverage is None else coverage, by_grade=by_grade, allow_empty=allow_empty
    )


def range_names(ranges: Ranges, classes: np.ndarray, p: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """(n, 2): the lowest and the highest of the (K,) `classes`. An empty range has None."""
    bounds = np.stack(ranges.of(p, predicted), axis=1)
    return (
        np.where(bounds[:, 1:] < 0, np.array(None), classes[bounds])
        if ranges.options.allow_empty
        else classes[bounds]
    )
