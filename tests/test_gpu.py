"""CUDA against the CPU. Without a CUDA device these skip."""

import copy

import numpy as np
import pytest
import torch

from cpl_core import METHODS, create_method, find_runs, predict, train
from cpl_core.devices import choose_device, exact_float32, isolated
from cpl_core.experiments.gradients import gradient_error
from cpl_core.runs.schema import ImageRecipe
from cpl_core.settings import Settings
from cpl_core.training.inputs.feeds import ImageFeed, VectorFeed
from cpl_core.training.learner import Learner
from cpl_core.training.loop import Stack
from tests.test_nothing_lost import Shares
from tests.test_without_gpu import table_stack

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")]
CUDA = torch.device("cuda")


@pytest.mark.parametrize("name", METHODS)
def test_cuda_gives_the_cpus_loss_gradients_and_probabilities_under_autocast(name, monkeypatch):
    torch.manual_seed(0)
    noise = torch.randn(50, 32, 16)
    monkeypatch.setattr(torch, "randn_like", lambda like: noise.to(like.device))
    method, features, labels = create_method(name, 16, 7), torch.randn(32, 16), torch.arange(32) % 7
    found = []
    for device in ("cpu", "cuda"):
        head, inputs = copy.deepcopy(method).to(device), features.to(device).clone().requires_grad_()
        with torch.autocast("cuda", torch.bfloat16, enabled=device == "cuda"):
            loss, p = head.loss(inputs, labels.to(device)), head(inputs)
        loss.backward()
        found.append(
            [
                tensor.cpu()
                for tensor in (loss, p, inputs.grad, *(weight.grad for weight in head.parameters()))
            ]
        )
    torch.testing.assert_close(found[1], found[0], rtol=2e-3, atol=2e-5)


@pytest.mark.parametrize("on_images", [False, True])
@pytest.mark.parametrize("name", METHODS)
def test_an_epochs_steps_never_wait_for_the_gpu(name, on_images):
    rng = np.random.default_rng(0)
    recipe = ImageRecipe(stored_size=(20, 20), input_size=(16, 16), mean=(0.5,) * 3, std=(0.25,) * 3)
    if on_images:
        feed = ImageFeed(rng.integers(0, 255, (96, 20, 20, 3), np.uint8), recipe, "crop", CUDA)
    else:
        feed = VectorFeed(rng.normal(size=(96, 5)), CUDA)
    settings = Settings(backbone="cnn" if on_images else "mlp", batch_size=16, lr=1e-3, epochs=3)
    trainer = Stack([Learner(name, 4, feed, np.arange(96) % 4, np.arange(96), settings, seed=0)])
    trainer.advance(trainer.steps_per_epoch)
    torch.cuda.set_sync_debug_mode("error")
    try:
        (terms,) = trainer.advance(trainer.total_steps)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert all(term.is_cuda and term.isfinite() for term in terms.values())
    assert trainer.precision in ((torch.bfloat16, torch.float16) if on_images else (None,))


def test_image_batches_are_channels_last():
    recipe = ImageRecipe(stored_size=(8, 8), input_size=(8, 8), mean=(0.5,) * 3, std=(0.25,) * 3)
    batch = next(
        ImageFeed(np.zeros((4, 8, 8, 3), np.uint8), recipe, "flip", CUDA).batches(np.arange(4), [4], True)
    )
    assert batch.is_cuda and batch.is_contiguous(memory_format=torch.channels_last)


@pytest.mark.parametrize("name", METHODS)
def test_a_whole_run_learns_as_on_the_cpu(name, tmp_path):
    rng = np.random.default_rng(0)
    labels = np.arange(900) % 4
    np.savez(tmp_path / "data.npz", X=labels[:, None] + rng.normal(0, 0.4, (900, 4)), y=labels)
    options = {"methods": [name], "epochs": 12, "dim": 2, "snapshots": 6, "umap": False}
    (cpu,), (cuda,) = (
        train(tmp_path / "data.npz", tmp_path / kind, device=kind, **options) for kind in ("cpu", "auto")
    )
    assert cuda.status == "finished" and cuda.progress.device == torch.cuda.get_device_name()
    assert cuda.progress.measures["test"]["mae"] == pytest.approx(
        cpu.progress.measures["test"]["mae"], abs=0.1
    )
    here, there = (predict(cuda, tmp_path / "data.npz", device=kind) for kind in ("cpu", "cuda"))
    assert (here["prediction"] == there["prediction"]).mean() > 0.98


def test_a_run_on_images_resumes_on_cuda(tmp_path):
    labels = np.arange(300) % 3
    np.savez(
        tmp_path / "data.npz",
        X=np.random.default_rng(0).random((300, 16, 16)) * 0.3 + labels[:, None, None] / 3,
        y=labels,
    )
    options = {"methods": ["soft-binomial-euclidean"], "epochs": 20, "umap": False}
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "data.npz", tmp_path, watcher=Shares(0.5), **options)
    (broken,), _ = find_runs(tmp_path)
    (run,) = train(tmp_path / "data.npz", tmp_path, watcher=(watcher := Shares()), **options)
    assert watcher.shares[0] > len(broken.progress.validation) / 20 > 0
    assert run.epochs[-1] == 20 and run.progress.measures["test"]["mae"] < 0.1


def test_a_stacks_steps_never_wait_for_the_gpu():
    stack = table_stack(CUDA)
    stack.advance(1)
    torch.cuda.set_sync_debug_mode("error")
    try:
        losses = stack.advance(2)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert all(term.isfinite() for terms in losses for term in terms.values())


def test_the_check_command_passes(cpl):
    assert "Everything agrees" in cpl("check", "--device", "cuda").err


def test_auto_takes_the_card_and_its_kernels_run():
    device = choose_device()
    assert device.type == "cuda" and torch.ones(3, device=device).sum() == 3


@pytest.mark.parametrize("backbone", ["mlp", "cnn"])
def test_one_steps_gradients_are_the_cpus(backbone):
    assert gradient_error(backbone, CUDA) < 0.02


@pytest.mark.parametrize(
    ("operation", "shape"), [(torch.matmul, (256, 256)), (torch.nn.functional.conv2d, (64, 64, 5, 5))]
)
def test_exact_float32_keeps_all_its_digits(operation, shape, monkeypatch):
    """TF32 keeps 10 bits, which gives an error of about 3e-4."""
    monkeypatch.setattr(torch.backends.cuda.matmul, "allow_tf32", True)
    values = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    with exact_float32():
        found = operation(values.cuda(), values.cuda().flip(1)).cpu()
    wanted = operation(values.double(), values.double().flip(1))
    assert (found - wanted).norm() / wanted.norm() < 3e-5


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="no second CUDA device")
def test_the_second_card_is_checked_without_the_first(cpl):
    with isolated(choose_device("cuda:1"), on_images=False):
        assert torch.zeros(1).cuda().device.index == 1
    before = torch.cuda.memory_stats(0).get("allocation.all.allocated", 0)
    assert "Everything agrees" in cpl("check", "--device", "cuda:1").err
    assert torch.cuda.memory_stats(0).get("allocation.all.allocated", 0) == before
