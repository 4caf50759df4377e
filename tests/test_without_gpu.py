"""What can be known of the GPU path on a machine that has none."""

from pathlib import Path

import numpy as np
import pytest
import torch
import torchgen
import yaml
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode

from cpl_core import METHODS, Settings
from cpl_core.experiments import check
from cpl_core.methods.baselines.sord import Sord
from cpl_core.runs.schema import ImageRecipe
from cpl_core.training import loop
from cpl_core.training.inputs import feeds
from cpl_core.training.inputs.feeds import ImageFeed, VectorFeed
from cpl_core.training.learner import Learner
from cpl_core.training.loop import Stack
from cpl_core.training.stack import networks
from cpl_core.training.stack.optimizer import LossScale

CPU, CUDA = torch.device("cpu"), torch.device("cuda", 0)
LABELS = np.arange(32) % 5 % 4
RECIPE = ImageRecipe(
    stored_size=(12, 10), input_size=(8, 8), mean=(0.5,) * 3, std=(0.25,) * 3, keeps_proportions=True
)


def table_stack(device, methods=METHODS):
    feed = VectorFeed(np.random.default_rng(0).normal(size=(32, 5)), device)
    shared = {"freeze": True, "batch_size": 16, "epochs": 1, "dim": 4, "width": 8, "dropout": 0.2}
    own = [
        Settings(lr=1e-3, **shared),
        Settings(lr=2e-3, alpha=1, scale=2, average=1, class_weights="balanced", **shared),
    ]
    return Stack(
        [
            Learner(name, 4, feed, LABELS, np.arange(32), own[seed], seed)
            for name in methods
            for seed in (0, 1)
        ]
    )


def image_stack(device, optimizer="adamw", method="hard-linear"):
    pixels = np.random.default_rng(0).integers(0, 60, (32, 10, 12, 3)) + 60 * LABELS[:, None, None, None]
    feed = ImageFeed(pixels.astype(np.uint8), RECIPE, "strong", device, np.linspace(0.5, 2, 32))
    settings = Settings(backbone="cnn", batch_size=16, lr=1e-3, epochs=8, dim=4, optimizer=optimizer)
    return Stack([Learner(method, 4, feed, LABELS, np.arange(32), settings, 0)])


def replace_tensors(model, convert):
    """Module.to swaps tensors in place, which fake ones do not allow."""
    for module in model.modules():
        for name, parameter in list(module.named_parameters(recurse=False)):
            setattr(module, name, torch.nn.Parameter(convert(parameter)))
        for name, buffer in list(module.named_buffers(recurse=False)):
            setattr(module, name, convert(buffer))
    return model


def all_on_cuda(*lists, grad_scale, found_inf, **_):
    """Stands in for a kernel that has no fake form."""
    assert all(tensor.is_cuda for tensors in (*lists, [grad_scale, found_inf]) for tensor in tensors)


@pytest.fixture
def fake_cuda(monkeypatch):
    """Tensors with a device and no values: mixing devices raises, and so does reading a value on the host."""
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: tensor)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: False)
    monkeypatch.setattr(torch.amp.autocast_mode.autocast, "__init__", lambda *_, **__: None)
    monkeypatch.setattr(torch.amp.autocast_mode.autocast, "__enter__", lambda *_: None)
    monkeypatch.setattr(torch.amp.autocast_mode.autocast, "__exit__", lambda *_: None)
    monkeypatch.setattr(torch.nn.Module, "_apply", replace_tensors)
    monkeypatch.setattr(torch.distributions.Distribution, "_validate_args", False)
    monkeypatch.setattr(torch, "_fused_sgd_", all_on_cuda)
    # torch's own deep copy of a fake tensor corrupts memory.
    monkeypatch.setattr(FakeTensor, "__deepcopy__", lambda tensor, memo: tensor.clone())
    # The backward pass alone needs a driver.
    monkeypatch.setattr(torch.autograd, "grad", lambda loss, leaves, **_: [loss * leaf for leaf in leaves])
    with FakeTensorMode(allow_non_fake_inputs=True), torch.no_grad():
        yield


@pytest.mark.slow
def test_a_stack_of_every_method_keeps_to_the_device_and_never_waits_for_it(fake_cuda):
    losses = table_stack(CUDA).advance(2)
    assert len(losses) == 2 * len(METHODS) and all(term.is_cuda for run in losses for term in run.values())


@pytest.mark.parametrize(("optimizer", "free"), [("adamw", 2**30), ("sgd", 0)])
def test_so_do_images_in_float16_whether_or_not_they_fit(optimizer, free, fake_cuda, monkeypatch):
    monkeypatch.setattr(feeds, "free_memory", lambda device: free)
    stack = image_stack(CUDA, optimizer)
    assert stack.precision == torch.float16 and stack.advance(2)[0]["basic"].is_cuda
    assert (stack.learners[0].feed._resident is not None) == bool(free)


