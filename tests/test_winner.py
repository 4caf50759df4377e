"""The winner that a comparison keeps."""

import shutil
from dataclasses import replace

import numpy as np
import onnxruntime
import pandas as pd
import pytest

from cpl_core import (
    DataSpec,
    UserError,
    calibrate,
    compare,
    explain,
    export_onnx,
    find_runs,
    open_run,
    predict,
)
from cpl_core.data.dataset import Dataset
from cpl_core.data.samples import Samples
from cpl_core.data.splits import TRAIN, VAL
from cpl_core.experiments.comparison.entries import OutOfFold, Result
from cpl_core.experiments.comparison.plan import ComparisonPlan
from cpl_core.experiments.comparison.request import ComparisonRequest
from cpl_core.experiments.comparison.rivals import fitting as rivals
from cpl_core.experiments.comparison.rivals.arrays import rival_arrays
from cpl_core.experiments.comparison.sources import named_specs
from cpl_core.experiments.comparison.winner.choosing import choose
from cpl_core.experiments.comparison.winner.fitting import _member_plans, _whole_plan, keep_winner
from cpl_core.grading.classic import classic_p
from tests.support.samples import graded_table
from tests.support.workers import working_here

SMALL = {"folds": 3, "repeats": 1, "trials": 1, "inner_folds": 2}


@pytest.mark.slow
@pytest.mark.parametrize("present", [(0, 1, 2, 3), (1, 3), (0, 2, 3)], ids=str)
@pytest.mark.parametrize(
    ("fit", "settings"),
    [
        *(
            (fit, {"target": target} | size)
            for fit, size in ((rivals.random_forest, {"n_estimators": 20}), (rivals.gradient_boosting, {}))
            for target in ("classes", "number")
        ),
        (rivals.ordinal_logistic, {}),
    ],
)
def test_the_stored_arrays_answer_as_scikit_learn_does(fit, settings, present):
    rng = np.random.default_rng(0)
    labels = rng.choice(present, 300)
    vectors = rng.normal(labels[:, None], 1, (300, 3)).round(1).astype(np.float32)
    fitted = fit(
        rivals.Part(vectors[:150], labels[:150]),
        rivals.Part(vectors[150:200], labels[150:200]),
        4,
        0,
        **settings,
    )
    arrays = rival_arrays(fitted) | {"mean": np.float32(0), "scale": np.float32(1)}
    np.testing.assert_allclose(classic_p(arrays, vectors, 4), fitted(vectors), atol=1e-5)


def scores_of(val, test):
    """From (methods, folds) MAEs."""
    rows = [
        ("plain", f"m{method}", 0, fold, val[method, fold], test[method, fold], "{}")
        for method, fold in np.ndindex(val.shape)
    ]
    return pd.DataFrame(rows, columns=["condition", "method", "repeat", "fold", "val_mae", "mae", "settings"])


def dataset_of(labels):
    return Dataset(Samples("", None, pd.Series(), None), list("abc"), labels)


@pytest.mark.slow
def test_being_chosen_does_not_flatter_the_stated_error():
    """All methods are equally good. A fold validates on what the others test, so luck there shows in both."""
    rng, stated, own = np.random.default_rng(0), [], []
    for _ in range(60):
        test = rng.normal(0.5, 0.05, (20, 5))
        val = (test.sum(axis=1, keepdims=True) - test) / 4
        choice = choose(scores_of(val, test), dataset_of(np.zeros(500, int)), 5, lambda *_: None)
        stated.append(choice.measures["mae"])
        own.append(test[int(next(iter(choice.trials))[1:])].mean())
    assert np.mean(own) < 0.47 and abs(np.mean(stated) - 0.5) < 0.01


def test_validation_alone_chooses_among_the_levels():
    plain = scores_of(np.full((2, 3), 0.5), np.full((2, 3), 0.1))
    other = scores_of(np.array([[0.6] * 3, [0.4] * 3]), np.full((2, 3), 0.9)).assign(condition="dim=2")
    choice = choose(pd.concat([plain, other]), dataset_of(np.zeros(160, int)), 3, lambda *_: None)
    assert (choice.condition, list(choice.trials), choice.measures["mae"]) == (
        "dim=2",
        ["m1"],
        pytest.approx(0.9),
    )


def test_two_folds_with_the_same_error_state_an_interval_that_can_be_stored():
    choice = choose(scores_of(*np.full((2, 1, 2), 0.1)), dataset_of(np.zeros(160, int)), 2, lambda *_: None)
    assert choice.interval == (0, 2)


