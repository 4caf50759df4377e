"""What can be known of the GPU path on a machine that has none."""

from pathlib import Path

import numpy as np
import pytest
import torch
import torchgen
import yaml
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode

from cpl_core import METHODS
from cpl_core.experiments import check
from cpl_core.methods.baselines.sord import Sord
from cpl_core.training.batches import Batches
from cpl_core.training.inputs import feeds, image_feeds
from cpl_core.training.stack.optimizer import LossScale
from cpl_core.training.step import Step
from tests.support.learners import CPU, on_images, on_maps, on_table, trained

CUDA = torch.device("cuda", 0)


def first_losses(learners):
    """Of two steps, as the device holds them."""
    step = Step(learners)
    return torch.stack([step(*given) for given in Batches(step).between(0, 2)])


def replace_tensors(model, convert):
    """Module.to swaps tensors in place, which fake ones do not allow."""
    for module in model.modules():
        for name, parameter in list(module.named_parameters(recurse=False)):
            setattr(module, name, torch.nn.Parameter(convert(parameter)))
        for name, buffer in list(module.named_buffers(recurse=False)):
            setattr(module, name, convert(buffer))
    return model


def all_on_cuda(*lists, **named):
    """Stands in for a kernel that has no fake form."""
    tensors = [*(tensor for own in lists for tensor in own), *filter(torch.is_tensor, named.values())]
    assert all(tensor.is_cuda for tensor in tensors)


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
    for kernel in ("_fused_sgd_", "_fused_adamw_"):
        monkeypatch.setattr(torch, kernel, all_on_cuda)
    monkeypatch.setattr(torch.cuda, "manual_seed", lambda seed: None)
    # torch's own deep copy of a fake tensor corrupts memory.
    monkeypatch.setattr(FakeTensor, "__deepcopy__", lambda tensor, memo: tensor.clone())
    # The backward pass alone needs a driver.
    monkeypatch.setattr(torch.autograd, "grad", lambda loss, leaves, **_: [loss * leaf for leaf in leaves])
    with FakeTensorMode(allow_non_fake_inputs=True), torch.no_grad():
        yield


@pytest.mark.slow
def test_a_stack_of_every_method_keeps_to_the_device_and_never_waits_for_it(fake_cuda):
    losses = first_losses(on_table(CUDA))
    assert losses.is_cuda and losses.shape[1] > 2 * len(METHODS)


@pytest.mark.parametrize(("optimizer", "free"), [("adamw", 2**30), ("sgd", 0)])
def test_so_do_images_in_float16_whether_or_not_they_fit(optimizer, free, fake_cuda, monkeypatch):
    monkeypatch.setattr(image_feeds, "free_memory", lambda device: free)
    (learner,) = on_images(CUDA, optimizer=optimizer)
    assert learner.feed.precision == torch.float16 and first_losses([learner]).is_cuda
    assert (learner.feed._stored.resident is not None) == bool(free)


@pytest.mark.parametrize(
    "fault", [lambda features: features.sum().item(), lambda features: features + torch.ones(4)]
)
def test_fake_tensors_do_catch_a_wait_and_a_stray_tensor(fault, fake_cuda, monkeypatch):
    monkeypatch.setattr(Sord, "stackable", False)
    monkeypatch.setattr(Sord, "losses", lambda self, features, labels: fault(features))
    with pytest.raises(RuntimeError, match=r"_local_scalar_dense|device"):
        first_losses(on_table(CUDA, ["sord"]))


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
    stacks = on_table(), on_images(optimizer="sgd"), on_maps()
    with Operators() as operators:
        for stack in stacks:
            first_losses(stack)
            for learner in stack:
                learner.model.outputs(learner.feed, np.arange(4))
    assert not lacking_on_mps(operators.used) and not {"_local_scalar_dense", "nonzero"} & operators.used


@pytest.fixture
def float16(monkeypatch):
    monkeypatch.setattr(feeds, "half_precision", lambda *_, **__: torch.float16)


@pytest.mark.parametrize("optimizer", ["sgd", "adamw"])
def test_a_first_step_that_overflows_float16_is_skipped_and_training_goes_on(optimizer, float16):
    (learner,) = on_images(method="regression", optimizer=optimizer)
    before = [parameter.detach().clone() for parameter in learner.parameters()]
    learner.optimizer_state = {"scale.factor": torch.tensor(2.0**22)}
    trained([learner], until=1)
    torch.testing.assert_close(learner.parameters(), before, rtol=0, atol=0)
    assert learner.optimizer_state["scale.factor"] == 2**21
    trained([learner])
    for now, then in zip(learner.parameters(), before, strict=True):
        assert now.isfinite().all() and not torch.equal(now, then)


def test_the_loss_scale_is_resumed(float16):
    (whole,), (broken,), (resumed,) = (on_images(method="regression", optimizer="sgd") for _ in range(3))
    for learner, until in ((whole, 16), (broken, 6)):
        learner.optimizer_state = {"scale.factor": torch.tensor(2.0**26)}
        trained([learner], until)
    assert broken.optimizer_state["scale.factor"] == 2**20
    resumed.steps_done, resumed.optimizer_state = 6, broken.optimizer_state
    resumed.model.load_weights(broken.model.weights())
    trained([resumed])
    np.testing.assert_equal(resumed.model.weights(), whole.model.weights())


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
    monkeypatch.setattr("cpl_core.training.observers.checkpoints.RunFolder._resume", lambda *_: False)
    printed = cpl("check", "--device", "cpu", status=1)
    assert [line.split()[0] for line in printed.out.splitlines() if " NO" in line] == ["sord", "Resuming"]
    assert "started again" in printed.err
