import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from cpl_core import METHODS, Settings, UserError, create_method, predict, train
from cpl_core.backbones import timm as backbones
from cpl_core.data.images.arrays import ImageArray
from cpl_core.training.defaults import resolve_settings
from cpl_core.training.inputs.images import image_recipe
from cpl_core.training.schedule import snapshot_steps
from cpl_core.viewer.views import run_view
from tests.support.samples import graded_table, save_images

QUICK = {"umap": False, "device": "cpu", "snapshots": 6}


def one_run(data, out, method="hard-linear", **options):
    return train(data, out, methods=[method], **QUICK | options)[0]


@pytest.fixture(scope="module")
def run_of_each(tmp_path_factory):
    """One stack, which costs far less than a run for each test."""
    graded_table().to_csv(table := tmp_path_factory.mktemp("each") / "graded.csv", index=False)
    quick = {"epochs": 25, "batch_size": 16, "dim": 2, "snapshots": 6, "umap": False, "device": "cpu"}
    return table, dict(zip(METHODS, train(table, table.parent, methods=["all"], **quick), strict=True))


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.slow
def test_every_method_learns_plays_and_predicts_with_its_best_epoch(name, run_of_each):
    table, runs = run_of_each
    run = runs[name]
    assert (
        run.status == "finished" and run.progress.measures["test"]["mae"] < run.info.median_guess["mae"] / 2
    )
    kept = round(run.epochs[run.progress.best])
    assert run.progress.measures["val"]["mae"] == pytest.approx(run.progress.validation[kept - 1])
    view = run_view(run)
    assert view.arrays["points"].shape == (6, 160, 3) and ("regions" in view.arrays) != run.info.has_proxies
    np.testing.assert_allclose(predict(run, table).iloc[:, 2:], run.arrays(run.progress.best)["p"], atol=1e-4)


def test_a_seed_repeats_exactly_and_leaves_the_callers_randomness_alone(table, tmp_path):
    state = torch.get_rng_state()
    first, again, other = (
        one_run(table, tmp_path / str(n), "poes", epochs=3, seeds=[seed]) for n, seed in enumerate((4, 4, 5))
    )
    np.testing.assert_equal(first.arrays(-1), again.arrays(-1))
    assert (first.tracked.parts != other.tracked.parts).any() and torch.equal(state, torch.get_rng_state())


def test_the_test_part_changes_nothing_that_is_learned(tmp_path):
    frame = graded_table().assign(split=["train"] * 100 + ["val"] * 30 + ["test"] * 30)
    changed = frame.assign(size=frame["size"].mask(frame["split"] == "test", 1e4))
    weights = []
    for name, table in (("a", frame), ("b", changed)):
        table.to_csv(tmp_path / f"{name}.csv", index=False)
        run = one_run(tmp_path / f"{name}.csv", tmp_path / name, epochs=4, split_column="split")
        weights.append((run.path / "weights.safetensors").read_bytes())
    assert weights[0] == weights[1]


@pytest.mark.parametrize("count", [2, 100])
def test_two_and_a_hundred_classes(count, tmp_path):
    run = one_run("spiral", tmp_path, "soft-poisson-euclidean", n_classes=count, epochs=1)
    assert run.status == "finished" and run.arrays(-1)["u"].shape == (count, count)
    assert run.epochs[0] == 0 and 0 < run.epochs[1] < 1


def test_balancing_helps_a_rare_class_and_a_class_of_one_trains(tmp_path):
    labels = np.array([0] * 900 + [1] * 60 + [2])
    np.savez(tmp_path / "d.npz", X=labels[:, None] + np.random.default_rng(0).normal(size=(961, 1)), y=labels)
    plain, balanced = (
        one_run(tmp_path / "d.npz", tmp_path / str(b), "classification", epochs=4, balance=b)
        for b in (False, True)
    )
    assert (balanced.arrays(-1)["predicted"] == 1).mean() > (plain.arrays(-1)["predicted"] == 1).mean() + 0.1
    assert "only one or two" in plain.info.data.notes[0]


def test_a_loss_that_stops_being_finite_ends_only_that_run(table, tmp_path):
    runs = train(
        table,
        tmp_path,
        methods=["regression", "upl-cosine"],
        epochs=6,
        optimizer="sgd",
        lr=1e3,
        weight_decay=0,
        **QUICK,
    )
    assert [run.status for run in runs] == ["diverged", "finished"] and "--lr" in runs[0].progress.message
    assert np.isfinite(runs[0].arrays(-1)["features"]).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"backbone": "cnn", "augment": "crop"},
        {"backbone": "mlp"},
        {"backbone": "test_resnet", "pretrained": False, "image_size": 32},
    ],
    ids=str,
)
def test_images_train_with_thumbnails_and_predict(options, tmp_path):
    folder = save_images(tmp_path / "data", count=14)
    run = one_run(folder, tmp_path / "out", epochs=14, batch_size=8, lr=0.01, **options)
    assert run.tracked.thumbnails and run.progress.measures["val"]["mae"] <= 1 / 3
    assert predict(run, folder / "10" / "10-0.png")["id"].tolist() == ["10-0.png"]
    assert predict(run, folder / "10")["prediction"].mode()[0] == "10"


