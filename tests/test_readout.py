"""A network cut in two: the frozen part's cache, and learning from its map."""

import numpy as np
import pytest
import timm
import torch
from hypothesis import given
from hypothesis import strategies as st

from cpl_core import DataSpec, Settings, UserError, compare, explain, export_onnx, predict, train
from cpl_core.backbones.activations import stage_activations
from cpl_core.backbones.frozen import FrozenImageModel
from cpl_core.data.sources import load_dataset
from cpl_core.experiments.comparison.request import ComparisonRequest
from cpl_core.runs.layers import read_layers
from cpl_core.training.inputs import make_feed
from cpl_core.training.inputs.array_cache import cached_rows
from cpl_core.training.plans import SeedPlan
from cpl_core.watching import SILENT
from tests.support.learners import CPU, on_maps, trained
from tests.support.runs import Shares, assert_same_run
from tests.support.samples import save_images
from tests.support.workers import working_here

FROZEN = {"backbone": "test_resnet", "pretrained": False, "freeze": True, "image_size": 32}
QUICK = {
    "methods": ["hard-linear"],
    "epochs": 4,
    "batch_size": 4,
    "snapshots": 3,
    "umap": False,
    "device": "cpu",
}


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    return save_images(tmp_path_factory.mktemp("readout") / "images", size=(32, 32))


def plan_of(images, **options):
    spec = DataSpec(source=str(images))
    return SeedPlan(load_dataset(spec), spec, Settings(**FROZEN | options), 0)


@pytest.mark.slow
@pytest.mark.parametrize(("backbone", "stages"), [("test_resnet", 3), ("test_vit", 2)])
def test_a_run_on_a_map_does_all_that_a_run_does(backbone, stages, images, tmp_path):
    asked = FROZEN | QUICK | {"backbone": backbone}
    (run,) = train(images, tmp_path / "whole", **asked)
    assert (run.used_settings["readout"], run.used_settings["stages"]) == ("map", stages)
    kinds = [name.split()[0] for name in read_layers(run.path).names]
    assert kinds[: stages + 2] == ["input", *["stage"] * stages, "layer"]

    p = predict(run, images).filter(like="p_").to_numpy()
    np.testing.assert_allclose(p, run.arrays(run.progress.best)["p"], atol=1e-4)
    explained = explain(run, images / "10" / "10-0.png")
    assert explained["grade"].iloc[0] == pytest.approx(p[10] @ np.arange(3), abs=1e-3)

    with pytest.raises(KeyboardInterrupt):
        train(images, tmp_path / "broken", watcher=Shares(0.6), **asked)
    (resumed,) = train(images, tmp_path / "broken", watcher=(watcher := Shares()), **asked)
    assert watcher.shares[0] > 0.25
    assert_same_run(resumed, run)

    export_onnx(run, tmp_path / "model.onnx")
    inputs = load_dataset(DataSpec(source=str(images))).samples.inputs
    pixels = np.stack([inputs.pixels(row, (32, 32)) for row in range(30)]).transpose(0, 3, 1, 2) / np.float32(
        255
    )
    session = pytest.importorskip("onnxruntime").InferenceSession(tmp_path / "model.onnx")
    np.testing.assert_allclose(session.run(None, {"images": pixels})[0], p, atol=1e-3)


@pytest.mark.slow
@working_here()
def test_a_comparison_averages_unless_asked_and_keeps_a_winner_on_maps(images, tmp_path):
    request = ComparisonRequest(data=[{"source": "x"}], out="", settings=FROZEN, sweep={"stages": [2]})
    assert [request.settings_in(name).get("readout") for name in request.conditions()] == ["mean", None]
    asked = FROZEN | {
        "methods": ["sord"],
        "epochs": 4,
        "batch_size": 4,
        "folds": 2,
        "repeats": 1,
        "trials": 2,
    }
    result = compare(images, tmp_path / "out", readout="map", inner_folds=1, workers=1, record=False, **asked)
    best = result.best()
    assert best.info.settings["readout"] == "map" and result.info.methods == ["sord", "constant"]
    graded = predict(best, images)
    assert (graded["prediction"] == graded["id"].str.split("/").str[0]).mean() > 0.8


@pytest.mark.slow
def test_the_frozen_part_sees_each_image_once_for_all_methods_seeds_and_folds(tmp_path, monkeypatch):
    seen, real = [], FrozenImageModel.activations
    monkeypatch.setattr(
        FrozenImageModel, "activations", lambda self, batch: seen.append(len(batch)) or real(self, batch)
    )
    monkeypatch.setenv("CPL_CACHE_DIR", str(tmp_path / "cache"))
    asked = FROZEN | QUICK | {"epochs": 1, "methods": ["sord", "regression"], "snapshots": 2}
    train(save_images(tmp_path / "images"), tmp_path / "seeds", seeds=[0, 1], **asked)
    train(tmp_path / "images", tmp_path / "folds", folds=2, **asked | {"lr": 0.01})
    assert sum(seen) == 30


