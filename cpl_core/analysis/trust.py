"""How far a run's grades can be trusted, in tables and in words."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from cpl_core.analysis.calibration import probability_scores, sharpened
from cpl_core.analysis.ranges import Ranges, samples_needed
from cpl_core.errors import listed
from cpl_core.runs.calibration import Calibration, Graded

_SCORES = {"rps": ("RPS", 4), "log_loss": ("Log loss", 3), "calibration_error": ("Calibration error", 3)}


def before_and_after(calibration: Calibration, graded: Graded) -> pd.DataFrame:
    """The rows "before" and "after", and a column for each of `probability_scores`."""
    both = {"before": graded.p, "after": sharpened(graded.p, calibration.sharpness)}
    return pd.DataFrame({when: probability_scores(p, graded.labels) for when, p in both.items()}).T


def calibration_text(groups: Mapping[str, Sequence[Calibration]]) -> pd.DataFrame:
    """A row for each name: the mean over its runs, on their test sets."""
    rows = []
    for name, calibrations in groups.items():
        if tested := [before_and_after(one, one.test) for one in calibrations if len(one.test)]:
            mean = pd.concat(tested).groupby(level=0).mean()
            rows.append(
                {"Method": name}
                | {
                    title: f"{mean[score]['before']:.{digits}f} → {mean[score]['after']:.{digits}f}"
                    for score, (title, digits) in _SCORES.items()
                }
            )
    return pd.DataFrame(rows)


def coverage_by_grade(ranges: Ranges, graded: Graded) -> np.ndarray:
    """(K, 3): each grade's samples, how many of them their range holds, and the sum of their ranges' widths."""
    sums = (None, ranges.covers(graded), ranges.widths(graded.p, graded.predicted))
    return np.stack([np.bincount(graded.labels, one, len(ranges.floors)) for one in sums], axis=1)


def pooled_coverage(ranges: Sequence[Ranges], graded: Sequence[Graded]) -> np.ndarray:
    """The same, summed over runs."""
    return np.sum([coverage_by_grade(*one) for one in zip(ranges, graded, strict=True)], axis=0)


def coverage_text(
    classes: Sequence[str], ranges: Sequence[Ranges], measured: Mapping[str, Sequence[Graded]]
) -> pd.DataFrame:
    """A row a grade, and one for all. `measured` holds graded samples for each run's ranges, by what to call them."""
    counts = np.mean([one.counts for one in ranges], axis=0)
    table = {"True grade": [*classes, "all"], "Calibrated on": [f"{n:,.0f}" for n in (*counts, counts.sum())]}
    if ranges[0].options.by_grade:
        table["Guaranteed"] = [
            *(f"{one:.0%}" for one in np.min([one.promised for one in ranges], axis=0)),
            "",
        ]
    for name, graded in measured.items():
        rows = [*(by_grade := pooled_coverage(ranges, graded)), by_grade.sum(axis=0)]
        if rows[-1][0]:
            table[f"Covered, {name}"] = [f"{held / n:.0%} of {n:,.0f}" if n else "" for n, held, _ in rows]
            table[f"Width, {name}"] = [f"{width / n:.2f}" if n else "" for n, _, width in rows]
    return pd.DataFrame(table)


def range_notes(classes: Sequence[str], ranges: Ranges, option: str = "--by-grade") -> list[str]:
    """`option` is how the reader asks for ranges by grade."""
    percent, needed = f"{100 * ranges.options.coverage:g}%", samples_needed(ranges.options.coverage)
    if not ranges.options.by_grade:
        return [
            f"The {percent} holds over all samples, and a rare grade can get far less. {option} asks it of each."
        ]
    rare = [name for name, count in zip(classes, ranges.counts, strict=True) if count < needed]
    text = (
        f"A coverage of {percent} needs {needed} samples of a grade to calibrate on. There are fewer of "
        f"{listed(rare)}, so less is guaranteed for those."
    )
    return [text] if rare else []
