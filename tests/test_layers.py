import io
import json

import numpy as np
import pytest
import timm
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA
from torch import nn

from cpl_core import UserError, compare, predict, train
from cpl_core.data.previews import SampleTexts
from cpl_core.exports.formats import ExportOptions, export_bytes
from cpl_core.projections.depth import depth_view, project_layers
from cpl_core.projections.linear import linear_view
from cpl_core.runs.reader import read_arrays
from cpl_core.runs.schema import LAYERS, WEIGHTS, Tracked
from tests.support.geometry import plain_order
from tests.support.samples import graded_table, reviews, save_images
from tests.support.workers import working_here

QUICK = {"methods": ["centred-linear"], "epochs": 2, "umap": False, "snapshots": 2}


def exported(run):
    return np.load(io.BytesIO(export_bytes([run], "npz", ExportOptions())))


def between(run):
    """The names of the layers between the input and the features."""
    arrays = exported(run)
    first, *names, last = arrays["layer_names"]
    assert (first, last) == ("input", "features") and np.isfinite(arrays["layer_layout"]).all()
    assert arrays["layer_layout"].shape == (len(names) + 2, len(run.tracked.rows), 2)
    np.testing.assert_array_equal(arrays["layer_layout"][-1], arrays["layout"][run.progress.best])
    assert arrays["layer_order"][-1] == pytest.approx(arrays["sample_order"][run.progress.best], nan_ok=True)
    return names


@pytest.fixture(scope="module")
def spiral(tmp_path_factory):
    options = QUICK | {"epochs": 15, "lr": 0.02, "pieces": 3, "tracked": 300}
    return train("spiral", tmp_path_factory.mktemp("spiral"), **options)[0]


def test_the_spiral_unrolls_from_its_own_plane(spiral):
    arrays, tracked = exported(spiral), spiral.tracked
    cells = np.array(tracked.texts.cells, float)
    inputs = cells / [code.scale for code in spiral.info.columns]
    assert between(spiral) == ["layer 1", "layer 2"] and (spiral.path / LAYERS).stat().st_size < 30_000
    assert np.corrcoef(pdist(arrays["layer_layout"][0]), pdist(inputs))[0, 1] > 0.9999
    assert arrays["layer_order"][0] == pytest.approx(
        plain_order(inputs, tracked.labels, tracked.parts), abs=1e-3
    )
    assert arrays["layer_order"][-1] > arrays["layer_order"][0] + 0.4


def test_the_input_planes_regions_lie_under_the_samples_that_they_predict(spiral):
    layers = depth_view(spiral, linear_view(spiral, [spiral.progress.best])[0]).arrays
    corner, *sides = layers["region_frame"]
    across, up = (
        ((layers["points"][0] - corner) @ np.linalg.inv(sides) * len(layers["regions"])).astype(int).T
    )
    assert (layers["regions"][up, across] == spiral.arrays(spiral.progress.best)["predicted"]).mean() > 0.9


def test_no_turn_or_mirroring_brings_a_layer_nearer_to_the_next(spiral):
    pictures = exported(spiral)["layer_layout"]
    for layer, following in zip(
        pictures[:-1] - pictures[-1].mean(0), pictures[1:] - pictures[-1].mean(0), strict=True
    ):
        left, _, right = np.linalg.svd(layer.T @ following)
        np.testing.assert_allclose(left @ right, np.eye(2), atol=0.01)


@given(st.integers(0, 10**6), st.sampled_from([1, 3, 40, 300]))
def test_a_layer_is_shown_in_its_principal_plane(seed, width):
    rng = np.random.default_rng(seed)
    units = rng.normal(size=(60, width)) * 0.7 ** np.arange(width) + 5
    tracked = Tracked(np.arange(60), np.arange(60) % 3, np.full(60, 2), SampleTexts(ids=[]))
    found, peer = project_layers({"one": units}, tracked).arrays, PCA(min(2, width), svd_solver="full")
    assert np.corrcoef(pdist(found["points"][0]), pdist(peer.fit_transform(units)))[0, 1] > 0.9999
    assert found["share"][0] == pytest.approx(peer.explained_variance_ratio_.sum(), abs=1e-4)


