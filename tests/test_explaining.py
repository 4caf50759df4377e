import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.spatial.distance import cdist
from torch import nn

from cpl_core import UserError, explain, open_run, predict, show, train
from cpl_core.grading.explaining import columns
from cpl_core.runs.explanations import read_explanations
from cpl_core.runs.schema import EXPLANATIONS, LAYERS
from cpl_core.viewer.views import run_view
from tests.support.samples import graded_table, reviews

QUICK = {"methods": ["spaced-linear"], "umap": False, "snapshots": 2}


def expected_grades(run, data):
    p = predict(run, data).filter(regex="^p_").to_numpy()
    return p @ np.arange(p.shape[1])


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explained")
    graded_table(240).to_csv(folder / "t.csv", index=False)
    methods = {"methods": ["spaced-linear", "regression", "corn"]}
    train(folder / "t.csv", folder / "runs", label="grade", epochs=12, **QUICK | methods)
    return folder


@pytest.fixture
def run(trained, tmp_path):
    return open_run(shutil.copytree(trained / "runs" / "spaced-linear-seed0", tmp_path / "run"))


@pytest.mark.parametrize("method", ["spaced-linear", "regression", "corn"])
def test_a_rows_pushes_name_its_cause_and_add_up_to_its_grade(method, trained):
    path, new = trained / "runs" / f"{method}-seed0", graded_table(40, seed=1)
    table = explain(path, new)
    pushes = table.pivot(index="id", columns="input", values="push").loc[table["id"].unique()]
    assert pushes["size"].abs().mean() > 5 * pushes["weight"].abs().mean()
    assert np.corrcoef(pushes["size"], new["size"])[0, 1] > 0.9
    assert np.ptp(expected_grades(path, new) - pushes.sum(axis=1)) < 1e-3
    np.testing.assert_allclose(explain(path, new[7:8])["push"], table["push"][21:24], atol=2e-4)


def test_too_many_columns_to_share_out_are_each_replaced_alone(run, monkeypatch):
    monkeypatch.setattr(columns, "MOST_SHARED", 2)
    new = graded_table(8, seed=1)
    averaged = new.assign(size=run.info.columns[0].mean)
    pushes = explain(run, new).query("input == 'size'")["push"]
    np.testing.assert_allclose(pushes, expected_grades(run, new) - expected_grades(run, averaged), atol=1e-3)


def test_a_stored_run_gets_its_layers_and_keeps_its_explanations(run, cpl, tmp_path):
    recorded = run_view(run).layers.arrays["points"]
    (run.path / LAYERS).unlink()
    assert run_view(run).layers is None
    cpl("explain", run.path, "-o", tmp_path / "why.csv", "--most", 5)
    np.testing.assert_allclose(run_view(run).layers.arrays["points"], recorded, atol=1e-2)
    assert pd.read_csv(tmp_path / "why.csv").shape == (15, 4) and len(read_explanations(run.path)) == 5
    cpl("explain", run.path)
    assert len(run_view(run).explanations) == 240
    (run.path / EXPLANATIONS).write_bytes(b"cut")
    assert not run_view(run).explanations and "damaged" in cpl("explain", run.path, status=2).err


def test_what_cannot_be_done_is_refused_before_any_work(trained, cpl, tmp_path):
    runs, data = trained / "runs", trained / "t.csv"
    for arguments, words in (
        ((runs, "-o", tmp_path / "a.csv"), "one run's"),
        ((runs / "corn-seed0", data), "-o"),
        ((runs / "corn-seed0", "-o", tmp_path / "a.png"), ".npz"),
        ((runs / "corn-seed0", "-o", data), "the data itself"),
    ):
        assert words in cpl("explain", *arguments, status=2).err


def test_the_nearest_graded_samples_are_training_samples_and_never_the_sample_itself(run):
    features, parts = run.arrays(run.progress.best)["features"], run.tracked.parts
    distances = cdist(features, features) + np.where(parts == 0, 0, np.inf) + np.diag([np.inf] * len(parts))
    found = np.take_along_axis(distances, run_view(run).arrays["nearest"], 1)
    np.testing.assert_allclose(found, np.sort(distances)[:, :5], atol=1e-4)


