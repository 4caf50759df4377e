"""Which processor trains, and at what precision."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from cpl_core.errors import UserError, unknown


def choose_device(name: str = "auto") -> torch.device:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name == "auto":
        return torch.device(next(kind for kind, there in present.items() if there))
    kind = name.partition(":")[0]
    if kind not in present:
        raise unknown("device", name, ["auto", *present])
    if not present[kind]:
        raise UserError(f"PyTorch finds no {kind} device on this machine. Use --device cpu or --device auto.")
    return torch.device(name)


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else device.type


def half_precision(device: torch.device, on_images: bool) -> torch.dtype | None:
    """The type to autocast to, or None where float32 is faster."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    # Emulated bfloat16 is over ten times slower than float32, and a small MLP gains nothing from the real one.
    if device.type == "cpu" and on_images and torch.cpu._is_avx512_bf16_supported():
        return torch.bfloat16
    return None


def reseed(device: torch.device, seed: int) -> None:
    """A run on the CPU leaves the accelerators' generators alone, which is also much quicker."""
    (torch.default_generator.manual_seed if device.type == "cpu" else torch.manual_seed)(seed)


@contextmanager
def isolated(device: torch.device, on_images: bool) -> Iterator[None]:
    """Leaves the caller's random state and thread count as they were.

    An MLP takes one thread: it is too small to gain from more, and so repeats whatever the core count.
    """
    threads = torch.get_num_threads()
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        torch.set_num_threads(threads if on_images else 1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)
