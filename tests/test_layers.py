import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA
from torch import nn

from cpl_core import train
from cpl_core.data.previews import SampleTexts
from cpl_core.exports.formats import ExportOptions, export_bytes
from cpl_core.projections.depth import depth_view, project_layers
from cpl_core.projections.linear import linear_view
from cpl_core.runs.schema import LAYERS, Tracked
from tests.conftest import graded_table, reviews, save_images
from tests.test_order import plain_order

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
        ({"backbone": "test_vit", "pretrained": False, "freeze": True}, 5, 2),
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