def test_the_notebook_explains_on_request_with_the_data_that_it_is_given(tmp_path):
    (run,) = train(table := graded_table(), tmp_path, label="grade", epochs=1, **QUICK)
    lacking, given = show(run), show(run, data=table)
    lacking._handle_custom_msg({"run": 0, "row": 3}, [])
    assert b"pass it as data=" in lacking._scene
    given._handle_custom_msg({"run": 0, "row": 3}, [])
    assert b"pushes" in given._scene and b"pushes" not in lacking._scene


def spotted(count, rng):
    """Wide grey images, of which every second has a red spot; and where that is."""
    images, spots = rng.integers(90, 130, (count, 24, 40, 3), np.uint8), np.zeros((count, 24, 40), bool)
    for spot in spots[1::2]:
        top, left = rng.integers(2, 18), rng.integers(2, 34)
        spot[top : top + 4, left : left + 4] = True
    images[spots] = (250, 20, 20)
    return images, spots


def tiny_cnn(channels):
    return nn.Sequential(nn.Conv2d(channels, 8, 3), nn.ReLU(), nn.AdaptiveMaxPool2d(1), nn.Flatten())


@pytest.mark.slow
@pytest.mark.parametrize("as_tensors", [False, True])
def test_the_heat_lies_on_the_spot_that_makes_the_grade(as_tensors, cpl, tmp_path):
    rng = np.random.default_rng(0)
    (images, _), (new, spots) = spotted(200, rng), spotted(12, rng)
    if as_tensors:
        images, new = (own.transpose(0, 3, 1, 2).astype(np.float32) / 255 for own in (images, new))
    options = {"backbone": tiny_cnn, "lr": 0.02} if as_tensors else {"lr": 0.01}
    (run,) = train((images, np.arange(200) % 2), tmp_path / "runs", epochs=12, **options, **QUICK)
    if as_tensors:
        table = explain(run, new)
        heat = table["push"].to_numpy().reshape(12, -1, 1 + int(table["input"].iloc[-1].split()[-1]))
    else:
        (folder := tmp_path / "new").mkdir()
        for place, pixels in enumerate(new):
            Image.fromarray(pixels).save(folder / f"{place:02d}.png")
        cpl("explain", run.path, folder, "-o", tmp_path / "why.npz")
        arrays = np.load(tmp_path / "why.npz")
        heat = arrays["heat"]
        assert list(arrays["ids"]) == [f"{place:02d}.png" for place in range(12)]
    for own, spot in zip(heat[1::2], spots[1::2], strict=True):
        hottest = (np.array(np.unravel_index(own.argmax(), own.shape)) + 0.5) / own.shape * spot.shape
        assert (
            np.abs(hottest - np.argwhere(spot).mean(axis=0) - 0.5).max() < 2 + 3
        )  # Half the spot, and a cell.


@pytest.mark.slow
@pytest.mark.parametrize("fine_tune", [False, True])
def test_the_word_that_makes_the_grade_pushes_most(fine_tune, encoder, tmp_path):
    options = {"label": "stars", "text_column": "review", "backbone": str(encoder), "fine_tune": fine_tune}
    (run,) = train(reviews(), tmp_path, epochs=30, lr=0.003, **options, **QUICK)
    texts = ["the plot is so dull", "very great, the cast", "!", "the " * 400 + "great"]
    dull, great, mark, long = (own for _, own in explain(run, pd.DataFrame({"review": texts})).groupby("id"))
    assert (
        dull.loc[dull["push"].idxmin(), "input"] == "dull"
        and great.loc[great["push"].idxmax(), "input"] == "great"
    )
    assert list(great["input"]) == ["very", "great", ",", "the", "cast"] and list(mark["input"]) == ["!"]
    assert len(long) == 401 and long["push"].iloc[-1] == 0


def signal_network(length):
    return nn.Sequential(nn.Flatten(), nn.Linear(2 * 8, 8))


def test_a_signal_is_explained_by_its_places_in_time(tmp_path):
    signals = np.random.default_rng(0).normal(size=(300, 2, 8)).astype(np.float32)
    data = signals, (signals[:, 1, 5] > 0).astype(int)
    (run,) = train(data, tmp_path, backbone=signal_network, epochs=15, lr=0.02, **QUICK)
    table = explain(run, signals[:10])
    assert table["push"].abs().groupby(table["input"]).mean().idxmax() == "5"
    with pytest.raises(UserError, match="data="):
        explain(run)
