"""What is said of raters, held to plain loops and to simulated people."""

from itertools import permutations

import numpy as np
import pytest

from cpl_core.analysis.raters import agreement
from cpl_core.analysis.raters.thresholds import rater_thresholds
from cpl_core.data.ratings import Ratings

K = 5


def panel(seed, samples=40, people=4, gaps=0.55):
    """(samples, people) grades, with NaN for a gap. Each sample has a grade."""
    rng = np.random.default_rng(seed)
    grades = (rng.integers(0, K, (samples, 1)) + rng.normal(size=(samples, people))).round().clip(0, K - 1)
    is_gap = rng.random(grades.shape) < gaps
    is_gap[np.arange(samples), rng.integers(0, people, samples)] = False
    return np.where(is_gap, np.nan, grades)


def as_ratings(table, named=True):
    samples, people = np.nonzero(~np.isnan(table))
    names = [f"r{person}" for person in range(table.shape[1])]
    ratings = Ratings.gathered(samples, table[samples, people], None, people, names)
    return ratings if named else ratings.pooled


@pytest.mark.parametrize("seed", range(3))
def test_ratings_are_indexed_stored_and_summed_up_as_their_table_is(seed):
    table, rows = panel(seed), np.random.default_rng(seed).integers(0, 40, 25)
    ratings = Ratings.stored(as_ratings(table)[rows].arrays("test_"), "test_")
    assert ratings.names == ("r0", "r1", "r2", "r3") and len(ratings) == 25
    np.testing.assert_equal(ratings.votes(K), (table[rows, :, None] == np.arange(K)).sum(axis=1))
    np.testing.assert_equal(ratings.medians, np.nanquantile(table[rows], 0.5, axis=1, method="lower"))
    np.testing.assert_equal(ratings.span, (np.nanmin(table[rows], axis=1), np.nanmax(table[rows], axis=1)))
    np.testing.assert_allclose(ratings.errors(rows % K), np.nanmean(abs(table[rows].T - rows % K), axis=0))


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_a_held_out_rater_and_the_model_are_scored_as_a_plain_loop_does(seed, named):
    table, predicted = panel(seed), np.random.default_rng(seed).integers(0, K, 40)
    rater, model, pairs = np.full(40, np.nan), np.full(40, np.nan), np.zeros((K, K))
    for sample, row in enumerate(table):
        if both := list(permutations(row[~np.isnan(row)].astype(int), 2)):
            rater[sample] = np.mean([abs(held_out - other) for held_out, other in both])
            model[sample] = np.mean([abs(predicted[sample] - other) for _, other in both])
            np.add.at(pairs, tuple(np.transpose(both)), 1 / len(both))
    ratings = as_ratings(table, named)
    assert np.isnan(rater).any()
    np.testing.assert_allclose(agreement.disagreement(ratings), rater)
    rows, others, said = agreement.HeldOut.of(ratings).as_answers()
    np.testing.assert_array_equal(rows, np.flatnonzero(~np.isnan(rater)))
    np.testing.assert_allclose(others.mean(abs(said - others.grades)), rater[rows])
    np.testing.assert_allclose(others.errors(predicted[rows]), model[rows])
    np.testing.assert_allclose(
        agreement.rater_confusion(ratings, K), pairs / pairs.sum(axis=1, keepdims=True)
    )


def test_a_rater_is_not_compared_with_their_own_second_rating():
    ratings = Ratings.gathered([0, 0, 0, 1, 1], [0, 0, 3, 1, 2], None, np.array([0, 0, 1, 0, 0]), ["a", "b"])
    np.testing.assert_equal(agreement.disagreement(ratings), [3, np.nan])


