"""Intervals, corrections, ranks and verdicts, against known values and against simulation."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.false_alarms import false_alarms, least_squares, nearest_neighbour, seed_alarms
from cpl_core.analysis import comparisons, verdicts
from cpl_core.analysis.differences import judge
from cpl_core.analysis.metrics import median_class, ranked_probability_score
from cpl_core.analysis.scores import fold_scores
from cpl_core.analysis.significance import critical_difference, family_p, holm, mean_gap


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
    ("learner", "methods"), [(least_squares, 2), (nearest_neighbour, 2), (least_squares, 6)]
)
def test_equal_methods_are_called_different_at_most_5_percent_of_the_time(learner, methods):
    corrected, plain = false_alarms(learner, methods, repeats=2, data_sets=400, samples=80)
    assert corrected <= 0.05 and plain > 0.1


@pytest.mark.parametrize(("samples", "signal", "is_fixed"), [(40, 0, False), (80, 0, True), (80, 0.8, False)])
def test_eight_equal_methods_have_no_winner_with_2_to_10_seeds(samples, signal, is_fixed):
    corrected, plain, _ = seed_alarms(least_squares, samples, np.full(8, signal), 12, is_fixed)
    # So few tables cannot show 5% for each count of seeds; the benchmark does.
    assert corrected.mean() <= 0.05 and plain.mean() > 0.2


def test_a_method_that_is_truly_ahead_is_found_with_five_seeds():
    corrected, _, beaten = seed_alarms(least_squares, 600, np.append(np.full(7, 0.4), 1.2), 8)
    assert corrected[3:].min() > 0.8 and beaten.min() > 0.8


def test_equal_gaps_have_no_interval_of_zero_width():
    pair, many = (mean_gap(np.full(count, -2 / 30), 200 / 30, 30) for count in (2, 10))
    assert pair.p == 1 and np.isnan(pair.low)
    # Two of thirty samples differ by one class.
    error = np.r_[-1, -1, np.zeros(28)].std() * np.sqrt((1 / 10 + 30 / 170) / 30)
    assert (many.low, many.high) == pytest.approx(stats.t.interval(0.95, 4, -2 / 30, error))
    assert mean_gap(np.full(10, -1.0), 5, 30).p < 0.001


def test_the_interval_is_students_widened_by_nadeau_and_bengios_factor():
    gaps = np.random.default_rng(0).normal(0.1, 1, 10)
    plain, corrected, known = mean_gap(gaps), mean_gap(gaps, folds=5), stats.ttest_1samp(gaps, 0)
    assert (plain.low, plain.high, plain.p) == pytest.approx((*known.confidence_interval(), known.pvalue))
    error = gaps.std(ddof=1) * np.sqrt(1 / 10 + 1 / 4)
    assert (corrected.low, corrected.high) == pytest.approx(stats.t.interval(0.95, 4, gaps.mean(), error))
    assert mean_gap(np.zeros(4), 2).p == 1


def test_holms_correction():
    assert holm(np.array([0.04, 0.01, 0.03, 0.005, 0.9])) == pytest.approx([0.09, 0.04, 0.09, 0.025, 0.9])
    assert list(holm(np.array([0.6, 0.7]))) == [1, 1]


def test_equal_gaps_leave_the_others_corrections_as_they_were_stored():
    gaps = [np.array(own) for own in ([0.5, 0.5], [0.9, 1], [0.0, 0.0])]
    assert family_p(gaps, np.array([1, 0.02, 1])) == pytest.approx([1, 0.04, 1])


def test_ranks_friedman_and_the_critical_difference():
    # Demšar's (2006) worked example has 4 methods on 14 data sets.
    assert critical_difference(4, 14) == pytest.approx(1.25, abs=0.005)
    maes = np.random.default_rng(0).integers(0, 4, (9, 4)) / 10
    rows = [scores_of(dict(zip("abcd", row, strict=True)), str(place)) for place, row in enumerate(maes)]
    ranked = comparisons.ranks(pd.concat(rows).assign(mae=lambda scores: scores["val_mae"]))
    assert (ranked == stats.rankdata(maes, axis=1)).all(axis=None)
    assert comparisons.friedman_p(ranked) == pytest.approx(stats.friedmanchisquare(*maes.T).pvalue)
    assert comparisons.rank_ties(pd.Series([1, 1.5, 2.4, 2.45, 5]), 1) == [(1, 1.5), (1.5, 2.45)]


def test_the_best_variant_is_chosen_on_validation_and_not_on_the_test():
    scores = scores_of(
        {"hard-linear": 0.3, "hard-semicircular": 0.5}, val={"hard-linear": 2, "hard-semicircular": 1}
    )
    chosen = comparisons.with_chosen(scores).query("method == 'best-cpl'")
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
        comparisons.gains(scores_of(maes), 5, name) for name in comparisons.AGAINST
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
        (0.5, "On d, no layout beats UPL (Euclidean), the control, by more than the noise. "),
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
