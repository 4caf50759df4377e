"""A paper's tables and figures."""

import re
from zipfile import ZipFile

import numpy as np
import pytest

from cpl_core import open_run
from cpl_core.analysis import comparisons
from cpl_core.analysis.class_tables import class_tables
from cpl_core.analysis.metrics import score
from cpl_core.analysis.reports import Report
from cpl_core.analysis.scores import comparison_scores
from cpl_core.exports.latex import report_latex
from cpl_core.locations import DEMOS
from tests.test_verdicts import CONTROL, LINE, store_comparison

MAES = {CONTROL: 0.5, LINE: 0.3, "regression": 0.7}


def figures_in(file):
    """By name, each one's width in inches."""
    archive = ZipFile(file)
    names = re.findall(r"includegraphics.*{(.*)}", archive.read("figures.tex").decode())
    files = [f"{name}.{kind}" for name in names for kind in ("pdf", "svg")]
    assert archive.namelist() == ["tables.tex", "results.csv", *files, "figures.tex"]
    boxes = {name: re.search(rb"MediaBox \[ 0 0 ([\d.]+)", archive.read(f"{name}.pdf")) for name in names}
    return {name: round(float(box[1]) / 72, 2) for name, box in boxes.items()}


def test_latex_has_the_best_in_bold_and_the_verdicts_marked(tmp_path):
    comparison = store_comparison(tmp_path, MAES, data=("a_1", "Method"))
    overview, first, *_ = report_latex(Report(compared=[comparison])).split("end{table*}")
    assert r"Method & a\_1 & Method" in overview
    for table in (overview, first):
        rows = dict(row.split(" & ")[:2] for row in reversed(table.splitlines()) if " & " in row)
        assert re.fullmatch(r"\\textbf{0\.\d+}.*ast.*", rows["Hard-Linear"])
        assert re.fullmatch(r"0\.\d+.*dagger.*", rows["Regression"])
        assert re.fullmatch(r"0\.\d+", rows["UPL, Euclidean"])
    # Higher is better for accuracy, which has the same figures here.
    assert re.search(r"^Regression.*textbf{[67]\d\.\d}", first, re.MULTILINE)


@pytest.mark.slow
def test_a_comparison_gives_its_differences_ranks_and_map_at_a_columns_width(tmp_path, cpl):
    store_comparison(tmp_path / "c", MAES, data=("é", "ü"), conditions=("plain", "train_size=40"))
    cpl("export", tmp_path / "c", "-o", tmp_path / "paper.zip")
    maps = ["map-mae-gained-over-its-control", "map-mae-gained-over-the-best-baseline"]
    assert figures_in(tmp_path / "paper.zip") == dict.fromkeys(
        ["differences", "differences-1", "ranks", *maps], 3.3
    )


@pytest.mark.slow
def test_runs_give_curves_confusion_matrices_and_p_against_q(tmp_path, cpl):
    cpl(
        "export", DEMOS / "hidden-grade", "-o", tmp_path / "paper.zip", "--width", 4, "--method", "regression"
    )
    found = figures_in(tmp_path / "paper.zip")
    assert found == {f"{name}-diamonds": 4 for name in ("curves", "confusion", "p-against-q")}


def test_class_tables_agree_with_the_runs_own_measures():
    run = open_run(DEMOS / "spiral" / "hard-linear-seed0")
    counts, p, q = class_tables([run, run], "test")
    assert counts.sum() == 2 * run.info.samples["test"]
    assert counts.trace() / counts.sum() == pytest.approx(run.progress.measures["test"]["accuracy"])
    np.testing.assert_allclose([p.sum(axis=1), q.sum(axis=1)], 1, atol=1e-3)


def test_regression_has_a_row_in_the_map_that_moves_no_other(tmp_path):
    scores = comparison_scores(store_comparison(tmp_path, MAES | {"spaced-linear": 0.48}))
    gains = comparisons.gains(scores, 5, "control").set_index("method")
    assert (
        list(gains["gain"]) == pytest.approx([0.2, 0.02, -0.2], abs=0.02) and gains.index[-1] == "regression"
    )
    without = comparisons.gains(scores[scores["method"] != "regression"], 5, "control").set_index("method")
    assert gains[:-1].equals(without)


def test_the_further_metrics():
    labels, predicted = np.array([0, 0, 0, 1, 3, 3]), np.array([0, 0, 1, 1, 3, 0])
    measures = score(labels, predicted, np.eye(4)[predicted])
    found = [measures[name] for name in ("within_one", "worst_class_mae", "least_sensitivity")]
    assert found == pytest.approx([5 / 6, 1.5, 0.5])


def test_scores_that_were_stored_without_the_further_metrics_show_none(tmp_path, cpl):
    store_comparison(tmp_path / "new", MAES)
    further = ["within_one", "worst_class_mae", "least_sensitivity"]
    store_comparison(tmp_path / "old", MAES, lambda scores: scores.drop(columns=further))
    assert "Worst class MAE" in cpl("report", tmp_path / "new").out
    assert "Worst class MAE" not in cpl("report", tmp_path / "old").out
    assert "has no Within one" in cpl("report", tmp_path / "old", "--metric", "within_one").out
    cpl("export", tmp_path / "old", "-o", tmp_path / "paper.zip", "--metric", "within_one")
