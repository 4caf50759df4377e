"""What format 2 added, in runs that release 1.1 stored. The figures are that release's own."""

import json
import shutil
import sys

import numpy as np
import pandas as pd
import pytest

from cpl_core import compare, open_run, predict, train
from cpl_core.runs.calibration import require_calibration
from cpl_core.runs.importance import read_importance
from cpl_core.viewer.views import run_view
from tests.processes import ROOT

FORMAT_2 = ROOT / "tests" / "fixtures" / "format-2"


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
    monkeypatch.setattr("cpl_core.training.runner.train_stack", None)
    asked = {"methods": [zigzag], "epochs": 2, "snapshots": 2, "tracked": 10, "width": 4, "dim": 2}
    result = compare(table, out, folds=2, repeats=1, trials=2, inner_folds=1, **asked)
    after = pd.read_csv(out / "scores.csv").query("method != 'constant'")
    pd.testing.assert_frame_equal(after[before.columns], before)

    chosen = json.loads(before.query("method == 'zigzag'")["settings"].iloc[0])
    (run,) = train(
        table, result.runs_folder("graded"), fold=0, folds=2, val_share=0.2, umap=False, **asked | chosen
    )
    assert run.info.own_method.full_digest is None and run.status == "finished"
