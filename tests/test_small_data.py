"""The least number of steps, and numeric columns in pieces."""

import json

import numpy as np
import pandas as pd
import pytest

from cpl_core import Settings, predict, train
from cpl_core.data.tables.encoding import encode_columns, fit_columns
from cpl_core.training.defaults import resolve_settings
from tests.support.samples import graded_table


@pytest.mark.parametrize(
    ("rows", "asked", "epochs"),
    [
        (1600, {}, 40),
        (160, {}, 58),
        (1600, {"train_size": 40}, 200),
        (160, {"epochs": 40}, 40),
        (160, {"epochs": 5}, 5),
        (160, {"epochs": 5, "least_steps": 70}, 10),
        (160, {"least_steps": 0}, 40),
    ],
)
def test_small_data_gets_more_epochs_unless_they_are_given(rows, asked, epochs):
    sent = Settings.model_validate_json(Settings(**asked).model_dump_json())
    resolved = resolve_settings(sent, graded_table(rows))
    assert resolved.epochs == epochs and resolve_settings(resolved, graded_table(rows)) == resolved


def test_a_run_of_release_1_0_keeps_its_40_epochs(table, tmp_path):
    brief = {"methods": ["sord"], "snapshots": 2, "umap": False}
    (run,) = train(table, tmp_path, epochs=40, **brief)
    stored = json.loads((run.path / "run.json").read_text())
    stored["versions"]["cpl-explorer"] = "1.0.0"
    (run.path / "run.json").write_text(json.dumps(stored))
    assert train(table, tmp_path, **brief)[0].progress == run.progress


def test_pieces_rise_between_the_training_parts_quantiles():
    rows = pd.DataFrame({"size": [0.0, 1, 2, 10, 20], "flag": [0.0, 1, 0, 1, 1]})
    codes = fit_columns(rows, pieces=2)
    inputs = encode_columns(pd.DataFrame({"size": [-5.0, 1, 11, 99], "flag": 0.0}), codes)
    assert [code.width for code in codes] == [3, 1] and inputs.shape == (4, 4)
    assert inputs[:, 1:3] == pytest.approx(np.array([[0, 0], [0.5, 0], [1, 0.5], [1, 1]]))


def test_a_run_with_pieces_and_the_median_predicts_as_it_recorded(table, tmp_path):
    (run,) = train(
        table, tmp_path, methods=["upl-cosine"], pieces=4, decision="median", dim=2, epochs=3, umap=False
    )
    recorded = run.arrays(run.progress.best)
    assert list(predict(run, table)["prediction"].astype(int) - 3) == list(recorded["predicted"])
    assert "regions" in recorded
