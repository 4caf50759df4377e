"""What the layers of a network give, as one vector for each sample."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool1d, adaptive_avg_pool2d

# Between the input and the features. More would cost memory, and show little more.
MOST_LAYERS = 5
_INPUT_SIDE = 16
# The modules of torch.nn that hold norms and activations.
_FINISHING = ("activation", "batchnorm", "normalization")
_CONVOLUTIONS = (nn.Conv1d, nn.Conv2d, nn.Conv3d)

Item = TypeVar("Item")
# A module, and what makes (B, width) of its output.
Tap = tuple[nn.Module, Callable[[Tensor], Tensor]]


def thinned(layers: Mapping[str, Item]) -> dict[str, Item]:
    """Evenly spaced, and always with the last."""
    names = list(layers)
    places = np.linspace(len(names) - 1, 0, min(len(names), MOST_LAYERS)).round().astype(int)[::-1]
    return {names[place]: layers[names[place]] for place in places}


def pooled(units: Tensor, axis: int) -> Tensor:
    """(B, channels): the mean over all places, where `axis` is that of the channels."""
    units = (units if units.ndim > 1 else units[:, None]).float().movedim(axis, 1)
    return units.reshape(*units.shape[:2], -1).mean(dim=2)


def in_half(units: Tensor) -> Tensor:
    """Some models, such as T5, have units beyond float16's range."""
    return units.clamp(-(largest := torch.finfo(torch.half).max), largest).half()


def coarse(inputs: Tensor) -> Tensor:
    """(B, width): a batch of inputs, with images and long sequences at a low resolution."""
    inputs = inputs.float()
    if inputs.ndim == 4 and inputs.shape[1] <= 4:
        # Pooling to a size that does not divide the image's is not written for Apple's GPUs.
        inputs = inputs.cpu() if inputs.is_mps else inputs
        inputs = adaptive_avg_pool2d(
            inputs, (min(_INPUT_SIDE, inputs.shape[2]), min(_INPUT_SIDE, inputs.shape[3]))
        )
    elif inputs.ndim > 2 and math.prod(inputs.shape[1:]) > 4 * _INPUT_SIDE**2:
        inputs = adaptive_avg_pool1d(inputs.flatten(1).cpu(), 4 * _INPUT_SIDE**2)
    return inputs.reshape(len(inputs), -1)


@contextmanager
def tapped(taps: Mapping[str, Tap], batch: int) -> Iterator[dict[str, Tensor]]:
    """Gives what these modules put out meanwhile, in the order in which they ran."""
    seen: dict[str, Tensor] = {}

    def hear(name: str, module: nn.Module, inputs: object, output: object) -> None:
        output = output[0] if isinstance(output, tuple | list) and output else output
        if isinstance(output, Tensor) and output.shape[:1] == (batch,):
            seen[name] = taps[name][1](output)

    with ExitStack() as hooks:
        for name, (module, _) in taps.items():
            hooks.enter_context(module.register_forward_hook(partial(hear, name)))
        yield seen


def _has_matrix(module: nn.Module) -> bool:
    return any(weight.ndim > 1 for weight in module.parameters())


def _blocks(module: nn.Module) -> Iterator[list[nn.Module]]:
    """Each child with weights. In a Sequential, the norm and the activation that follow it come with it."""
    block: list[nn.Module] = []
    for child in module if isinstance(module, nn.Sequential) else module.children():
        is_whole = sum(map(_has_matrix, module.children())) == 1 and any(map(_has_matrix, child.children()))
        if is_whole or isinstance(child, nn.Sequential | nn.ModuleList | nn.ModuleDict):
            yield from _blocks(child)
            block = []
        elif _has_matrix(child):
            yield (block := [child])
        elif isinstance(module, nn.Sequential) and type(child).__module__.endswith(_FINISHING):
            block.append(child)


def block_taps(network: nn.Module) -> dict[str, Tap]:
    """For a network of any make."""
    taps: dict[str, Tap] = {}
    for place, block in enumerate(list(_blocks(network)), start=1):
        is_convolution = any(isinstance(part, _CONVOLUTIONS) for part in block[0].modules())
        # A compiled module takes no hook.
        if not isinstance(block[-1], torch.jit.ScriptModule):
            taps[f"layer {place}"] = block[-1], partial(pooled, axis=1 if is_convolution else -1)
    return thinned(taps)


def stage_activations(
    model: nn.Module, images: Tensor, channels_by_size: bool = False
) -> tuple[Tensor, dict[str, Tensor]]:
    """A timm model's output, and the stages that it lists, averaged. Its output stands for the last of them."""
    described, modules = getattr(model, "feature_info", []), dict(model.named_modules())
    is_last = getattr(model, "output_fmt", "NCHW") == "NHWC" and not channels_by_size
    listed = [stage for stage in getattr(described, "info", described) if stage.get("module") in modules]
    taps: dict[str, Tap] = {
        f"stage {number}": (modules[stage["module"]], partial(_pooled_stage, stage["num_chs"], is_last))
        for number, stage in enumerate(listed, start=1)
    }
    taps = thinned(taps)
    last = taps.popitem()[0] if taps else "stage 1"
    with tapped(taps, images.shape[0]) as stages:
        output = model(images)
    return output, stages | {last: output.float()}


def _pooled_stage(channels: int, says_last: bool, units: Tensor) -> Tensor:
    """Convolutions put their channels first, and transformers last. Where both would fit, the model says which."""
    fits_first = units.ndim == 4 and units.shape[1] == channels
    return pooled(units, 1 if fits_first and not (says_last and units.shape[-1] == channels) else -1)