class Recurrent(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.lstm, self.act = nn.LSTM(1, 4, batch_first=True), nn.ReLU(inplace=True)
        self.blocks, self.unused = nn.ModuleList([nn.Linear(4, 4), nn.Linear(4, 5)]), nn.Linear(2, 2)

    def forward(self, inputs):
        units = self.lstm(inputs[..., None])[0][:, -1]
        for block in self.blocks:
            units = self.act(block(units))
        return units


def stacked(width):
    return nn.Sequential(nn.Linear(width, 6), nn.ReLU(), nn.Dropout(), nn.Linear(6, 4), nn.Tanh())


def without_layers(width):
    return nn.Identity()


@pytest.mark.parametrize(
    ("backbone", "count"), [("residual-mlp", 3), (Recurrent, 3), (stacked, 2), (without_layers, 0)]
)
def test_the_layers_of_networks_on_a_table(backbone, count, tmp_path):
    (run,) = train(graded_table(), tmp_path, label="grade", backbone=backbone, **QUICK)
    assert between(run) == [f"layer {place + 1}" for place in range(count)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "stages", "layers"),
    [
        ({"backbone": "cnn"}, 0, 4),
        ({"backbone": "test_resnet", "pretrained": False}, 5, 0),
        ({"backbone": "test_vit", "pretrained": False, "freeze": True, "readout": "mean"}, 5, 2),
    ],
)
def test_the_layers_of_networks_on_images(options, stages, layers, tmp_path):
    (run,) = train(save_images(tmp_path / "images"), tmp_path / "runs", image_size=32, **options, **QUICK)
    assert [name.split()[0] for name in between(run)] == ["stage"] * stages + ["layer"] * layers
    # Brightness is the grade.
    assert exported(run)["layer_order"][0] > 0.8


@pytest.mark.slow
@pytest.mark.parametrize("fine_tune", [False, True])
def test_the_layers_of_a_text_encoder(fine_tune, encoder, tmp_path):
    options = {"label": "stars", "text_column": "review", "backbone": str(encoder), "fine_tune": fine_tune}
    (run,) = train(reviews(), tmp_path, **options, **QUICK)
    assert between(run) == ["encoder layer 1", *["layer 1", "layer 2"] * (not fine_tune)]


FROZEN = {"backbone": "test_resnet", "pretrained": False, "freeze": True, "image_size": 32}


def input_width(run):
    return len(read_arrays(run.path / WEIGHTS)["network.body.0.mean"])


@pytest.mark.slow
def test_all_stages_are_averaged_by_default_and_the_last_can_be_asked_for(tmp_path):
    images = save_images(tmp_path / "images")
    (every,), (last,) = (
        train(images, tmp_path / str(stages), stages=stages, readout="mean", **FROZEN, **QUICK)
        for stages in (None, "last")
    )
    widths = [stage["num_chs"] for stage in timm.create_model("test_resnet").feature_info]
    assert (input_width(every), input_width(last)) == (sum(widths), widths[-1])
    for run in (every, last):
        p = predict(run, images).filter(like="p_").to_numpy()
        np.testing.assert_allclose(
            np.sort(p, axis=0), np.sort(run.arrays(run.progress.best)["p"], axis=0), atol=1e-4
        )
    with pytest.raises(UserError, match="--freeze"):
        train(images, tmp_path / "cnn", stages="all")


@pytest.mark.slow
@working_here()
def test_what_began_before_stages_could_be_chosen_goes_on_with_the_last(tmp_path):
    images, options = save_images(tmp_path / "images"), FROZEN | {"epochs": 2, "methods": ["upl-euclidean"]}
    options |= {"folds": 2, "repeats": 1, "trials": 1, "inner_folds": 1, "workers": 1}
    (run,) = compare(images, tmp_path / "out", stages="last", **options).runs("images")
    for file in (run.path / "run.json", tmp_path / "out" / "comparison.json"):
        described = json.loads(file.read_bytes())
        del described["settings"]["stages"]
        described["settings"].pop("readout", None)
        described["format"] -= 1
        file.write_text(json.dumps({key: value for key, value in described.items() if key != "defaults"}))
    runs = compare(images, tmp_path / "out", **options | {"methods": ["upl-euclidean", "sord"]}).runs(
        "images"
    )
    assert [input_width(run) for run in runs] == [input_width(run)] * 2
    assert [run.used_settings["stages"] for run in runs] == ["last"] * 2

    (run,) = train(images, tmp_path / "runs", stages="last", **FROZEN, **QUICK)
    described = json.loads((run.path / "run.json").read_bytes())
    del described["settings"]["stages"], described["settings"]["readout"], described["unused"]
    (run.path / "run.json").write_text(json.dumps(described | {"format": 2}))
    assert train(images, tmp_path / "runs", **FROZEN, **QUICK)[0].progress == run.progress
    assert len(predict(run.path, images)) == 30
