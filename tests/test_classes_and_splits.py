import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cpl_core import UserError
from cpl_core.data.classes import assign_classes, split_names
from cpl_core.data.splits import TEST, TRAIN, VAL, split_samples
from cpl_core.data.tracking import choose_tracked


def test_a_given_order_ignores_letter_case_and_must_be_whole():
    grades = pd.Series(["High", "low ", "LOW"])
    assert assign_classes(grades, ("low", "mid", "high"), None, [])[1].tolist() == [2, 0, 0]
    with pytest.raises(UserError, match="'High', which --classes does not list"):
        assign_classes(grades, ("low", "mid"), None, [])
    assert split_names('(0, 2), "a,b" ,c') == ("(0, 2)", "a,b", "c")


def test_gaps_and_rare_classes_are_reported():
    notes = []
    assign_classes(pd.Series([1.0] * 5 + [2.0] * 5 + [5.0]), None, None, notes)
    assert "gap between 2 and 5" in notes[0] and "'5' has only one or two" in notes[1]


def test_bins():
    values = pd.Series(np.arange(12.0))
    assert np.bincount(assign_classes(values, None, 3, [])[1]).tolist() == [4, 4, 4]
    classes, labels = assign_classes(values, None, (2, 10.5), [])
    assert classes == ["< 2", "[2, 10.5)", "≥ 10.5"] and np.bincount(labels).tolist() == [2, 9, 1]


@given(st.lists(st.integers(1, 80), min_size=2, max_size=8), st.integers(0, 999))
def test_splits_are_seeded_and_stratified_and_every_class_trains(counts, seed):
    labels = np.repeat(np.arange(len(counts) + 1), [*counts, 30])
    parts = split_samples(labels, seed, (0.15, 0.15))
    assert (parts == split_samples(labels, seed, (0.15, 0.15))).all()
    assert set(labels[parts == TRAIN]) == set(labels)
    for part in (VAL, TEST):
        assert (
            np.abs(
                np.bincount(labels[parts == part], minlength=len(counts) + 1) - 0.15 * np.bincount(labels)
            ).max()
            <= 1
        )
    assert set(labels[choose_tracked(labels, parts, 30, seed)]) == set(labels)


@given(st.integers(0, 999))
def test_a_group_stays_on_one_side(seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(0, 25, 200)
    parts = split_samples(rng.integers(0, 4, 200), seed, (0.15, 0.15), groups)
    assert pd.Series(parts).groupby(groups).nunique().max() == 1 and set(parts) == {TRAIN, VAL, TEST}


def test_a_given_test_part_is_kept_and_validation_is_cut_from_training():
    given_parts = np.array([TRAIN] * 30 + [TEST] * 10)
    parts = split_samples(np.arange(40) % 2, 0, (0.2, 0.15), given=given_parts)
    assert ((parts == TEST) == (given_parts == TEST)).all() and (parts == VAL).sum() == 6
