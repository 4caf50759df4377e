"""What releases 1.1 to 1.3 stored. The figures are each release's own."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from cpl_core import UserError, compare, open_run, predict, train
from cpl_core.analysis.raters.thresholds import raters_of
from cpl_core.analysis.reports.report import Report
from cpl_core.projections.umap_cache import read_umap
from cpl_core.runs.calibration import require_calibration
from cpl_core.runs.comparison import Comparison
from cpl_core.runs.explanations import read_explanations, read_importance
from cpl_core.runs.layers import read_layers
from cpl_core.runs.schema import OwnCode
from cpl_core.viewer.views import run_view
from cpl_core.watching import Note
from tests.support.processes import ROOT
from tests.support.ratings import PEOPLE, wide_table
from tests.support.runs import FORMAT_3, Shares
from tests.support.samples import save_images

FORMAT_2 = ROOT / "tests" / "fixtures" / "format-2"
RELEASE_1_2 = FORMAT_2.with_name("release-1.2")
BRIEF = {"snapshots": 2, "tracked": 10, "dim": 2}
FROZEN = {"backbone": "test_resnet", "pretrained": False, "freeze": True, "image_size": 32, "width": 4}


def test_a_run_of_ones_own_method_keeps_its_calibration_and_importance(table):
    run = open_run(FORMAT_2 / "own-method")
    assert run_view(run).arrays["points"].shape[1] == 12
    assert read_importance(run.path).columns == ["size", "kind", "weight"]
    graded = predict(run, table, coverage=0.9, plugin=ROOT / "examples" / "zigzag.py").head(4)
    assert graded["low"].tolist() == graded["high"].tolist() == ["3", "4", "5", "6"]
    np.testing.assert_allclose(graded["p_3"], [0.5203, 0.2654, 0.1120, 0.0704], atol=1e-3)
    np.testing.assert_allclose(graded["calibrated_3"], [0.8529, 0.1993, 0.0142, 0.0025], atol=1e-3)


def test_a_run_on_text_keeps_its_texts():
    run = open_run(FORMAT_2 / "text")
    assert run.info.text.column == "review" and run.tracked.texts.cells[0] == ["film, great"]
    assert len(require_calibration(run).fitted) == 18
    assert run_view(run).arrays["p"].shape == (3, 12, 3)


def test_own_code_that_an_earlier_release_stored_is_never_taken_for_the_present(table, tmp_path):
    out = shutil.copytree(FORMAT_2 / "comparison", tmp_path / "out")
    before, zigzag = (out / "scores.csv").read_bytes(), f"{ROOT / 'examples' / 'zigzag.py'}:Zigzag"
    asked = {"methods": [zigzag], "epochs": 2, "snapshots": 2, "tracked": 10, "width": 4, "dim": 2}
    unchecked = r"the code of \S+ cannot be checked against the digest that an earlier release stored"
    with pytest.raises(UserError, match=f"different comparison: {unchecked}\\. "):
        compare(table, out, folds=2, repeats=1, trials=2, inner_folds=1, **asked)
    assert (out / "scores.csv").read_bytes() == before

    chosen = json.loads(pd.read_csv(out / "scores.csv").query("method == 'zigzag'")["settings"].iloc[0])
    with pytest.raises(UserError, match=f"different run: {unchecked}\\. "):
        train(table, out / "runs" / "graded", fold=0, folds=2, val_share=0.2, umap=False, **asked | chosen)
    with pytest.warns(Note, match=unchecked):
        assert len(predict(out / "runs" / "graded" / "zigzag-seed0", table, plugin=zigzag)) == 160


def test_of_two_digests_that_release_1_2_stored_the_full_one_counts():
    assert OwnCode.model_validate({"origin": "a", "digest": "weak", "full_digest": "full"}).digest == "full"


@pytest.mark.parametrize(
    ("name", "options"),
    [("table", {"average": 1, "width": 4}), pytest.param("frozen", FROZEN, marks=pytest.mark.slow)],
)
def test_a_run_of_release_1_2_predicts_and_resumes_by_the_command_that_made_it(
    name, options, table, tmp_path
):
    run, data = open_run(RELEASE_1_2 / name), table if name == "table" else save_images(tmp_path / "images")
    np.testing.assert_allclose(
        predict(run, data).iloc[run.tracked.rows, 2:], run.arrays(run.progress.best)["p"], atol=1e-4
    )
    shutil.copytree(RELEASE_1_2 / f"unfinished-{name}", tmp_path / "out" / f"{run.info.method}-seed0")
    asked = BRIEF | options | {"methods": [run.info.method], "epochs": 4, "umap": False, "device": "cpu"}
    (resumed,) = train(data, tmp_path / "out", watcher=(watcher := Shares()), **asked)
    assert watcher.shares[0] > 0.5 and resumed.epochs == run.epochs
    np.testing.assert_allclose(resumed.arrays(-1)["p"], run.arrays(-1)["p"], atol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options", "lowest"),
    [
        ("forest", FROZEN | {"epochs": 30, "inner_folds": 2}, [1, 0, 0]),
        ("networks", {"epochs": 6, "batch_size": 4, "inner_folds": 1}, [0.5165, 0.1981, 0.2848]),
    ],
)
def test_a_comparison_of_release_1_2_resumes_and_its_winner_predicts(
    name, options, lowest, tmp_path, monkeypatch
):
    images, out = save_images(tmp_path / "images"), shutil.copytree(RELEASE_1_2 / name, tmp_path / "out")
    np.testing.assert_allclose(predict(out / "best", images)["p_1"][::10], lowest, atol=1e-3)
    before = pd.read_csv(out / "scores.csv")
    monkeypatch.setattr("cpl_core.experiments.comparison.command.share_out", None)
    asked = BRIEF | options | {"folds": 2, "repeats": 1, "trials": 1, "record": False}
    result = compare(images, out, methods=["hard-linear"], **asked)
    pd.testing.assert_frame_equal(pd.read_csv(out / "scores.csv")[before.columns], before)
    assert len(predict(result.best(), images)) == 30


def test_a_run_of_format_3_opens_whole():
    run = open_run(FORMAT_3 / "rated")
    run.check()
    assert run.info.format == 3 and run.epochs == [0, 8] and run_view(run).arrays["p"].shape == (2, 20, 4)
    assert [rater.rater for rater in run.tracked.panel.raters] == PEOPLE and raters_of(run).votes.shape == (
        20,
        4,
    )
    assert (
        read_umap(run)["points"].shape == (2, 20, 2) and read_layers(run.path).arrays["points"].shape[1] == 20
    )
    assert read_explanations(run.path)[2].pushes == [-0.0552, 0.0007, 0.0087]
    assert read_importance(run.path).columns == ["size", "weight", "kind"]
    assert Report([run]).numbers()["mae"][[0, 2]].tolist() == pytest.approx([1.616667, 0.703704], abs=1e-6)
    with pytest.warns(Note, match="Unfamiliar: 1 of 60 .*'s41'"):
        graded = predict(run, wide_table().set_index("item_id"), coverage=0.8).head(2)
    np.testing.assert_allclose(
        graded[["p_4", "calibrated_4"]], [[0.4006, 0.3794], [0.4092, 0.3866]], atol=1e-4
    )


def test_a_comparison_of_format_3_keeps_its_verdicts_and_its_runs():
    comparison = Comparison(FORMAT_3 / "comparison")
    table = Report(compared=[comparison]).numbers().set_index("method")
    assert dict(table["mae"]) == pytest.approx(
        {"upl-euclidean": 0.88125, "hard-linear": 0.89375, "constant": 1}
    )
    assert [table[end]["hard-linear"] for end in ("ci_low", "ci_high")] == pytest.approx(
        [-0.242103, 0.267103], abs=1e-6
    )
    assert len(comparison.predictions) == 3 * 2 * 160
    assert [len(run_view(run).epochs) for run in comparison.runs("graded")] == [2, 2]


def test_a_winner_of_format_3_is_whole_and_predicts(table):
    best = Comparison(FORMAT_3 / "comparison").best()
    best.check()
    assert (
        best.info.vote.is_sealed and "an MAE of 0.878" in best.info.vote.expectation and run_view(best).epochs
    )
    graded = predict(best, table, coverage=0.9).head(2)
    assert graded[["low", "prediction", "high"]].to_numpy().tolist() == [["4", "5", "5"]] * 2
    np.testing.assert_allclose(
        graded[["p_3", "calibrated_3"]], [[0.2314, 0.2300], [0.2280, 0.2264]], atol=1e-4
    )
