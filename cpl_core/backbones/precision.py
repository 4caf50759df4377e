"""Running a network's body in half precision."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

_CONVOLUTIONS = [
    getattr(torch, f"{kind}{dims}d") for kind in ("conv", "conv_transpose") for dims in (1, 2, 3)
]


class _NarrowConvolutionsInFloat32(TorchFunctionMode):
    """On a CPU, where a strided convolution gives a map one pixel wide, its bfloat16 weight gradient holds whatever
    was in memory (torch 2.14). A ResNet gets there from images 16 pixels wide."""

    def __torch_function__(
        self, function: Callable, types: Any, args: tuple = (), kwargs: dict | None = None
    ) -> Any:
        result = function(*args, **(kwargs := kwargs or {}))
        if function not in _CONVOLUTIONS or result.shape[-1] > 1 or result.dtype != torch.bfloat16:
            return result
        if np.max(args[3] if len(args) > 3 else kwargs.get("stride", 1)) == 1:
            return result
        with torch.autocast("cpu", enabled=False):
            named = {name: _in_float32(value) for name, value in kwargs.items()}
            return function(*map(_in_float32, args), **named).to(result.dtype)


def _in_float32(value: object) -> object:
    return value.float() if isinstance(value, Tensor) else value


@contextmanager
def computing_in(precision: torch.dtype | None, device: torch.device) -> Iterator[None]:
    """With None, everything keeps its own type."""
    is_at_risk = precision is not None and device.type == "cpu" and torch.is_grad_enabled()
    with (
        torch.autocast(device.type, precision, enabled=precision is not None),
        _NarrowConvolutionsInFloat32() if is_at_risk else nullcontext(),
    ):
        yield
