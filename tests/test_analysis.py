import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score, mean_absolute_error

from cpl_core.analysis.geometry.proxies import diagnose_layout
from cpl_core.analysis.metrics import count_peaks, score
from cpl_core.analysis.snapshots import class_means
from cpl_core.data.ratings import Ratings


@given(st.lists(st.tuples(st.sampled_from([0, 1, 4, 6]), st.integers(0, 6)), min_size=1, max_size=40))
def test_metrics_match_scikit_learn_when_classes_are_absent(pairs):
    labels, predicted = np.array(pairs).T
    found = score(labels, predicted, np.eye(7)[predicted])
    assert found["mae"] == pytest.approx(mean_absolute_error(labels, predicted))
    by_class = [np.abs(predicted[labels == label] - label).mean() for label in set(labels)]
    assert found["class_mae"] == pytest.approx(np.mean(by_class))
    if len({*labels, *predicted}) == 1:
        assert found["kappa"] is None
    else:
        assert found["kappa"] == pytest.approx(
            cohen_kappa_score(labels, predicted, labels=range(7), weights="quadratic")
        )


@pytest.mark.parametrize("is_rated", [False, True])
def test_scores_do_not_depend_on_the_blocks_that_they_are_summed_in(is_rated, monkeypatch):
    rng = np.random.default_rng(0)
    p, grades = rng.dirichlet(np.ones(4), 30), rng.integers(0, 4, 70)
    rated = Ratings.gathered(np.arange(70) % 30, grades, raters=np.arange(70) // 30, names="abc")
    arguments = rated if is_rated else grades[:30], p.argmax(axis=1), p
    whole = score(*arguments)
    monkeypatch.setattr("cpl_core.analysis.metrics._BLOCK", 7)
    assert score(*arguments) == pytest.approx(whole)


@pytest.mark.parametrize(
    ("p", "peaks"),
    [([1, 1, 1], 1), ([1, 4, 4, 1], 1), ([4, 1, 4], 2), ([3, 1, 1, 2, 2, 1, 5], 3), ([2, 1.9999999, 2], 1)],
)
def test_peaks(p, peaks):
    assert count_peaks(np.array(p) / sum(p)) == peaks


def test_diagnostics_of_a_line_a_semicircle_and_a_tangle():
    line, angles = np.outer(np.arange(5), [3.0, 4.0]), np.linspace(0, np.pi, 5)
    perfect = {"order_violations": 0, "rank_correlation": 1, "straightness": 1, "spacing": 1, "mean_gap": 5}
    assert diagnose_layout(line, cosine=False) == pytest.approx(perfect)
    arc = diagnose_layout(
        np.stack([np.cos(angles), np.sin(angles)], 1) * np.arange(1, 6)[:, None], cosine=True
    )
    assert arc["order_violations"] == 0 and arc["straightness"] == pytest.approx(1 / (4 * np.sin(np.pi / 8)))
    assert diagnose_layout(line[[0, 3, 1, 4, 2]], cosine=False)["order_violations"] > 0.3
    assert diagnose_layout(0 * line, cosine=False)["straightness"] is None


def test_a_class_with_no_sample_has_its_mean_between_its_neighbours():
    assert class_means(np.array([[0.0], [2.0], [7.0]]), np.array([0, 0, 2]), 3).ravel().tolist() == [1, 4, 7]


def test_many_samples_are_scored_like_the_few_that_they_repeat():
    rng = np.random.default_rng(0)
    labels, p = rng.integers(0, 5, 70), rng.dirichlet(np.ones(5), 70)
    many = score(labels.repeat(1000), p.argmax(axis=1).repeat(1000), p.repeat(1000, axis=0))
    assert many == pytest.approx(score(labels, p.argmax(axis=1), p))
