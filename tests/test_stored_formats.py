"""What format 2 added, in runs that release 1.1 stored. The figures are that release's own."""

import numpy as np

from cpl_core import open_run, predict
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
