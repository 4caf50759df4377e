"""An exported model answers as its run does, with its input prepared by examples/onnx_inputs.py."""

import json

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch
from torch import nn

from cpl_core import Settings, UserError, export_onnx, predict, train
from cpl_core.grading.preprocessing import preprocessing_of
from examples.onnx_inputs import image_input, open_model, table_input, text_input
from tests.support.processes import ROOT
from tests.support.samples import graded_table, reviews, save_images

pytestmark = pytest.mark.slow
QUICK = {"umap": False, "snapshots": 2, "dim": 4, "width": 8, "epochs": 2, "lr": 0.01}


def assert_same(run, data, file, feed):
    session = onnxruntime.InferenceSession(file)
    (p, predicted, calibrated), wanted = session.run(None, feed), predict(run, data, coverage=0.5)
    np.testing.assert_allclose(p, wanted.filter(regex="^p_"), atol=2e-5)
    np.testing.assert_allclose(calibrated, wanted.filter(regex="^calibrated_"), atol=1e-4)
    assert np.array(run.info.classes)[predicted].tolist() == wanted["prediction"].tolist()
    np.testing.assert_allclose(
        session.run(None, {name: values[:1] for name, values in feed.items()})[0], p[:1], atol=1e-5
    )
    assert str(ROOT).encode() not in file.read_bytes()


def test_a_table_with_gaps_codes_held_as_floats_and_columns_that_never_varied(tmp_path, cpl):
    frame, new, file = graded_table(), graded_table(700, seed=1), tmp_path / "model.onnx"
    frame = frame.assign(dose=0.0, lab="a", site=pd.Categorical(10 * frame["grade"]))
    new = new.assign(dose=50.0, lab="b", site=(10.0 * new["grade"]).mask(new.index == 3))
    frame.loc[::9, "weight"] = None
    new.loc[:2, ["size", "weight", "kind"]] = [[np.nan, 1e9, " TEA"], [1, np.nan, "unseen"], [2, 3, None]]
    run, _ = train(frame, tmp_path / "runs", label="grade", methods=["corn", "sord"], pieces=3, **QUICK)
    assert "holds one run" in cpl("export", tmp_path / "runs", "-o", file, status=2).err
    file.write_text("an earlier export")
    cpl("export", run.path, "-o", file)
    assert_same(run, new, file, table_input(new, open_model(file)[1]))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.onnx", "runs"]


def test_a_large_model_has_a_second_file_and_a_failure_leaves_both_as_they_were(tmp_path, monkeypatch):
    monkeypatch.setattr("torch.onnx._internal.exporter._onnx_program._LARGE_MODEL_THRESHOLD", 100)
    frame, folder, export, traced = graded_table(), tmp_path / "out", torch.onnx.export, []

    def trace_once(*arguments, **options):
        traced[:] = traced or [export(*arguments, **options)]
        return traced[0]

    monkeypatch.setattr(torch.onnx, "export", trace_once)
    (run,) = train(frame, tmp_path, methods=["sord"], **QUICK | {"width": 32})
    with pytest.warns(UserWarning, match="weights are in .*model.onnx.data"):
        export_onnx(run, folder / "model.onnx")
    folder = folder.rename(tmp_path / "moved")
    file, written = folder / "model.onnx", {path.name: path.read_bytes() for path in folder.iterdir()}
    assert (
        sorted(written) == ["model.onnx", "model.onnx.data"] and len(written["model.onnx.data"]) >= 4 * 32**2
    )
    assert_same(run, frame, file, table_input(frame, open_model(file)[1]))

    def fill_the_disk(_, destination):
        destination.with_suffix(".onnx.data").write_bytes(b"half")
        raise OSError("No space left on device")

    monkeypatch.setattr(torch.onnx.ONNXProgram, "save", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        export_onnx(run, file)
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == written
    with pytest.raises(UserError, match="is a folder"):
        export_onnx(run, folder)


def test_images_through_a_frozen_backbone(tmp_path):
    folder, file = save_images(tmp_path / "in", size=(48, 36)), tmp_path / "model.onnx"
    frozen = {"backbone": "test_resnet", "pretrained": False, "freeze": True, "image_size": 32}
    (run,) = train(folder, tmp_path, methods=["hard-semicircular"], **frozen, **QUICK)
    export_onnx(run, file)
    paths = [folder / name for name in predict(run, folder)["id"]]
    assert_same(run, folder, file, image_input(paths, open_model(file)[1]))


def test_a_network_that_onnx_cannot_hold_is_named(tmp_path):
    class Moody(nn.Linear):
        def forward(self, inputs):
            return super().forward(inputs) if inputs.sum() > 0 else -super().forward(inputs)

    (run,) = train(graded_table(), tmp_path, methods=["sord"], backbone=lambda n: Moody(n, 3), **QUICK)
    with pytest.raises(UserError, match="cannot write this model as ONNX"):
        export_onnx(run, tmp_path / "model.onnx")
    assert not (tmp_path / "model.onnx").exists()


def test_numbers_keep_the_digits_that_tell_them_apart(tmp_path):
    frame, file = graded_table(), tmp_path / "model.onnx"
    size = frame["size"]
    # Most doses are equal, so one of their pieces has no width.
    fine = {"time": 1.7e9 + 20 * size, "latitude": 48.8566 + 1e-5 * size, "dose": 0.1 * size.clip(2.3) + 0.5}
    frame = frame.assign(**fine)
    (run,) = train(frame, tmp_path, label="grade", methods=["gp-dnnor"], pieces=4, **QUICK)
    assert_same(run, frame, file, table_input(frame, json_of(export_onnx(run, file))))
    for code in run.info.codes:
        about = preprocessing_of(run.info.model_copy(update={"columns": [code]}), Settings()).about
        assert about["dtype"] == ("float64" if code.name in fine else "float32")


def json_of(about):
    return {name: json.loads(text) for name, text in about.items()}


BESIDE = {"text_prefix": "so ", "with_columns": True}


@pytest.mark.parametrize(
    ("method", "options"),
    [("hard-linear", {}), ("sord", BESIDE), ("sord", BESIDE | {"fine_tune": True})],
    ids=["frozen", "with a prefix and columns", "the same, fine-tuned"],
)
def test_text(method, options, encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(encoder.parent)
    frame, file = reviews(60).assign(price=np.arange(60) % 7 / 2), tmp_path / "model.onnx"
    reading = {"label": "stars", "text_column": "review"}
    (run,) = train(frame, tmp_path, backbone=encoder, methods=[method], **reading, **options, **QUICK)
    about = json_of(export_onnx(run, file))
    beside = table_input(frame, about) if run.info.beside else {}
    assert_same(run, frame, file, text_input(frame["review"], about) | beside)