@pytest.mark.parametrize("counts", [[1.0, 1.0], [0.3, 0.7]])
def test_labels_and_shares_tell_of_no_raters(counts):
    ratings = Ratings.gathered([0, int(counts[0])], [0, 1], np.array(counts))
    assert np.isnan(agreement.disagreement(ratings)).all() and agreement.agreement(ratings, 2) is None
    assert agreement.rater_table(ratings).empty and not agreement.rater_confusion(ratings, 2).any()


def test_agreement_is_krippendorffs_ordinal_alpha():
    table = panel(0)
    units = [row[~np.isnan(row)] for row in table if (~np.isnan(row)).sum() > 1]
    values = np.concatenate(units)

    def cost(a, b):
        between = ((min(a, b) <= values) & (values <= max(a, b))).sum()
        return (between - ((values == a).sum() + (values == b).sum()) / 2) ** 2

    seen = sum(cost(*pair) / (len(unit) - 1) for unit in units for pair in permutations(unit, 2)) / len(
        values
    )
    by_chance = np.mean([cost(*pair) for pair in permutations(values, 2)])
    assert agreement.agreement(as_ratings(table), K) == pytest.approx(1 - seen / by_chance)
    assert agreement.agreement(as_ratings(np.tile(np.arange(5.0), (2, 1)).T), K) == 1


def test_where_everyone_rates_everything_an_offset_is_the_mean_gap_to_the_others():
    table = panel(1, gaps=0)
    found = agreement.rater_table(as_ratings(table))
    for person in range(4):
        gaps = table[:, [person]] - np.delete(table, person, axis=1)
        wanted = [40, gaps.mean(), abs(gaps).mean(), gaps.mean(axis=1).std()]
        assert list(found.iloc[person, 1:]) == pytest.approx(wanted, abs=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_strictness_and_consistency_are_recovered_though_strict_raters_meet_strict_ones(seed):
    rng, people = np.random.default_rng(seed), 20
    offsets, spreads = np.sort(rng.normal(0, 0.6, people)), rng.uniform(0.2, 1.2, people)
    table, truth = np.full((2000, people), np.nan), rng.uniform(2, 7, 2000)
    for sample, first in enumerate(rng.integers(0, people - 3, len(table))):
        own = slice(first, first + 4)
        table[sample, own] = rng.normal(truth[sample] + offsets[own], spreads[own]).round().clip(0, 9)
    found = agreement.rater_table(as_ratings(table))
    plain_gaps = np.nanmean(table - np.nanmean(table, axis=1, keepdims=True), axis=0)
    assert np.corrcoef(found["offset"], offsets)[0, 1] > 0.97 > 0.9 > np.corrcoef(plain_gaps, offsets)[0, 1]
    assert np.corrcoef(found["spread"], spreads)[0, 1] > 0.9


def test_raters_who_share_no_sample_are_not_compared():
    nan = np.nan
    table = np.array([[0, 1, nan, nan, nan], [2, 3, nan, nan, nan], [nan, nan, 4, 2, nan], [*[nan] * 4, 1]])
    np.testing.assert_allclose(
        agreement.rater_table(as_ratings(table))["offset"], [-1, 1, 2, -2, nan], atol=1e-6
    )


def test_thresholds_are_where_each_rater_cuts_the_axis():
    places, cuts = np.random.default_rng(0).uniform(0, 4, 2000), np.array([[1, 2, 3], [0.5, 2.5, 9]])
    table = (places[:, None, None] > cuts).sum(axis=2).astype(float)
    found = rater_thresholds(as_ratings(table), places, 4, [0, 1])
    np.testing.assert_allclose(found, [[1, 2, 3], [0.5, 2.5, np.nan]], atol=0.01)


def test_closeness_is_the_overlap_of_the_rows_that_raters_gave():
    confusion = np.array([[0.5, 0.5, 0], [0.2, 0.8, 0], [0, 0, 0]])
    q = np.stack([confusion, np.eye(3), np.eye(3)[[2, 2, 2]]])
    np.testing.assert_allclose(agreement.closeness(confusion, q), [1, 0.65, 0])
