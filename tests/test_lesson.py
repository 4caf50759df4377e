"""The lesson's claims, which a re-recorded demo could break."""

import numpy as np

from cpl_core import find_runs
from cpl_core.analysis import comparisons, published
from cpl_core.locations import DEMOS
from cpl_core.methods.catalog import CPL_METHODS
from cpl_core.projections.umap_cache import read_umap
from cpl_core.viewer.lesson import evidence, steps
from cpl_core.viewer.lesson.evidence import Moment, end_of
from cpl_core.viewer.views import LOG_STEPS


def ringed(step, view):
    moment = Moment(view, view.epochs.index(step.initial["epoch"]))
    return moment, view.run.tracked.rows.tolist().index(int(step.initial["sample"].split(".")[1]))


def test_the_demos_are_whole_and_small():
    runs, broken = find_runs(DEMOS, check=True)
    assert not broken and all(run.status == "finished" and read_umap(run) for run in runs)
    assert sum(path.stat().st_size for path in DEMOS.rglob("*") if path.is_file()) <= 15e6


def test_equal_accuracy_hides_a_large_gap_in_mae():
    near, far = map(end_of, steps.why_order_matters().views)
    assert round(near.measure("accuracy"), 2) == round(far.measure("accuracy"), 2)
    assert far.measure("mae") > 2 * near.measure("mae") and near.measure("mae") < 1.3 * (
        1 - near.measure("accuracy")
    )


def test_free_proxies_tangle_and_the_ringed_sample_has_two_clear_peaks():
    step = steps.free_proxies_tangle()
    end, index = ringed(step, step.views[0])
    assert end.measure("order_violations", "layout") > 0.2 and end.measure("unimodal") < 0.3
    assert evidence.second_peaks(end)[index] > 0.15
    red = (step.views[0].arrays["peak_kind"][-1] == 2).mean()
    assert step.initial["colour"] == "peaks" and f"**{red:.0%}** of the samples it is clear" in step.text


def test_the_line_keeps_its_promise_and_the_semicircle_breaks_it_in_its_empty_half():
    step = steps.line_and_semicircle()
    line, arc = step.views
    moment, index = ringed(step, arc)
    assert (line.arrays["peaks"] == 1).all()
    points, proxies = (stack[moment.position] for stack in arc.picture("linear"))
    assert points[index] @ proxies.mean(axis=0) < 0
    assert set(arc.arrays["p"][moment.position, index].argsort()[:2]) == {0, len(proxies) - 1}
    assert np.ptp(arc.arrays["q"], axis=0).max() <= 1


def test_poisson_gaps_are_widest_at_the_low_end_and_binomial_ends_are_alike():
    poisson, binomial = steps.soft_layouts().views
    gaps, alike = (
        np.linalg.norm(np.diff(view.arrays["proxies"][-1], axis=0), axis=1) for view in (poisson, binomial)
    )
    assert gaps.argmax() == 0 and 0.7 < alike[0] / alike[-1] < 1.4
    own_share = np.exp(poisson.arrays["u"].diagonal() / -LOG_STEPS)
    assert own_share[0] > own_share[3] > own_share[6]


def test_both_faults_collapse_the_proxies():
    soft, no_alpha, line, through_q = map(end_of, steps.what_breaks().views)
    assert [evidence.count_clumps(end) for end in (soft, line, through_q)] == [8, 8, 1]
    assert evidence.count_clumps(no_alpha) <= 3
    assert min(soft.measure("accuracy"), line.measure("accuracy")) > 0.85
    assert max(no_alpha.measure("accuracy"), through_q.measure("accuracy")) < 0.4


def test_umap_bends_the_line():
    view = steps.umap_bends().views[0]
    linear, umap = (evidence.straightness(view.picture(name)[1][-1]) for name in ("linear", "umap"))
    assert linear > 0.999 and umap < 0.8


def test_every_published_cpl_variant_has_a_lower_mae_than_both_controls():
    for column in range(3):
        worst = max(published.RESULTS[method][column][1] for method in CPL_METHODS)
        assert worst < min(published.RESULTS[method][column][1] for method in ("upl-euclidean", "upl-cosine"))


def test_the_line_finds_a_hidden_grade_that_the_control_never_does():
    free, line, plain = (evidence.hidden_found(end_of(view)) for view in steps.a_grade_never_seen().views)
    assert free[0] == 0 and min(line[0], plain[0]) > line[1] / 4


def test_the_measured_gains_are_largest_where_the_lesson_says_and_regression_matches_them():
    comparison = evidence.measured("map")
    gains = comparisons.gains(comparison.scores, comparison.info.folds, "control")
    largest = set(gains.groupby("condition")["gain"].max().nlargest(2).index)
    assert largest == {"train_size=40", "hide_class=3"}
    maes = comparison.scores.pivot_table("mae", "method", "condition")[list(largest)]
    assert (maes.loc["regression"] <= maes.loc[list(CPL_METHODS)].min()).all()
