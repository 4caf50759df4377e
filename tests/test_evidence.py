"""Verdicts from each sample's answer: on made-up answers whose truth is known, and on what training stores."""

import shutil

import numpy as np
import pandas as pd
import pytest

from cpl_core import train
from cpl_core.analysis.inference.differences import judge, pooled
from cpl_core.analysis.metrics import METRICS, score
from cpl_core.analysis.reports import verdicts
from cpl_core.analysis.reports.report import Report
from cpl_core.analysis.scores.answers import SampleAnswers
from cpl_core.analysis.scores.table import fold_scores, run_scores
from cpl_core.runs.comparison import ANSWERS, SCORES, Comparison
from tests.support.runs import FORMAT_3
from tests.support.samples import graded_table

CONTROL, LINE = "upl-euclidean", "hard-linear"


def scores_of(labels, answered, units=None, data="d", repeats=2):
    """Five folds, dealt `repeats` times, of methods that give these (n,) classes or (n, K) probabilities."""
    rows, rng, found = np.arange(len(labels)), np.random.default_rng(0), []
    units = rows if units is None else units
    for repeat in range(repeats):
        folds = rng.permutation(units.max() + 1)[units] % 5
        for method, own in answered.items():
            p = np.eye(5)[own] if own.ndim == 1 else own
            for fold in range(5):
                inside = folds == fold
                graded = labels[inside], p[inside].argmax(axis=1), p[inside]
                found.append(
                    {"data": data, "condition": "plain", "method": method, "repeat": repeat, "fold": fold}
                    | score(*graded)
                    | {"answers": SampleAnswers.of(rows[inside], units[inside], *graded)}
                )
    return fold_scores(pd.DataFrame(found), 5, {data: len(labels)})


def noisy(labels, spread, seed):
    return np.rint(labels + np.random.default_rng(seed).normal(0, spread, len(labels))).clip(0, 4).astype(int)


def labels_of(count, seed=99):
    return np.random.default_rng(seed).integers(5, size=count)


@pytest.mark.parametrize("metric", [name for name in METRICS if name != "unimodal"])
def test_every_metric_finds_a_better_method_and_not_an_equal_one(metric):
    labels = labels_of(1500)
    answered = {CONTROL: noisy(labels, 1.3, 1), LINE: noisy(labels, 0.6, 2), "sord": noisy(labels, 1.3, 3)}
    table = judge(scores_of(labels, answered), CONTROL, metric)
    assert list(table["verdict"]) == ["control", "better", "within the noise"] and table["by_samples"][LINE]


@pytest.mark.parametrize("metric", ["mae", "kappa", "class_mae", "worst_class_mae", "least_sensitivity"])
def test_a_samples_pull_is_what_leaving_it_out_changes(metric):
    labels = labels_of(2000)
    predicted, rows = noisy(labels + (labels == 1), 1, 1), np.arange(2000)
    pulls = SampleAnswers.of(rows, rows, labels, predicted).influences(metric).values

    def measured(kept):
        return score(labels[kept], predicted[kept], np.eye(5)[predicted[kept]])[metric]

    changes = [(measured(rows) - measured(rows != row)) * 1999 for row in range(25)]
    assert pulls[:25] == pytest.approx(changes, abs=0.03)


def test_a_group_counts_once_however_many_samples_it_has():
    labels = labels_of(60)
    answered = {CONTROL: noisy(labels, 1.2, 1), LINE: noisy(labels, 1, 2)}
    units = np.repeat(np.arange(60), 20)
    repeated = {method: own[units] for method, own in answered.items()}
    once, grouped = (
        judge(scores, CONTROL).loc[LINE]
        for scores in (scores_of(labels, answered), scores_of(labels[units], repeated, units))
    )
    assert (grouped["ci_low"], grouped["ci_high"]) == pytest.approx(
        (once["ci_low"], once["ci_high"]), abs=0.02
    )
    apart = judge(scores_of(labels[units], repeated), CONTROL).loc[LINE]
    assert apart["ci_high"] - apart["ci_low"] < (once["ci_high"] - once["ci_low"]) / 3


