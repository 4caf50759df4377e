"""What releases 1.1 and 1.2 stored. The figures are each release's own."""

import json
import shutil
import sys

import numpy as np
import pandas as pd
import pytest

from cpl_core import compare, open_run, predict, train
from cpl_core.runs.calibration import require_calibration
from cpl_core.runs.explanations import read_importance
from cpl_core.viewer.views import run_view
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


@pytest.mark.skipif(
    sys.version_info[:2] != (3, 11), reason="another Python counts as a change to a user's code"
)
@pytest.mark.slow
def test_a_comparison_of_ones_own_layout_resumes_with_nothing_trained_again(table, tmp_path, monkeypatch):
    out = shutil.copytree(FORMAT_2 / "comparison", tmp_path / "out")
    before, zigzag = pd.read_csv(out / "scores.csv"), f"{ROOT / 'examples' / 'zigzag.py'}:Zigzag"
    monkeypatch.setattr("cpl_core.experiments.comparison.command.work_locally", None)
    monkeypatch.setattr("cpl_core.training.recording.train_stack", None)
    asked = {"methods": [zigzag], "epochs": 2, "snapshots": 2, "tracked": 10, "width": 4, "dim": 2}
    result = compare(table, out, folds=2, repeats=1, trials=2, inner_folds=1, **asked)
    after = pd.read_csv(out / "scores.csv").query("method != 'constant'")
    pd.testing.assert_frame_equal(after[before.columns], before)

    chosen = json.loads(before.query("method == 'zigzag'")["settings"].iloc[0])
    (run,) = train(
        table, result.runs_folder("graded"), fold=0, folds=2, val_share=0.2, umap=False, **asked | chosen
    )
    assert run.info.own_method.full_digest is None and run.status == "finished"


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