def test_a_run_recorded_in_bfloat16_predicts_alike_on_a_cpu_without_it(tmp_path, monkeypatch):
    folder, capabilities = save_images(tmp_path / "data"), {"avx512_bf16": True}
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: capabilities)
    run = one_run(folder, tmp_path / "out", backbone="cnn", epochs=2)
    with_bfloat16 = predict(run, folder, device="cpu")
    capabilities.clear()
    pd.testing.assert_frame_equal(predict(run, folder, device="cpu"), with_bfloat16, check_exact=True)
    gaps = with_bfloat16.iloc[run.tracked.rows, 2:].to_numpy() - run.arrays(run.progress.best)["p"]
    assert 1e-6 < np.abs(gaps).max() < 0.02


@pytest.mark.parametrize(
    ("options", "cause"), [({"backbone": "cnn"}, "needs images"), ({"freeze": True}, "pretrained")]
)
def test_a_backbone_that_does_not_fit_is_refused_before_anything_is_written(options, cause, table, tmp_path):
    with pytest.raises(UserError, match=cause):
        one_run(table, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


@given(st.integers(1, 3000), st.integers(1, 500), st.integers(2, 300))
def test_snapshots_run_from_the_first_step_to_the_last(epochs, steps, most):
    stops = snapshot_steps(epochs, steps, most)
    assert stops[0] == 0 and stops[-1] == epochs * steps and len(stops) <= most


@pytest.mark.parametrize(
    ("rows", "batch_size"), [(30, 16), (160, 16), (800, 32), (1599, 64), (500_000, 1024)]
)
def test_the_default_batch_gives_small_and_large_tables_a_sensible_number_of_steps(rows, batch_size):
    assert resolve_settings(Settings(), pd.DataFrame(index=range(rows))).batch_size == batch_size


@pytest.mark.slow
def test_weights_weigh_the_loss(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=600), "grade": np.arange(600) % 10 // 9})
    frame.assign(w=1 + 26 * frame["grade"]).to_csv(tmp_path / "d.csv", index=False)
    ways = {
        0.1: {"drop": ["w"]},
        0.5: {"drop": ["w"], "class_weights": "balanced"},
        0.75: {"weight_column": "w"},
    }
    for share, options in ways.items():
        runs = train(
            tmp_path / "d.csv",
            tmp_path / str(share),
            methods=["classification"],
            seeds=[0, 1],
            epochs=8,
            **QUICK,
            **options,
        )
        assert [run.arrays(-1)["p"][:, 1].mean() for run in runs] == pytest.approx([share] * 2, abs=0.06)


@pytest.mark.parametrize("name", METHODS)
def test_labels_that_are_no_class_indices_get_one_clear_error(name):
    method, features, labels = create_method(name, 4, 3), torch.randn(6, 4), torch.arange(6) % 3
    for wrong in (labels + 1, labels - 1, labels / 2, labels[:, None]):
        with pytest.raises(UserError, match="labels must be"):
            method.loss(features, wrong)
    assert method.loss(features, labels.float()).isfinite()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "side", "size"),
    [
        ("tresnet_m", 40, (48, 36)),
        ("naflexvit_base_patch16_gap", 40, (48, 32)),
        ("vgg11", 24, (32, 32)),
        ("vit_small_patch14_dinov2", 56, (56, 56)),
        ("resnet18", 40, (46, 35)),
    ],
)
def test_images_get_the_nearest_size_that_a_timm_model_takes(name, side, size):
    images = ImageArray(np.zeros((2, 12, 16), np.uint8))
    assert image_recipe(Settings(backbone=name, image_size=side), images).input_size == size


@pytest.mark.slow
@pytest.mark.parametrize("freeze", [False, True])
def test_a_model_of_a_fixed_size_trains_and_predicts_at_another(freeze, tmp_path):
    folder = save_images(tmp_path / "data")
    run = one_run(
        folder, tmp_path, backbone="test_vit", pretrained=False, image_size=30, epochs=1, freeze=freeze
    )
    assert run.info.images.input_size == (32, 32) and len(predict(run, folder)) == 30


def test_a_size_that_a_model_refuses_gets_a_message():
    with pytest.raises(UserError, match="test_vit cannot take colour images of 40 × 40"):
        backbones.timm_body("test_vit", False, size=(40, 40))
