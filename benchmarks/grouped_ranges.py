"""How often a 90% range holds the grade in new groups, in simulation.

python -m benchmarks.grouped_ranges
"""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from cpl_core.analysis.confidence.ranges import RangeOptions, fit_ranges
from cpl_core.runs.calibration import LabelledPredictions

_NEW_GROUPS = 20


def drawn_in_groups(rng: np.random.Generator, count: int) -> LabelledPredictions:
    """Five grades, read off with an error that the samples of a group mostly share."""
    groups = np.repeat(np.arange(count), rng.integers(5, 30, count))
    labels = rng.integers(0, 5, len(groups))
    read = labels + rng.normal(0, 0.8, count)[groups] + rng.normal(0, 0.2, len(groups))
    p = softmax(-((read[:, None] - np.arange(5)) ** 2), axis=1)
    return LabelledPredictions(p, p.argmax(axis=1), labels, groups)


def simulate(count: int, repeats: int) -> np.ndarray:
    """(2, 2): the coverage and the width, where samples are counted and where the `count` groups are."""
    rng, found = np.random.default_rng(0), []
    for _ in range(repeats):
        graded = drawn_in_groups(rng, count + _NEW_GROUPS)
        is_new = np.asarray(graded.groups) >= count
        fitted, new = graded.rows(~is_new), graded.rows(is_new)
        both = [fit_ranges(own, RangeOptions()) for own in (replace(fitted, groups=None), fitted)]
        found.append([(own.covers(new).mean(), own.widths(new.p, new.predicted).mean()) for own in both])
    return np.mean(found, axis=0)


if __name__ == "__main__":
    for count in (3, 5, 8, 9, 15, 30, 100):
        by_sample, by_group = (f"{covered:.1%}; {width:.2f}" for covered, width in simulate(count, 1000))
        print(f"{count} groups: counting samples {by_sample}, counting groups {by_group}")
