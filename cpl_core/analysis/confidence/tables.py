"""How far a run's grades can be trusted, in tables and in words."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from cpl_core.analysis.confidence.calibration import probability_scores, sharpened
from cpl_core.analysis.confidence.ranges import Ranges, samples_needed
from cpl_core.common.errors import listed
from cpl_core.runs.calibration import Calibration, LabelledPredictions

_SCORES = {"rps": ("RPS", 4), "log_loss": ("Log loss", 3), "calibration_error": ("Calibration error", 3)}


def before_and_after(calibration: Calibration, graded: LabelledPredictions) -> pd.DataFrame:
    """The rows "before" and "after", and a column for each of `probability_scores`."""
    both = {"before": graded.p, "after": sharpened(graded.p, calibration.sharpness)}
    return pd.DataFrame({when: probability_scores(p, graded.truth) for when, p in both.items()}).T


def calibration_text(groups: Mapping[str, Sequence[Calibration]]) -> pd.DataFrame:
    """A row for each name: the mean over its runs, on their test sets."""
    rows = []
    for name, calibrations in groups.items():
        if tested := [before_and_after(run, run.test) for run in calibrations if len(run.test)]:
            mean = pd.concat(tested).groupby(level=0).mean()
            rows.append(row := {"Method": name})
            for score, (title, digits) in _SCORES.items():
                row[title] = f"{mean[score]['before']:.{digits}f} → {mean[score]['after']:.{digits}f}"
    return pd.DataFrame(rows)


def coverage_by_grade(ranges: Ranges, graded: LabelledPredictions) -> np.ndarray:
    """(K, 3): each grade's samples, how many of them their range holds, and the sum of their ranges' widths.

    A sample with several ratings is split among their grades.
    """
    ratings = graded.ratings
    sums = (1, ranges.covers(graded), ranges.widths(graded.p, graded.predicted)[ratings.samples])
    return np.stack(
        [np.bincount(ratings.grades, terms * ratings.shares, len(ranges.floors)) for terms in sums], axis=1
    )


def pooled_coverage(ranges: Sequence[Ranges], graded: Sequence[LabelledPredictions]) -> np.ndarray:
    """The same, summed over runs."""
    return np.sum([coverage_by_grade(*pair) for pair in zip(ranges, graded, strict=True)], axis=0)


def measured_on(calibration: Calibration) -> dict[str, list[LabelledPredictions]]:
    """For `coverage_text`. Without a test set, the samples that calibrate still show which grades are covered less."""
    if len(calibration.test):
        return {"test set": [calibration.test]}
    return {"those samples": [calibration.fitted]}


def coverage_text(
    classes: Sequence[str], ranges: Sequence[Ranges], measured: Mapping[str, Sequence[LabelledPredictions]]
) -> pd.DataFrame:
    """A row a grade, and one for all. `measured` holds graded samples for each run's ranges, by what to call them."""
    counts = np.mean([[*run.counts, run.samples] for run in ranges], axis=0)
    each_run = ", each run" * (len(ranges) > 1)
    table = {"True grade": [*classes, "all"], f"Calibrated on{each_run}": [f"{n:,.0f}" for n in counts]}
    if groups := [run.groups for run in ranges if run.groups is not None]:
        table[f"In groups{each_run}"] = [f"{n:,.0f}" for n in np.mean(groups, axis=0)]
    by_grade = ranges[0].options.by_grade
    if (by_grade or groups) and not any(run.lacks_groups for run in ranges):
        *each, overall = (f"{share:.0%}" for share in np.min([run.guaranteed for run in ranges], axis=0))
        table["Guaranteed"] = [*each, ""] if by_grade else [*[""] * len(each), overall]
    for name, graded in measured.items():
        rows = [*(sums := pooled_coverage(ranges, graded)), sums.sum(axis=0)]
        if rows[-1][0]:
            table[f"Covered, {name}"] = [f"{held / n:.0%} of {n:,.0f}" if n else "" for n, held, _ in rows]
            table[f"Width, {name}"] = [f"{width / n:.2f}" if n else "" for n, _, width in rows]
    return pd.DataFrame(table)


def range_warnings(classes: Sequence[str], ranges: Ranges) -> list[str]:
    """Where less is guaranteed than was asked for."""
    percent, needed = f"{100 * ranges.options.coverage:g}%", samples_needed(ranges.options.coverage)
    if ranges.lacks_groups:
        return [
            f"The {percent} is not guaranteed for new groups, and the ranges may cover far less: this run's samples "
            "come in groups, which its calibration does not hold. Add them with cpl calibrate, which needs the "
            "run's data, or with --on a table that has the group column."
        ]
    *of_grades, units = ranges.units
    if units < needed:
        within = ", and no more within any grade" if ranges.options.by_grade else ""
        return [
            f"A coverage of {percent} in new groups needs {needed} groups to calibrate on, and this run has {units}. "
            f"So only {math.floor(1000 * ranges.guaranteed[-1]) / 10:g}% is guaranteed{within}. Train with a larger "
            "--val-share, or give more groups to cpl calibrate --on."
        ]
    rare = [name for name, count in zip(classes, of_grades, strict=True) if count < needed]
    unit = "samples of" if ranges.groups is None else "groups with"
    text = (
        f"A coverage of {percent} needs {needed} {unit} a grade to calibrate on. There are fewer of "
        f"{listed(rare)}, so less is guaranteed for those."
    )
    return [text] if rare and ranges.options.by_grade else []


def range_notes(classes: Sequence[str], ranges: Ranges, option: str = "--by-grade") -> list[str]:
    """Those warnings, or else what the coverage means. `option` is how the reader asks for ranges by grade."""
    if (shortfalls := range_warnings(classes, ranges)) or ranges.options.by_grade:
        return shortfalls
    scope = "over all samples"
    if ranges.groups is not None:
        scope = "on average over new groups, of which a sample and its copies are one"
    scope += " for the grade of any one rater" * ranges.of_ratings
    return [
        f"The {100 * ranges.options.coverage:g}% holds {scope}, and a rare grade can get far less. "
        f"{option} asks it of each."
    ]
