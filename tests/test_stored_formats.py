"""What releases 1.1 and 1.2 stored. The figures are each release's own."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from cpl_core import UserError, compare, open_run, predict, train
from cpl_core.runs.calibration import require_calibration
from cpl_core.runs.explanations import read_importance
from cpl_core.runs.schema import OwnCode
from cpl_core.viewer.views import run_view
from cpl_core.watching import Note
from tests.support.processes import ROOT
from tests.support.runs import Shares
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
    monkeypatch.setattr("cpl_core.experiments.comparison.command.work_locally", None)
    asked = BRIEF | options | {"folds": 2, "repeats": 1, "trials": 1, "record": False}
    result = compare(images, out, methods=["hard-linear"], **asked)
    pd.testing.assert_frame_equal(pd.read_csv(out / "scores.csv")[before.columns], before)
    assert len(predict(result.best(), images)) == 30
