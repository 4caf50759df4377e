"""How far some runs' grades can be trusted. Results and Explore both show it."""

from collections.abc import Mapping, Sequence

import numpy as np
import streamlit as st

from cpl_core.analysis.confidence import tables
from cpl_core.analysis.confidence.calibration import errors_after_handing_over, reliability, sharpened
from cpl_core.analysis.confidence.ranges import USUAL_COVERAGE, RangeOptions, Ranges, fit_ranges
from cpl_core.common.errors import UserError, quoted
from cpl_core.common.locations import read_only
from cpl_core.data.ratings import joined_truth
from cpl_core.exports.charts.trust import bars_chart, handing_over_chart, reliability_chart
from cpl_core.runs.calibration import Calibration, calibration_of
from cpl_core.runs.reader import Run
from parts.common import choices
from parts.common.charts import show_chart
from parts.common.installing import can_train
from parts.common.labels import LABELS
from parts.common.library import run_name
from parts.common.links import button_link
from parts.common.messages import as_text, mistakes_shown, show_notes
from parts.common.tables import show_table
from parts.results.importance import show_importance

# An MAE of fewer samples than this is mostly chance, so the curve ends there.
_FEWEST_LEFT = 30
Calibrated = Mapping[str, Sequence[Calibration]]


def choose_ranges() -> RangeOptions:
    help = "How often a range must hold the true grade."
    percent = choices.number(
        "coverage", LABELS["coverage"], 100 * USUAL_COVERAGE, 50.0, 99.9, step=1.0, help=help, width=130
    )
    help = "Reach it within each true grade. The ranges get wider."
    return RangeOptions(
        coverage=percent / 100, by_grade=choices.tick("by_grade", LABELS["by_grade"], help=help)
    )


def show_how_to_calibrate(runs: Sequence[Run]) -> None:
    if read_only():
        st.info(
            as_text(f"{runs[0].title} is not calibrated. Whoever hosts this can add that with cpl calibrate.")
        )
        return
    st.info(as_text(f"{runs[0].title} was stored without calibration. This adds it, and trains nothing:"))
    folders = dict.fromkeys(run.path if len(runs) == 1 else run.path.parent for run in runs)
    st.code("\n".join(f"cpl calibrate {quoted(folder)}" for folder in folders), "bash", wrap_lines=True)


def show_range_notes(classes: Sequence[str], ranges: Ranges) -> None:
    if shortfalls := tables.range_warnings(classes, ranges):
        show_notes(shortfalls)
    else:
        st.caption(as_text(" ".join(tables.range_notes(classes, ranges, "“For each grade”"))))


def _show_reliability(calibrations: Sequence[Calibration]) -> None:
    truth = joined_truth([calibration.test.truth for calibration in calibrations])
    before = np.concatenate([calibration.test.p for calibration in calibrations])
    after = np.concatenate(
        [sharpened(calibration.test.p, calibration.sharpness) for calibration in calibrations]
    )
    st.markdown("**Is it as right as it says?**")
    show_chart(reliability_chart(reliability(before, truth), reliability(after, truth)), in_column=True)
    st.caption("On the dotted line, a probability means what it says. Larger dots hold more samples.")


def _show_widths(calibrated: Calibrated, ranges: Mapping[str, list[Ranges]], chosen: str) -> None:
    count, covered, width = np.transpose(
        [
            tables.pooled_coverage(ranges[name], [run.test for run in calibrated[name]]).sum(axis=0)
            for name in ranges
        ]
    )
    texts = [
        f"{grades:.2f}, covers {share:.0%}"
        for grades, share in zip(width / count, covered / count, strict=True)
    ]
    st.markdown("**How wide are the ranges?**")
    marked = [name == chosen for name in ranges]
    show_chart(bars_chart(list(ranges), width / count, texts, marked, "grades in a range"), in_column=True)
    st.caption("At the same coverage, narrower is better.")


def _handing_over_text(shares: np.ndarray, errors: np.ndarray, wanted: float, samples: int) -> str:
    if not len(enough := np.flatnonzero(errors <= wanted)):
        return (
            f"No share is enough. With {shares[-1]:.0%} handed over the MAE is {errors[-1]:.3f}, and beyond that "
            "too few samples are left to tell."
        )
    share, error = shares[enough[0]], errors[enough[0]]
    left = round((1 - share) * samples)
    return f"Hand over **{share:.0%}**. The MAE of the other {left:,} test samples is {error:.3f}."


