"""CUDA against the CPU. Without a CUDA device these skip."""

import copy

import numpy as np
import pytest
import torch

from cpl_core import METHODS, create_method, find_runs, predict, train
from cpl_core.devices import choose_device, exact_float32, isolated
from cpl_core.experiments.gradients import gradient_error
from cpl_core.methods.baselines.sord import Sord
from cpl_core.training import loop
from cpl_core.training.batches import Batches
from cpl_core.training.replay import Replay
from cpl_core.training.step import Step
from tests.support.learners import on_images, on_maps, on_table, trained
from tests.support.runs import Shares
from tests.support.samples import save_images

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


STACKS = {
    "every method, two runs each": lambda: on_table(CUDA),
    "every method, one run each": lambda: on_table(CUDA, optimizer="sgd")[1::2],
    "augmented images and dropout": lambda: on_images(CUDA, "poes", dropout=0.3, optimizer="sgd"),
    "a timm model": lambda: on_images(CUDA, backbone="test_resnet", pretrained=False, optimizer="sgd"),
    "a transformer": lambda: on_images(CUDA, backbone="test_vit", pretrained=False, side=32, optimizer="sgd"),
    "maps": lambda: on_maps(CUDA, optimizer="sgd"),
}


def assert_alike(learners, twins, before):
    for learner, twin, start in zip(learners, twins, before, strict=True):
        ours, theirs, first = (
            torch.cat([weight.detach().flatten() for weight in run.judged.parameters()])
            for run in (learner, twin, start)
        )
        assert (ours - theirs).norm() < 0.02 * (theirs - first).norm()


@pytest.mark.parametrize("name", STACKS)
def test_a_replayed_step_never_waits_and_gives_the_plain_steps_weights(name, monkeypatch):
    step, notes = Step(learners := STACKS[name]()), []
    replay, batches = Replay(step, notes.append), Batches(step)
    for given in batches.between(0, 2):
        replay(*given)
    assert not notes
    step.optimizer.descend = None
    torch.cuda.set_sync_debug_mode("error")
    try:
        losses = [replay(*given).clone() for given in batches.between(2, 6)]
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert torch.stack(losses).isfinite().all()
    monkeypatch.setattr(loop, "Replay", lambda step, note: step)
    trained(twins := STACKS[name](), until=6)
    assert_alike(learners, twins, STACKS[name]())


def test_float16_is_replayed_with_its_loss_scale(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: False)
    (learner,), notes = on_images(CUDA, "regression"), []
    learner.optimizer_state = {"scale.factor": torch.tensor(2.0**24)}
    (losses,) = trained([learner], note=notes.append)
    assert not notes and learner.optimizer_state["scale.factor"] < 2**22 and np.isfinite(sum(losses.values()))


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda features: features.sum().item(), "waits"),
        (lambda features: torch.cuda.synchronize(), "captur"),
    ],
)
def test_a_step_that_cannot_be_recorded_goes_on_plainly(fault, cause, monkeypatch):
    real, notes = Sord.losses, []
    trained(twins := on_images(CUDA, "sord", dropout=0.3, optimizer="sgd"))
    monkeypatch.setattr(Sord, "losses", lambda self, *given: (fault(given[0]), real(self, *given))[1])
    trained(learners := on_images(CUDA, "sord", dropout=0.3, optimizer="sgd"), note=notes.append)
    assert len(notes) == 1 and cause in notes[0]
    assert_alike(learners, twins, on_images(CUDA, "sord", dropout=0.3))


def test_image_batches_are_channels_last_and_in_half_precision():
    (learner,) = on_images(CUDA)
    batch = next(learner.feed.in_order(np.arange(4)))
    assert batch.is_cuda and batch.is_contiguous(memory_format=torch.channels_last)
    assert learner.feed.precision in (torch.bfloat16, torch.float16)


def test_runs_on_a_frozen_map_share_the_card_and_predict_as_on_the_cpu(tmp_path):
    images = save_images(tmp_path / "images", count=30)
    frozen = {
        "backbone": "test_resnet",
        "pretrained": False,
        "freeze": True,
        "image_size": 32,
        "batch_size": 8,
    }
    runs = train(
        images, tmp_path / "runs", methods=["sord", "hard-linear"], seeds=[0, 1], umap=False, **frozen
    )
    assert all(run.progress.measures["test"]["mae"] < 0.2 for run in runs)
    here, there = (predict(runs[0], images, device=kind).filter(like="p_") for kind in ("cpu", "cuda"))
    np.testing.assert_allclose(here, there, atol=1e-4)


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
