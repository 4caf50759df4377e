"""Which processor trains, and at what precision."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from typing import Any

import torch
from torch import Tensor

from cpl_core.common import resources
from cpl_core.common.errors import UserError, unknown
from cpl_core.devices.cards import missing_kernels, unused_cards, usable_cards

_KINDS = ("cuda", "mps", "cpu")
_ELSEWHERE = "Use --device cpu or --device auto."


def choose_device(name: str = "auto") -> torch.device:
    """`auto` passes over a card that the installed PyTorch cannot run on, and `device_notes` says so."""
    kind, colon, number = name.partition(":")
    if name == "auto":
        return choose_device(
            "cuda" if usable_cards() else "mps" if torch.backends.mps.is_available() else "cpu"
        )
    if kind not in _KINDS:
        raise unknown("device", name, ["auto", *_KINDS])
    if colon and not re.fullmatch("0|[1-9][0-9]?", number):
        raise UserError(
            f"{name!r} is no device. A card is named by its number, from 0: cuda:1 is the second."
        )
    if kind == "cuda":
        return _choose_card(int(number) if colon else None)
    if kind == "mps" and not torch.backends.mps.is_available():
        raise UserError(f"PyTorch finds no mps device on this machine. {_ELSEWHERE}")
    return torch.device(name)


def _choose_card(index: int | None) -> torch.device:
    if not (usable := usable_cards()):
        reasons = unused_cards() or ["PyTorch finds no cuda device on this machine."]
        raise UserError(f"{' '.join(reasons)} {_ELSEWHERE}")
    if index is None:
        return (
            torch.device("cuda") if torch.cuda.current_device() in usable else torch.device("cuda", usable[0])
        )
    if index not in usable:
        reason = missing_kernels(index) if index < torch.cuda.device_count() else f"There is no cuda:{index}."
        raise UserError(f"{reason} You can use {', '.join(f'cuda:{card}' for card in usable)}.")
    return torch.device("cuda", index)


def devices_named(name: str) -> list[str]:
    """Those that workers share: every usable card, unless the name has a number."""
    device = choose_device(name)
    if device.type == "cuda" and ":" not in name:
        return [f"cuda:{index}" for index in usable_cards()]
    return [str(device)]


def device_notes(name: str = "auto") -> list[str]:
    """What to tell the user where the choice is left open, and a card that is there goes unused."""
    return [f"A GPU goes unused. {reason}" for reason in unused_cards()] if name in ("auto", "cuda") else []


def _as_current(device: torch.device) -> AbstractContextManager[object]:
    """Whatever names no card takes the current one: autocast, pinned memory, and a user's `.cuda()`."""
    has_choice = device.type == "cuda" and torch.cuda.device_count() > 1
    return torch.cuda.device(device) if has_choice else nullcontext()


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else device.type


def free_memory(device: torch.device) -> int:
    """In bytes."""
    if device.type == "cuda":
        spare = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + spare
    # Apple's GPUs share the machine's memory.
    return resources.free_memory()


def to_device(tensor: Tensor, device: torch.device) -> Tensor:
    """From pinned memory a copy to the GPU does not block."""
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


def half_precision(device: torch.device, on_images: bool) -> torch.dtype | None:
    """The type to autocast to, or None where float32 is as fast, as it is for a small network on vectors."""
    if not on_images:
        return None
    if device.type == "cuda":
        with _as_current(device):
            return (
                torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
            )
    # Emulated bfloat16 is over ten times slower than float32.
    if device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16"):
        return torch.bfloat16
    return None


def image_memory_format(device: torch.device) -> torch.memory_format:
    """Channels last is faster, but on MPS PyTorch has given batch norm wrong gradients with it."""
    return torch.contiguous_format if device.type == "mps" else torch.channels_last


@contextmanager
def exact_float32() -> Iterator[None]:
    """Turns off TF32, which cuDNN uses by default from Ampere on, and then restores the caller's choice.

    Torch has older and newer switches for it, and reading an older one raises while they disagree. So both are set.
    """
    cudnn: Any = torch.backends.cudnn
    mkldnn: Any = torch.backends.mkldnn
    operations = [torch.backends.cuda.matmul, mkldnn.matmul, cudnn.conv, cudnn.rnn]
    with ExitStack() as restore:
        for operation in operations:
            restore.callback(setattr, operation, "fp32_precision", operation.fp32_precision)
        # These raise if the caller has used the newer switches, and then nobody can be reading them.
        with suppress(RuntimeError):
            restore.callback(setattr, cudnn, "allow_tf32", cudnn.allow_tf32)
            cudnn.allow_tf32 = False
        with suppress(RuntimeError):
            restore.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
            torch.set_float32_matmul_precision("highest")
        for operation in operations:
            operation.fp32_precision = "ieee"
        yield


def reseed(device: torch.device, seed: int) -> None:
    """The CPU's generator and this device's. `torch.manual_seed` seeds every kind of device, and is far slower."""
    torch.default_generator.manual_seed(seed)
    if device.type != "cpu":
        torch.get_device_module(device).manual_seed(seed)


@contextmanager
def isolated(device: torch.device, on_images: bool) -> Iterator[None]:
    """Leaves the caller's random state, thread count and current card as they were.

    An MLP takes one thread: it is too small to gain from more, and so repeats whatever the core count.
    """
    threads = torch.get_num_threads()
    with _as_current(device), torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        torch.set_num_threads(threads if on_images else 1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)


class SideBySide:
    """Does `count` pieces of work. On CUDA each has a stream, so that their small kernels fill the card together."""

    def __init__(self, device: torch.device, count: int) -> None:
        self._count = count
        self._streams = [
            torch.cuda.Stream(device) for _ in range(count) if device.type == "cuda" and count > 1
        ]

    def __call__(self, work: Callable[[int], Tensor]) -> list[Tensor]:
        if not self._streams:
            return [work(place) for place in range(self._count)]
        main, found = torch.cuda.current_stream(), []
        for place, stream in enumerate(self._streams):
            stream.wait_stream(main)
            with torch.cuda.stream(stream):
                found.append(work(place))
        for stream in self._streams:
            main.wait_stream(stream)
        return found
