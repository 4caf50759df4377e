"""Choosing a device, with stand-ins for the cards."""

import random
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import torch

from cpl_core import UserError
from cpl_core.backbones.network import Network
from cpl_core.devices import (
    choose_device,
    device_notes,
    devices_named,
    exact_float32,
    half_precision,
    image_memory_format,
)
from cpl_core.experiments import check
from cpl_core.experiments.gradients import gradient_error

CPU = torch.device("cpu")
BUILT_FOR = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"]
OPERATIONS = [torch.backends.cuda.matmul, torch.backends.cudnn.conv, torch.backends.cudnn.rnn]


def precisions():
    return [operation.fp32_precision for operation in OPERATIONS]


def test_images_are_contiguous_only_on_mps():
    formats = [image_memory_format(torch.device(name)) for name in ("mps", "cuda:1", "cpu")]
    assert formats == [torch.contiguous_format, torch.channels_last, torch.channels_last]


@pytest.mark.parametrize("choice", ["highest", "high", "medium"])
def test_exact_float32_restores_a_choice_made_with_the_older_switches(choice):
    with exact_float32():  # This one tidies up after the test.
        torch.set_float32_matmul_precision(choice)
        torch.backends.cudnn.allow_tf32 = True
        before = precisions()
        with pytest.raises(KeyError), exact_float32():
            assert precisions() == ["ieee"] * 3
            assert not torch.backends.cudnn.allow_tf32 and not torch.backends.cuda.matmul.allow_tf32
            raise KeyError
        assert precisions() == before
        assert torch.get_float32_matmul_precision() == choice and torch.backends.cudnn.allow_tf32


def test_exact_float32_restores_a_choice_made_with_the_newer_switches():
    with exact_float32():
        torch.backends.cuda.matmul.fp32_precision = torch.backends.cudnn.conv.fp32_precision = "tf32"
        with exact_float32():
            assert precisions() == ["ieee"] * 3
        assert precisions() == ["tf32", "tf32", "ieee"]


@pytest.fixture
def machine(monkeypatch):
    """Stands in for a machine with cards of these compute capabilities, its driver, and a build of torch."""

    def build(*capabilities, driver=580, cuda="13.0", built_for=BUILT_FOR, starts=True):
        current = [0]

        def nvidia_smi(command, **_):
            if not capabilities:
                raise FileNotFoundError(command[0])
            if (asks_capability := "compute_cap" in command[1]) and driver < 510:
                raise subprocess.CalledProcessError(2, command)
            lines = [f"Card {sm}, {driver}.65.06" + f", {sm / 10}" * asks_capability for sm in capabilities]
            return SimpleNamespace(stdout="\n".join(lines))

        @contextmanager
        def make_current(device):
            current.append(device.index)
            yield
            current.pop()

        seen = capabilities if cuda and starts else ()
        stand_ins = {
            "is_available": lambda: bool(seen),
            "device_count": lambda: len(seen),
            "current_device": lambda: current[-1],
            "device": make_current,
            "get_arch_list": lambda: built_for,
            "get_device_capability": lambda index: divmod(seen[index], 10),
            "get_device_name": lambda index: f"Card {seen[getattr(index, 'index', index)]}",
            "is_bf16_supported": lambda **_: seen[current[-1]] >= 80,
        }
        for name, stand_in in stand_ins.items():
            monkeypatch.setattr(torch.cuda, name, stand_in)
        monkeypatch.setattr(torch.version, "cuda", cuda)
        monkeypatch.setattr(torch.version, "hip", None)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
        monkeypatch.setattr(subprocess, "run", nvidia_smi)
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    return build


@pytest.mark.parametrize(
    ("capability", "built_for", "runs"),
    [
        (89, BUILT_FOR, True),
        (130, BUILT_FOR, True),
        (70, BUILT_FOR, False),
        (80, ["sm_86"], False),
        (120, ["sm_90"], False),
        (90, ["sm_90a"], True),
        (100, ["compute_90a"], False),
    ],
)
def test_auto_takes_a_card_only_if_torch_has_kernels_for_it(machine, capability, built_for, runs):
    machine(capability, built_for=built_for)
    assert choose_device().type == ("cuda" if runs else "cpu") and bool(device_notes()) != runs