@pytest.mark.parametrize(
    "fault", [lambda features: features.sum().item(), lambda features: features + torch.ones(4)]
)
def test_fake_tensors_do_catch_a_wait_and_a_stray_tensor(fault, fake_cuda, monkeypatch):
    monkeypatch.setattr(Sord, "stackable", False)
    monkeypatch.setattr(Sord, "losses", lambda self, features, labels: fault(features))
    with pytest.raises(RuntimeError, match=r"_local_scalar_dense|device"):
        table_stack(CUDA, ["sord"]).advance(1)


class Operators(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.used = set()

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        self.used.add(operator.name().removeprefix("aten::"))
        return operator(*args, **kwargs or {})


def lacking_on_mps(operators):
    """By torch's own table of kernels."""
    table = Path(torchgen.__file__).parent / "packaged/ATen/native/native_functions.yaml"
    entries = {
        entry["func"].partition("(")[0]: entry for entry in yaml.load(table.read_text(), yaml.CSafeLoader)
    }

    def has_kernel(name):
        entry = entries[name]
        backends = ", ".join(entry.get("dispatch", {})).split(", ")
        if "MPS" in backends or any(backend.startswith("Composite") for backend in backends):
            return True
        return (
            has_kernel(entry["structured_delegate"]) if "structured_delegate" in entry else backends == [""]
        )

    return {name for name in operators if name in entries and not has_kernel(name)}


@pytest.mark.slow
def test_apples_mps_has_every_operator_of_a_step_and_its_backward_pass():
    stacks = table_stack(CPU), image_stack(CPU, "sgd")
    with Operators() as operators:
        for stack in stacks:
            stack.advance(1)
            for learner in stack.learners:
                learner.model.outputs(learner.feed, np.arange(4))
    assert not lacking_on_mps(operators.used) and not {"_local_scalar_dense", "nonzero"} & operators.used


@pytest.fixture
def float16(monkeypatch):
    for module in (loop, networks):
        monkeypatch.setattr(module, "half_precision", lambda *_, **__: torch.float16)


@pytest.mark.parametrize("optimizer", ["sgd", "adamw"])
def test_a_first_step_that_overflows_float16_is_skipped_and_training_goes_on(optimizer, float16):
    stack = image_stack(CPU, optimizer, "regression")
    (learner,) = stack.learners
    before = [parameter.detach().clone() for parameter in learner.parameters()]
    stack.restore_optimizer(learner, {"scale.factor": np.float32(2**22)})
    stack.advance(1)
    torch.testing.assert_close(learner.parameters(), before, rtol=0, atol=0)
    assert stack.optimizer_state(learner)["scale.factor"] == 2**21
    stack.advance(stack.total_steps)
    for now, then in zip(learner.parameters(), before, strict=True):
        assert now.isfinite().all() and not torch.equal(now, then)


def test_the_loss_scale_is_resumed(float16):
    whole, broken, resumed = (image_stack(CPU, "sgd", "regression") for _ in range(3))
    for stack in (whole, broken):
        stack.restore_optimizer(stack.learners[0], {"scale.factor": np.float32(2**26)})
    whole.advance(16)
    broken.advance(6)
    resumed.step = 6
    resumed.learners[0].model.load_weights(broken.learners[0].model.weights())
    resumed.restore_optimizer(resumed.learners[0], state := broken.optimizer_state(broken.learners[0]))
    resumed.advance(16)
    assert state["scale.factor"] == 2**20
    np.testing.assert_equal(resumed.learners[0].model.weights(), whole.learners[0].model.weights())


def test_the_loss_scale_follows_torchs_own():
    own, peer = LossScale(CPU), torch.amp.GradScaler("cpu")
    weight = torch.zeros(1, requires_grad=True)
    optimizer = torch.optim.SGD([weight])
    for step in range(2100):
        overflows = step in (0, 1, 40, 2090)
        peer.scale(weight.sum())
        weight.grad = torch.tensor([np.inf if overflows else 1.0])
        peer.step(optimizer)
        peer.update()
        own.update(torch.tensor(overflows))
        assert own.factor == peer.get_scale()


@pytest.fixture
def brief_check(monkeypatch):
    monkeypatch.setattr(check, "METHODS", ("hard-linear", "sord"))
    monkeypatch.setattr(check, "_SAMPLES", 100)


@pytest.mark.slow
def test_check_passes_where_the_device_agrees(brief_check, cpl):
    printed = cpl("check", "--device", "cpu")
    assert printed.out.count("yes") == 6 and "Samples trained on in a second" in printed.out


@pytest.mark.slow
def test_check_fails_and_names_what_does_not_agree(brief_check, cpl, monkeypatch):
    real = Sord.losses

    def wrong_in_a_stack(self, features, labels):
        return real(
            self, features, labels if isinstance(self.logits.weight, torch.nn.Parameter) else 3 - labels
        )

    monkeypatch.setattr(Sord, "losses", wrong_in_a_stack)
    monkeypatch.setattr("cpl_core.training.recorded_run.RecordedRun._resume", lambda *_: False)
    printed = cpl("check", "--device", "cpu", status=1)
    assert [line.split()[0] for line in printed.out.splitlines() if " NO" in line] == ["sord", "Resuming"]
    assert "started again" in printed.err