@pytest.mark.parametrize(("errors", "kept"), [("their own", 3), ("the same", 1)])
def test_several_methods_vote_only_where_validation_says_so(errors, kept):
    labels = np.arange(300) % 3

    def results(condition, method, repeat, fold):
        rng = np.random.default_rng([fold, int(method[1:]) * (errors == "their own")])
        said = np.where(rng.random(300) < 0.3, rng.integers(0, 3, 300), labels)
        p = np.eye(3)[said]
        answers = OutOfFold(p, said, labels, p, np.arange(300)).stored()
        return Result(tried=[], measures={}, rows=list(range(300)), predicted=said.tolist(), answers=answers)

    choice = choose(scores_of(*np.full((2, 4, 2), 0.27)), dataset_of(labels), 2, results)
    assert len(choice.trials) == kept and (choice.measures["mae"] < 0.2) == (kept == 3)


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    graded_table().to_csv(path := tmp_path_factory.mktemp("winner") / "graded.csv", index=False)
    with working_here():
        return path, compare(path, path.parent / "verdict", methods=["centred-linear"], record=False, **SMALL)


@pytest.mark.slow
def test_it_is_kept_stays_out_of_the_results_and_works_after_a_move(compared, tmp_path, cpl):
    data, comparison = compared
    best = comparison.best()
    assert (
        best.info.method == comparison.scores.groupby("method")["val_mae"].mean().idxmin()
        or len(best.info.vote.trials) > 1
    )
    assert (
        best.info.vote.expectation in cpl("report", comparison.path).err and not find_runs(comparison.path)[0]
    )
    assert {path.suffix for path in best.path.rglob("*.*")} <= {".json", ".safetensors", ".txt", ".lock"}
    moved, new = shutil.copytree(best.path, tmp_path / "moved"), graded_table(400, seed=1)
    table = predict(moved, new, coverage=0.9, familiarity=True)
    low, high, predicted = (table[name].astype(int) for name in ("low", "high", "prediction"))
    assert ((low <= new["grade"]) & (new["grade"] <= high)).mean() > 0.85 and table[
        "unfamiliar"
    ].mean() <= 0.02
    assert abs((predicted - new["grade"]).abs().mean() - best.info.vote.mae) < 0.06
    assert explain(moved, new[:9]).groupby("input")["push"].std().idxmax() == "size"
    with pytest.raises(UserError, match="trained this run"):
        calibrate(moved, graded_table()[:50])
    written = (best.path / "weights.safetensors").stat().st_mtime_ns
    compare(data, comparison.path, methods=["centred-linear"], record=False, **SMALL)
    assert (best.path / "weights.safetensors").stat().st_mtime_ns == written


@pytest.mark.slow
@pytest.mark.parametrize(
    "trials",
    [
        {"sord": {"pieces": 3}, "hard-semicircular": {}},
        {"random-forest": {"target": "number"}, "sord": {"pieces": 3}},
    ],
    ids=["networks", "trees and a network"],
)
def test_a_vote_across_methods_predicts_and_is_exported_if_it_can_be(trials, compared, tmp_path):
    request = ComparisonRequest(data=[DataSpec(source=str(compared[0]))], out=str(tmp_path), **SMALL)
    plan = ComparisonPlan(request, named_specs(request.data, "test", 3), "test")
    choice = choose(scores_of(*np.full((2, 1, 3), 0.1)), dataset_of(np.zeros(160, int)), 3, lambda *_: None)
    keep_winner(plan, "graded", replace(choice, trials=trials), tmp_path / "best", "cpu", lambda _: None)
    best, new = open_run(tmp_path / "best"), graded_table(100, seed=1)
    table = predict(best, new, coverage=0.8)
    assert (
        len(best.info.vote.members) == 4 and (table["prediction"].astype(int) == new["grade"]).mean() > 0.85
    )
    if "random-forest" in trials:
        with pytest.raises(UserError, match="only networks"):
            export_onnx(best, tmp_path / "best.onnx")
        return
    export_onnx(best, tmp_path / "best.onnx")
    cells = new[["size", "weight"]].assign(kind=new["kind"].map({"café": 0, "mate": 1, "tea": 2}))
    p, predicted, _ = onnxruntime.InferenceSession(tmp_path / "best.onnx").run(
        None, {"inputs": cells.to_numpy(np.float32)}
    )
    np.testing.assert_allclose(p, table.filter(regex="^p_"), atol=2e-5)
    assert (predicted + 3).tolist() == table["prediction"].astype(int).tolist()


def test_no_member_of_a_winner_validates_on_a_copy_of_what_it_trains_on(tmp_path):
    rows = graded_table(40)
    pd.concat([rows] * 4).to_csv(tmp_path / "copied.csv", index=False)
    request = ComparisonRequest(
        data=[DataSpec(source=str(tmp_path / "copied.csv"))], out=str(tmp_path), **SMALL
    )
    plan = ComparisonPlan(request, named_specs(request.data, "copies", 3), "copies")
    for member in _member_plans(_whole_plan(plan, "copied", "plain", {}), 5):
        trained, validated = (set(np.flatnonzero(member.parts == part) % 40) for part in (TRAIN, VAL))
        assert validated and not trained & validated