@pytest.mark.slow
def test_a_small_gain_that_no_data_set_shows_alone_is_found_over_all_of_them():
    each = []
    for seed in range(12):
        labels = labels_of(60 + 10 * seed, seed)
        answered = {CONTROL: noisy(labels, 1.12, 20 + seed), LINE: noisy(labels, 0.93, 40 + seed)}
        each.append(scores_of(labels, answered, data=str(seed)))
    alone = pd.DataFrame([judge(own, CONTROL).loc[LINE] for own in each])
    found = pooled(pd.concat(each), CONTROL).loc[LINE]
    assert (alone["verdict"] == "better").sum() <= 3 and found["verdict"] == "better"
    assert found["difference"] == pytest.approx(
        np.average(alone["difference"], weights=60 + 10 * np.arange(12))
    )


@pytest.mark.parametrize(("has_same_p", "ending"), [(True, "shows no gain."), (False, "makes a difference.")])
def test_a_trade_off_is_told_apart_from_what_the_median_does(has_same_p, ending):
    rng = np.random.default_rng(0)
    p = np.array([0.42, 0.28, 0.3, 0, 0]) if has_same_p else np.array([0.6, 0.15, 0.25, 0, 0])
    labels = rng.choice(5, 1000, p=[0.45, 0.25, 0.3, 0, 0])
    scores = scores_of(labels, {CONTROL: np.tile(p, (1000, 1)), LINE: np.ones(1000, int)})
    said = verdicts.trade_off(table := judge(scores, CONTROL), CONTROL)
    assert f"0.0% against {(labels == 2).mean():.1%}, at a cost in accuracy" in said and said.endswith(ending)
    assert verdicts.verdict("d", table, CONTROL).startswith(said)
    assert (
        verdicts.trade_off(judge(scores_of(labels, {CONTROL: labels, LINE: labels}), CONTROL), CONTROL) == ""
    )


@pytest.mark.slow
def test_runs_are_judged_by_their_samples_and_on_their_geometry(tmp_path):
    table = graded_table().assign(
        part=np.random.default_rng(0).choice(["train", "train", "val", "test"], 160)
    )
    options = {"split_column": "part", "epochs": 15, "batch_size": 16, "snapshots": 2, "umap": False}
    runs = train(
        table, tmp_path, methods=[CONTROL, LINE, "soft-binomial-euclidean"], seeds=range(4), **options
    )
    for metric in ("mae", "rps", "within_between", "train_first_axis_share"):
        judged = Report(runs, metric=metric).results()[0].table
        assert judged["by_samples"][LINE] and judged["ci_low"][LINE] < judged["ci_high"][LINE]
    sharpness = Report(runs, metric="q_peak").results()[0].table
    assert sharpness["verdict"]["soft-binomial-euclidean"] == "higher"
    assert judged["train_first_axis_share"][LINE] == Report(runs).numbers()["train_first_axis_share"][1]
    assert judge(Report(runs).run_scores.popitem()[1], CONTROL)["verdict"]["constant"] == "worse"


def test_a_comparison_without_its_answers_and_its_guess_is_judged_from_its_predictions(tmp_path):
    whole, folder = (
        Comparison(FORMAT_3 / "comparison"),
        shutil.copytree(FORMAT_3 / "comparison", tmp_path / "c"),
    )
    (folder / ANSWERS).unlink()
    whole.scores.query("method != 'constant'").to_csv(folder / SCORES, index=False)
    (now,), (older,) = Report().results(whole), Report().results(Comparison(folder))
    assert older.table["by_samples"][LINE]
    pd.testing.assert_frame_equal(*(own.table[["mae", "ci_low", "ci_high"]] for own in (now, older)))


def test_the_constant_guess_is_the_training_median_where_another_class_tests_as_well(tmp_path):
    grades = [*[0, 1, 1] * 10, *[0, 1] * 10]
    split = ["train"] * 30 + ["val"] * 10 + ["test"] * 10
    frame = pd.DataFrame({"size": np.random.default_rng(0).normal(size=50), "split": split, "grade": grades})
    runs = train(frame, tmp_path, methods=[LINE], split_column="split", epochs=1, snapshots=2, umap=False)
    (guess,) = run_scores(runs).query("method == 'constant'")["answers"]
    assert guess.predicted.tolist() == [1] * 10