@pytest.mark.parametrize(
    ("capability", "setup", "said"),
    [
        (61, {}, "no kernels for cuda:0.*build for CUDA 12.6"),
        (35, {}, "so old a card"),
        (120, {"cuda": "12.6", "built_for": ["sm_90"]}, "build for CUDA 13.0"),
        (86, {"cuda": None}, "built without CUDA.*build for CUDA 13.0"),
        (86, {"driver": 550, "starts": False}, "version 550 and this build needs 580.*build for CUDA 12.6"),
        (120, {"driver": 570, "starts": False}, "Update the NVIDIA driver to 580"),
        (75, {"driver": 470, "starts": False}, "Update the NVIDIA driver to 525"),
        (86, {"starts": False}, "CUDA does not start"),
    ],
)
def test_a_card_that_cannot_be_used_is_named_with_what_to_install(machine, capability, setup, said):
    machine(capability, **setup)
    with pytest.raises(UserError, match=said) as refusal:
        choose_device("cuda")
    (note,) = device_notes("auto")
    assert f"Card {capability}" in note and note.removeprefix("A GPU goes unused. ") in str(refusal.value)
    assert choose_device("auto") == CPU and device_notes("cpu") == []


def test_nothing_is_said_where_there_is_no_card_or_the_user_hides_it(machine, monkeypatch):
    machine()
    assert device_notes() == []
    machine(86, starts=False)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert device_notes() == []


def test_a_number_names_one_card_and_an_old_card_is_passed_over(machine):
    machine(61, 75, 86)
    assert choose_device("auto") == choose_device("cuda") == torch.device("cuda:1")
    assert devices_named("auto") == ["cuda:1", "cuda:2"] and devices_named("cuda:2") == ["cuda:2"]
    assert len(device_notes()) == 1 and device_notes("cuda:2") == []
    halves = [half_precision(choose_device(name), on_images=True) for name in ("cuda:1", "cuda:2")]
    assert halves == [torch.float16, torch.bfloat16]


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("cuda:0", "no kernels for cuda:0"),
        ("cuda:2", "There is no cuda:2. You can use cuda:1."),
        *((name, "named by its number") for name in ("cuda:x", "cuda:", "cuda:-1", "cuda:01", "cuda:257")),
        ("gpu", "cuda"),
    ],
)
def test_a_card_that_is_not_there_is_a_message(machine, cpl, name, said):
    machine(61, 86)
    assert said in cpl("check", "--device", name, status=2).err


def test_the_check_tests_the_card_that_is_named(machine, monkeypatch):
    machine(75, 86)
    tested = []

    def train(request):
        tested.append(request.device)
        raise InterruptedError

    monkeypatch.setattr(check, "gradient_error", lambda _, device: tested.append(str(device)))
    monkeypatch.setattr(check, "_train", train)
    with pytest.raises(InterruptedError):
        check.check_device("cuda:1")
    assert tested == ["cuda:1"] * 3


def test_sound_gradients_differ_by_rounding():
    assert 0 < gradient_error("mlp", CPU) < 1e-4 and 0 < gradient_error("cnn", CPU) < 0.02


def test_the_check_fails_where_batch_norm_has_noise_for_gradients(machine, cpl, monkeypatch):
    batch_norm = torch.nn.functional.batch_norm

    def noisy(*arguments, **options):
        if (outputs := batch_norm(*arguments, **options)).requires_grad:
            outputs.register_hook(lambda gradient: torch.randn_like(gradient) * gradient.std())
        return outputs

    machine(61)
    monkeypatch.setattr(torch.nn.functional, "batch_norm", noisy)
    # All that trains is taken to agree.
    monkeypatch.setattr(check, "_train", lambda request: ([], 1.0))
    for name in ("_compare", "_resume"):
        monkeypatch.setattr(check, name, lambda *_: check.Agreement("Trained", 0, 1))
    printed = cpl("check", status=1)
    assert [line.split("  ")[0].strip() for line in printed.out.splitlines() if " NO" in line] == [
        "A CNN with batch norm"
    ]
    assert "A GPU goes unused" in printed.err


@pytest.mark.parametrize("seed", range(30))
def test_a_convolution_down_to_one_pixel_has_its_float32_gradients_in_bfloat16(seed):
    """Without the guard, most of these fail on a processor with bfloat16."""
    pick = random.Random(seed).choice
    torch.manual_seed(seed)
    kernel, stride, dims = pick([2, 3, 7]), pick([2, 4]), pick([1, 2, 2, 3])
    convolution = getattr(torch.nn, f"Conv{dims}d")(32, 32, kernel, stride, kernel // 2)
    inputs = torch.randn(8, 32, *[pick([2, 9]) for _ in range(dims - 1)], pick([1, stride - 1]))
    network = Network(torch.nn.Sequential(convolution, torch.nn.Flatten()), convolution(inputs)[0].numel(), 4)
    exact, half = (
        torch.autograd.grad(network(inputs, precision).square().sum(), convolution.weight)[0]
        for precision in (None, torch.bfloat16)
    )
    assert 0 < (half - exact).norm() < 0.02 * exact.norm()
