"""Intervals, corrections, ranks and verdicts, against known values and against simulation."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.false_alarms import TRUE_GAPS, Case, erratic, simulate, steady, unsteady
from cpl_core.analysis.inference import rankings
from cpl_core.analysis.inference.differences import judge
from cpl_core.analysis.inference.significance import (
    Noise,
    critical_difference,
    estimates,
    holm,
    margin,
    repeat_noise,
)
from cpl_core.analysis.metrics import median_class, ranked_probability_score
from cpl_core.analysis.reports import verdicts
from cpl_core.analysis.scores.table import fold_scores


def scores_of(maes, data="d", condition="plain", val=None):
    """Ten folds' scores for each method, around its MAE."""
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {"data": data, "condition": condition, "method": method, "repeat": place // 5, "fold": place % 5}
        | {"mae": mae + rng.normal(0, 0.005), "val_mae": (val or maes)[method]}
        for method, mae in maes.items()
        for place in range(10)
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "case",
    [
        Case(unsteady, 2, 80, "folds", 2),
        Case(unsteady, 3, 150, "folds", 2, group=5),
        Case(steady, 4, 200, "fixed", 10),
        Case(steady, 6, 40, "seeds", 5),
        Case(erratic, 8, 600, "fixed", 2),
    ],
)
def test_equal_methods_are_seldom_called_different(case):
    ours, plain, _ = simulate(case, 120)
    # So few data sets cannot show 5%; the benchmark does.
    assert ours <= 0.075 and plain > 0.15


@pytest.mark.slow
def test_a_gap_of_a_fifth_of_a_grade_is_found_among_thirty_methods():
    found, _, gap = simulate(TRUE_GAPS[0], 20)
    assert found >= 0.8 and gap == pytest.approx(-0.2, abs=0.03)


@given(
    st.lists(
        st.tuples(st.floats(-5, 5), st.floats(0.1, 2), st.floats(0, 2), st.integers(1, 9)),
        min_size=1,
        max_size=6,
    )
)
def test_an_interval_leaves_out_zero_just_where_the_verdict_does(described):
    noises = [Noise(mean, samples, 50, fits, 0.2, freedom) for mean, samples, fits, freedom in described]
    for own in estimates(noises):
        assert (own.p_holm < 0.05) == (not own.low <= 0 <= own.high)


def test_equal_gaps_have_no_interval_of_zero_width():
    pair, many = (repeat_noise(np.full(count, -2 / 30), 200 / 30, 30) for count in (2, 10))
    # Two of thirty samples differ by one class.
    error = np.r_[-1, -1, np.zeros(28)].std() * np.sqrt((1 / 10 + 30 / 170) / 30)
    assert pair is None and margin(many) == pytest.approx(stats.t.ppf(0.975, 4) * error)


def test_without_the_samples_the_interval_is_students_widened_by_nadeau_and_bengios_factor():
    gaps = np.random.default_rng(0).normal(0.1, 1, 10)
    (found,), error = estimates([repeat_noise(gaps, 5)]), gaps.std(ddof=1) * np.sqrt(1 / 10 + 1 / 4)
    assert (found.low, found.high) == pytest.approx(stats.t.interval(0.95, 4, gaps.mean(), error))
    assert found.p == pytest.approx(2 * stats.t.sf(abs(gaps.mean()) / error, 4))


def test_holms_correction():
    assert holm(np.array([0.04, 0.01, 0.03, 0.005, 0.9])) == pytest.approx([0.09, 0.04, 0.09, 0.025, 0.9])
    assert list(holm(np.array([0.6, 0.7]))) == [1, 1]


def test_ranks_friedman_and_the_critical_difference():
    # Demšar's (2006) worked example has 4 methods on 14 data sets.
    assert critical_difference(4, 14) == pytest.approx(1.25, abs=0.005)
    maes = np.random.default_rng(0).integers(0, 4, (9, 4)) / 10
    rows = [scores_of(dict(zip("abcd", row, strict=True)), str(place)) for place, row in enumerate(maes)]
    ranked = rankings.ranks(pd.concat(rows).assign(mae=lambda scores: scores["val_mae"]))
    assert (ranked == stats.rankdata(maes, axis=1)).all(axis=None)
    assert rankings.friedman_p(ranked) == pytest.approx(stats.friedmanchisquare(*maes.T).pvalue)
    assert rankings.rank_ties(pd.Series([1, 1.5, 2.4, 2.45, 5]), 1) == [(1, 1.5), (1.5, 2.45)]


def test_the_best_variant_is_chosen_on_validation_and_not_on_the_test():
    scores = scores_of(
        {"hard-linear": 0.3, "hard-semicircular": 0.5}, val={"hard-linear": 2, "hard-semicircular": 1}
    )
    chosen = rankings.with_chosen(scores).query("method == 'best-cpl'")
    assert chosen["mae"].mean() == pytest.approx(0.5, abs=0.01)


def test_a_layout_gains_over_the_control_of_its_own_similarity():
    maes = {
        "upl-euclidean": 0.5,
        "upl-cosine": 0.7,
        "hard-linear": 0.5,
        "hard-semicircular": 0.6,
        "sord": 0.4,
    }
    over_control, over_baseline = (
        rankings.gains(fold_scores(scores_of(maes), 5), name) for name in rankings.AGAINST
    )
    assert list(over_control["gain"]) == pytest.approx([0, 0.1], abs=0.01)
    assert list(over_control["p_holm"] < 0.05) == [False, True]
    assert list(over_baseline["gain"]) == pytest.approx([-0.1, -0.2], abs=0.01)


@pytest.mark.parametrize(
    ("linear", "opening"),
    [
        (
            0.4,
            "On d, a layout helps: Hard-Linear beats UPL (Euclidean), the control, by more than the noise. ",
        ),
        (
            0.5,
            "On d, no layout beats UPL (Euclidean), the control, by more than the noise. "
            "The data leaves room for a layout to gain up to 0.0",
        ),
        (
            0.6,
            "On d, no layout beats UPL (Euclidean), the control, by more than the noise, and Hard-Linear is worse. ",
        ),
    ],
)
def test_the_verdict_says_wins_and_losses_alike(linear, opening):
    scores = scores_of({"upl-euclidean": 0.5, "hard-linear": linear, "random-forest": 0.3})
    table = judge(fold_scores(scores, 5), "upl-euclidean")
    said = verdicts.verdict("d", table, "upl-euclidean")
    assert said.startswith(opening) and "from Random forest" in said


@given(st.lists(st.floats(0.01, 1), min_size=2, max_size=9))
def test_the_median_has_the_least_expected_error(weights):
    p, ranks = np.array([weights]) / sum(weights), np.arange(len(weights))
    expected = p[0] @ abs(ranks[:, None] - ranks)
    assert expected[median_class(p)[0]] == pytest.approx(expected.min())


def test_the_ranked_probability_score():
    assert ranked_probability_score(np.array([1]), np.array([[0.2, 0.5, 0.3]])) == pytest.approx(
        (0.04 + 0.09) / 2
    )
    assert [ranked_probability_score(np.array([0]), row[None]) for row in np.eye(3)] == [0, 0.5, 1]