def _show_handing_over(calibrated: Calibrated, chosen: str) -> None:
    st.markdown("**What if a person grades the least sure?**")
    # Seeds may test the same samples again, so only one run's count.
    samples = min(len(run.test) for run in calibrated[chosen])
    if samples <= _FEWEST_LEFT:
        st.caption(f"The test set has only {samples} samples, which is too few to tell.")
        return
    shares = np.arange(int(100 * min(0.9, 1 - _FEWEST_LEFT / samples)) + 1) / 100
    errors = {
        name: np.mean([errors_after_handing_over(run.test, run.sharpness, shares) for run in own], axis=0)
        for name, own in calibrated.items()
    }
    show_chart(handing_over_chart(shares, errors, chosen), in_column=True)
    st.caption("The samples with the highest expected error go first. Grey lines are the other methods.")
    wanted = choices.number(
        "mae", "The MAE that you can accept", None, 0.0, 1000.0, step=0.05, placeholder="such as 0.1"
    )
    if wanted is not None:
        st.markdown(_handing_over_text(shares, errors[chosen], wanted, samples))


def _show_calibrated(calibrated: Calibrated, chosen: str, classes: list[str], options: RangeOptions) -> None:
    ranges, refusal = {}, ""
    for name, own in calibrated.items():
        try:
            ranges[name] = [fit_ranges(calibration.fitted, options) for calibration in own]
        except UserError as error:
            refusal = str(error)
    left, middle, right = st.columns([3, 4, 3], gap="medium")
    with left:
        _show_reliability(calibrated[chosen])
    with middle:
        if ranges:
            _show_widths(calibrated, ranges, chosen)
        show_notes([refusal] if refusal else [])
    with right:
        _show_handing_over(calibrated, chosen)
    left, right = st.columns(2, gap="medium")
    if chosen in ranges:
        left.markdown("**How often does the range hold each true grade?**")
        count = len(calibrated[chosen])
        tests = {
            "test set" if count == 1 else f"all {count} test sets": [run.test for run in calibrated[chosen]]
        }
        weakest = min(ranges[chosen], key=lambda run: (not run.lacks_groups, run.units[-1]))
        with left:
            show_table(tables.coverage_text(classes, ranges[chosen], tests))
            show_range_notes(classes, weakest)
    with right:
        st.markdown("**Before → after calibration.** Lower is better.")
        show_table(tables.calibration_text(calibrated))


def _show_untested(run: Run, calibration: Calibration, options: RangeOptions) -> None:
    if vote := run.info.vote:
        st.info(
            "This winner was fitted on all the data. Its figures and its ranges come from the comparison's test "
            f"folds. {as_text(vote.expectation)}"
        )
    else:
        st.info("This run has no test set to measure on.")
    ranges = fit_ranges(calibration.fitted, options)
    st.markdown("**How often does the range hold each true grade?**")
    show_table(tables.coverage_text(run.info.classes, [ranges], tables.measured_on(calibration)))
    show_range_notes(run.info.classes, ranges)


def show_trust(groups: Mapping[str, Sequence[Run]]) -> None:
    """`groups` holds the runs of each method, by its title. Their seeds and folds are pooled."""
    ended = {name: [run for run in runs if run.progress.status != "running"] for name, runs in groups.items()}
    if not (ended := {name: runs for name, runs in ended.items() if runs}):
        st.info("A run is calibrated when it has finished.")
        return
    with mistakes_shown():
        _show_trust(ended)


def _show_trust(ended: Mapping[str, Sequence[Run]]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        # A run's title can be changed, and its folder's name cannot.
        titles = {name if len(runs) > 1 else run_name(runs[0].path): name for name, runs in ended.items()}
        chosen = titles[choices.select("method", "Method", titles, width=320)]
        options, first = choose_ranges(), ended[chosen][0]
        if first.info.kind and not first.info.data.in_memory and can_train():
            button_link("predict", "Find doubtful labels", run=run_name(first.path), section="labels")
    with mistakes_shown():
        found = {run.path: calibration_of(run) for runs in ended.values() for run in runs}
        tested = {
            name: [calibration for run in runs if (calibration := found[run.path]) and len(calibration.test)]
            for name, runs in ended.items()
        }
        if lacking := [run for runs in ended.values() for run in runs if not found[run.path]]:
            show_how_to_calibrate(lacking)
        if tested[chosen]:
            st.caption("Calibrated on the validation set, and measured here on the test set.")
            _show_calibrated(
                {name: own for name, own in tested.items() if own}, chosen, first.info.classes, options
            )
        elif calibration := found[first.path]:
            _show_untested(first, calibration, options)
    with mistakes_shown():
        show_importance(first)