@pytest.mark.parametrize(
    ("augment", "axes"), [("none", [[]]), ("flip", [[], [3]]), (None, [[], [3], [2], [2, 3]])]
)
def test_the_views_are_the_models_maps_of_the_mirrored_images(augment, axes, images):
    plan, rows = plan_of(images, augment=augment), np.arange(30)
    feed = make_feed(plan.dataset.samples.inputs, plan.shared_info, CPU, SILENT)
    plain = plan_of(images, freeze=False)
    (batch,) = make_feed(plain.dataset.samples.inputs, plain.shared_info, CPU, SILENT).in_order(rows)
    torch.manual_seed(0)
    model = timm.create_model("test_resnet", num_classes=0).eval()
    maps = [
        model.forward_intermediates(batch.flip(own), indices=[2], intermediates_only=True)[0] for own in axes
    ]
    views = feed.read(rows, training=False)
    torch.testing.assert_close(
        views.float(), torch.stack(maps, 1).permute(0, 1, 3, 4, 2), atol=1e-3, rtol=2e-3
    )
    is_drawn = (feed.read(rows, training=True) == views).flatten(2).all(dim=2)
    assert is_drawn.any(dim=1).all() and is_drawn.any(dim=0).all()


def test_averaged_stages_are_mirrored_only_when_asked(images):
    plain, again, mirrored = (
        make_feed(plan.dataset.samples.inputs, plan.shared_info, CPU, SILENT).vectors
        for plan in (plan_of(images, readout="mean", augment=augment) for augment in (None, "none", "flips"))
    )
    assert torch.equal(plain, again) and mirrored.shape == plain.shape and not torch.allclose(mirrored, plain)


def test_a_run_on_maps_does_not_depend_on_its_neighbours():
    trained(together := on_maps(optimizer="sgd"))
    for learner in together:
        trained(alone := on_maps(runs=[(learner.model.method.blueprint.name, learner.seed)], optimizer="sgd"))
        torch.testing.assert_close(learner.model.state_dict(), alone[0].model.state_dict(), atol=1e-6, rtol=0)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"augment": "crop"}, "cannot crop"),
        ({"readout": "map", "stages": "all"}, "one stage's number"),
        ({"readout": "mean", "stages": 2}, "one stage's number"),
        ({"stages": 9}, "from 1 to 5"),
        ({"stages": 0}, "from 1 to 5"),
        ({"readout": "map", "freeze": False}, "--freeze"),
        ({"readout": "mean", "freeze": False, "backbone": "cnn"}, "--freeze"),
    ],
)
def test_what_a_frozen_model_cannot_do_is_refused(options, cause, images):
    with pytest.raises(UserError, match=cause):
        _ = plan_of(images, **options).settings


def test_a_stage_with_as_many_rows_as_channels_is_read_by_timms_description():
    sizes = {"img_size": 32, "embed_dim": 8, "depths": (1, 1), "num_heads": (1, 1), "window_size": 4}
    model, batch = timm.models.SwinTransformer(num_classes=0, **sizes).eval(), torch.randn(2, 3, 32, 32)
    (first,) = model.forward_intermediates(batch, indices=[0], intermediates_only=True)
    assert first.shape == (2, 8, 8, 8)
    torch.testing.assert_close(stage_activations(model, batch)[1]["stage 1"], first.mean(dim=(2, 3)))
    as_stored_before = stage_activations(model, batch, channels_by_size=True)[1]["stage 1"]
    torch.testing.assert_close(as_stored_before, first.mean(dim=(1, 3)))


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 1)), min_size=1, max_size=9))
def test_the_cache_gives_what_an_array_gives(places):
    rng, (rows, views) = np.random.default_rng(0), np.array(places).T
    arrays = {
        "wide": rng.normal(size=(7, 5)).astype(np.float32),
        "maps": rng.normal(size=(7, 2, 3, 3)).astype(np.float16),
    }
    blocks = [{name: array[part] for name, array in arrays.items()} for part in (slice(3), slice(3, 7))]
    cached = cached_rows("a test", 7, lambda: blocks)
    np.testing.assert_array_equal(cached["wide"][rows], arrays["wide"][rows])
    np.testing.assert_array_equal(cached["maps"][rows,], arrays["maps"][rows])
    np.testing.assert_array_equal(cached["maps"][rows, views], arrays["maps"][rows, views])
