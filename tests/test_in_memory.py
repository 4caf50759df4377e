"""Data in memory, and networks and weights of one's own."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import save_file
from torch import nn
from torch.utils.data import Dataset, TensorDataset

from cpl_core import CPLClassifier, UserError, compare, open_run, predict, train
from cpl_core.data.tables.encoding import vector_frame
from cpl_core.grading.all_samples import sample_table
from cpl_core.runs.reader import read_arrays
from cpl_core.viewer.views import run_view
from tests.support.samples import GRADES, graded_table, save_images

QUICK = {"methods": ["hard-semicircular"], "umap": False, "snapshots": 2, "dim": 4, "epochs": 8, "lr": 0.02}
NETWORK = "from torch import nn\n\ndef small(n_inputs):\n    return nn.Sequential(nn.Linear(n_inputs, 9), nn.Tanh())\n"


def named_frame():
    frame = graded_table().set_axis([f"w{row}" for row in range(160)])
    frame.loc["w3", ["weight", "kind"]] = None
    return frame.assign(
        grade=pd.Categorical.from_codes(frame["grade"] - 3, GRADES, ordered=True),
        shop=pd.Categorical([10.0, 20.0, 35.5, 10.0, 20.0] * 32),
    )


@pytest.mark.slow
def test_a_frame_gives_its_order_its_categories_and_its_index(tmp_path):
    frame, before = named_frame(), named_frame()
    (run,) = train(frame, tmp_path / "a", **QUICK)
    assert run.info.classes == GRADES and run.tracked.texts.ids[:2] == ["w0", "w1"]
    assert run.info.columns[-1].categories == ["10", "20", "35.5"]
    (pair,) = train((frame.drop(columns="grade"), frame["grade"]), tmp_path / "b", **QUICK)
    assert pair.info.data.fingerprint == run.info.data.fingerprint
    answers = predict(run, frame.iloc[::-2, ::-1].astype({"shop": float}))
    assert (answers["prediction"] == frame["grade"].iloc[::-2]).mean() > 0.8
    np.testing.assert_allclose(answers.iloc[:, 2:], run.arrays(run.progress.best)["p"][::-2], atol=1e-5)
    assert predict(run, pd.concat([frame, frame])).index.tolist() == 2 * frame.index.tolist()
    pd.testing.assert_frame_equal(frame, before)
    with pytest.raises(UserError, match="the data has changed"):
        train(frame.iloc[1:], tmp_path / "a", **QUICK)


@pytest.mark.slow
def test_a_frame_is_the_same_data_as_its_file(table, tmp_path):
    runs = [
        train(data, tmp_path / str(place), **QUICK | {"tracked": 20})[0]
        for place, data in enumerate((table, graded_table()))
    ]
    assert runs[0].progress.measures == runs[1].progress.measures
    with pytest.raises(UserError, match="no file held"):
        sample_table(runs[1])
    assert sample_table(runs[1], graded_table())["part"].tolist() == sample_table(runs[0])["part"].tolist()


def test_arrays_tensors_and_a_dataset_are_the_same_data(tmp_path):
    labels = np.arange(60) % 3
    vectors = (labels[:, None] + np.random.default_rng(0).normal(0, 0.2, (60, 4))).astype(np.float32)
    tensors = torch.tensor(vectors), torch.tensor(labels)
    forms = [(vectors, labels), (vectors.tolist(), labels.tolist()), tensors, TensorDataset(*tensors)]
    runs = [train(form, tmp_path, **QUICK)[0] for form in forms]
    for form in (vectors, tensors[0], TensorDataset(tensors[0]), forms[3]):
        assert (predict(runs[0], form)["prediction"].astype(int) == labels).mean() > 0.9
    assert (vector_frame(vectors).dtypes == np.float32).all()
    (apart,) = train(forms[0], tmp_path / "apart", test=(vectors[:9], labels[:9]), **QUICK)
    assert apart.info.samples["test"] == 9


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (np.zeros((9, 2)), "needs labels"),
        ((np.zeros((9, 2)), [1, 2]), "one label each"),
        ((np.zeros((3, 2)), [1, None, 2]), "Sample 1 has no label"),
        ((graded_table(), graded_table()["grade"]), "X has a column 'grade'"),
        (graded_table().iloc[:0], "no samples"),
        ({"a": [1]}, "must be a path"),
        (TensorDataset(*torch.zeros(3, 9)), "must be a pair"),
    ],
)
def test_data_that_cannot_train_is_named(data, cause, tmp_path):
    with pytest.raises(UserError, match=cause):
        train(data, tmp_path, **QUICK)


class Shaken(Dataset):
    """Series of two channels, each with its own noise."""

    def __len__(self):
        return 60

    def __getitem__(self, row):
        noise = torch.randn(2, 5, dtype=torch.float64, generator=torch.Generator().manual_seed(row))
        return row % 3 + 0.1 * noise, row % 3


@pytest.mark.slow
def test_a_dataset_reaches_an_own_network_unchanged_and_repeats(tmp_path):
    def make(channels):
        return nn.Sequential(nn.Conv1d(channels, 4, 3), nn.BatchNorm1d(4), nn.Flatten(), nn.LazyLinear(6))

    run, again = (
        train(Shaken(), tmp_path / str(n), backbone=make, **QUICK | {"snapshots": n, "batch_size": 6})[0]
        for n in (2, 9)
    )
    np.testing.assert_equal(*(read_arrays(fitted.path / "weights.safetensors") for fitted in (run, again)))
    assert run.tracked.thumbnails and run.progress.measures["test"]["accuracy"] == 1
    assert predict(run, np.full((1, 2, 5), 2.0))["prediction"][0] == "2"
    assert len(predict(run.path, Shaken(), plugin=make)) == 60
    with pytest.raises(UserError, match="plugin=make"):
        predict(run.path, Shaken())
    with pytest.raises(UserError, match=r"shaped \(2, 5\)"):
        predict(run, np.zeros((1, 2, 6)))

    words = TensorDataset(torch.arange(60)[:, None].expand(60, 3) % 3, torch.arange(60) % 3)
    (run,) = train(
        words, tmp_path / "ids", backbone=lambda _: nn.Sequential(nn.Embedding(3, 2), nn.Flatten()), **QUICK
    )
    assert run.progress.measures["test"]["accuracy"] == 1


@pytest.mark.slow
def test_a_network_in_a_file_trains_and_a_runs_folder_cannot_name_code(table, tmp_path, cpl):
    (file := tmp_path / "net.py").write_text(NETWORK)
    cpl(
        "train",
        table,
        "--out",
        tmp_path,
        "--backbone",
        f"{file}:small",
        "--method",
        "sord",
        "--epochs",
        2,
        "--no-umap",
    )
    path, mark = tmp_path / "sord-seed0", tmp_path / "ran"
    assert read_arrays(path / "weights.safetensors")["network.to_features.weight"].shape == (64, 9)
    cpl("predict", path, table, "-o", tmp_path / "new.csv", "--plugin", file)
    file.write_text(f"open({str(mark)!r}, 'w').close()\n{NETWORK}")
    stored = json.loads((path / "run.json").read_text()) | {"own_backbone": None}
    for change in (
        {"settings": stored["settings"] | {"backbone": f"{file}:small"}},
        {"method": f"{file}:small"},
    ):
        (path / "run.json").write_text(json.dumps(stored | change))
        cpl("predict", path, table, "-o", tmp_path / "new.csv", status=2)
        assert run_view(open_run(path)).epochs and not mark.exists()


@pytest.mark.parametrize(
    ("backbone", "cause"),
    [
        (nn.Linear(5, 2), "pass a function"),
        (lambda n: None, "must return an nn.Module"),
        (lambda n: nn.Linear(n + 1, 2), r"on a batch shaped \(2, 5\)"),
        (lambda n: nn.Unflatten(1, (n, 1)), "any width"),
        ("model.safetensors", "needs images or text"),
    ],
)
def test_a_network_that_does_not_fit_is_named(backbone, cause, table, tmp_path):
    with pytest.raises(UserError, match=cause):
        train(table, tmp_path / "runs", backbone=backbone, **QUICK)
    assert not (tmp_path / "runs").exists()


def test_an_own_network_on_images_may_use_view(tmp_path):
    class Flat(nn.Conv2d):
        def forward(self, images):
            return super().forward(images).view(len(images), -1)

    (run,) = train(
        save_images(tmp_path / "in"), tmp_path, backbone=lambda n: Flat(n, 2, 3), **QUICK | {"epochs": 1}
    )
    assert run.status == "finished"


@pytest.mark.slow
@pytest.mark.usefixtures("hub")
def test_local_weights_and_a_hub_name_give_the_same_model(tmp_path, monkeypatch):
    import timm

    images, model, folder = save_images(tmp_path / "in"), timm.create_model("test_resnet"), tmp_path / "model"
    timm.models._hub.save_for_hf(model, folder, safe_serialization=True)
    monkeypatch.setattr(
        timm.models._hub, "hf_hub_download", lambda *_, filename=None, **__: str(folder / (filename or _[1]))
    )
    asked, file = QUICK | {"freeze": True, "image_size": 32, "epochs": 1}, folder / "model.safetensors"
    ways = [
        {"backbone": "test_resnet", "weights": file},
        {"backbone": f"local-dir:{folder}"},
        {"backbone": "hf-hub:me/mine"},
    ]
    runs = [train(images, tmp_path / str(place), **asked, **way)[0] for place, way in enumerate(ways)]
    for run in runs[1:]:
        np.testing.assert_allclose(run.arrays(-1)["p"], runs[0].arrays(-1)["p"], atol=1e-5)
    save_file({"other": torch.zeros(1)}, file)
    with pytest.raises(UserError, match="gone or has changed"):
        predict(runs[0], images)
    with pytest.raises(UserError, match="lacks 'conv1"):
        train(images, tmp_path / "bad", **asked, **ways[0])


@pytest.mark.slow
def test_a_frame_and_a_function_reach_a_comparisons_workers(tmp_path):
    protocol = {"folds": 2, "repeats": 1, "trials": 1, "inner_folds": 1, "workers": 1, "epochs": 1}
    result = compare(
        {"cups": named_frame()}, tmp_path, methods="sord", backbone=lambda n: nn.Linear(n, 3), **protocol
    )
    assert not result.info.failures and set(result.predictions["id"]) == set(named_frame().index)
    assert result.runs("cups")[0].info.own_backbone


@pytest.mark.slow
def test_the_estimator_takes_a_frame_as_it_is_and_leaves_runs(tmp_path):
    frame = named_frame().astype({"weight": "Float64"})
    inputs, asked = frame.drop(columns="grade"), {"epochs": 12, "random_state": 0, "lr": 0.01}
    model = CPLClassifier("hard-semicircular", out=tmp_path, **asked).fit(inputs, frame["grade"])
    assert model.class_order_.tolist() == GRADES and model.score(inputs, frame["grade"]) > 0.85
    plain = CPLClassifier("hard-semicircular", **asked).fit(inputs, frame["grade"])
    np.testing.assert_equal(
        pickle.loads(pickle.dumps(model)).predict_proba(inputs), plain.predict_proba(inputs)
    )
    assert np.isfinite(model.predict_proba(inputs.assign(kind="unseen", size=np.nan))).all()
    assert model.run_.tracked.texts.columns == list(inputs) and run_view(model.run_).epochs[-1] == 12
    assert model.fit(inputs, frame["grade"]).run_.path.name == "hard-semicircular-fit2"


@pytest.mark.parametrize("backbone", ["mlp", lambda width: nn.Linear(width, 4)])
@pytest.mark.parametrize("draw", [lambda: torch.rand(1).item(), np.random.default_rng(0).random])
def test_a_dataset_that_changes_its_samples_at_random_is_refused(draw, backbone, tmp_path):
    class Flipping:
        def __len__(self):
            return 48

        def __getitem__(self, row):
            return torch.tensor([row, 1.0]) * (-1 if draw() < 0.1 else 1), row % 4

    with pytest.raises(UserError, match="changes from one reading to the next"):
        train(Flipping(), tmp_path, backbone=backbone, epochs=1, umap=False)
