"""One step's gradients on a device. A network can learn in spite of wrong ones, so its results do not show them."""

import copy

import numpy as np
import torch
from torch import Tensor

from cpl_core.devices import exact_float32, isolated, reseed
from cpl_core.runs.schema import ImageRecipe
from cpl_core.settings import Settings
from cpl_core.training.inputs.feeds import Feed, VectorFeed
from cpl_core.training.inputs.image_feeds import ImageFeed
from cpl_core.training.model import Model

_BATCH, _CLASSES, _METHOD = 16, 4, "hard-linear"
_RECIPE = ImageRecipe(stored_size=(24, 24), input_size=(24, 24), mean=(0.5,) * 3, std=(0.25,) * 3)
# A gradient below this share of the whole is compared with that share, since it may be all rounding.
_NEGLIGIBLE = 1e-4


def _feed(backbone: str, device: torch.device) -> Feed:
    rng = np.random.default_rng(0)
    if backbone == "mlp":
        return VectorFeed(rng.normal(size=(_BATCH, 6)), device)
    return ImageFeed(rng.integers(0, 256, (_BATCH, 24, 24, 3), np.uint8), _RECIPE, "none", device)


def _gradients(model: Model, inputs: Tensor) -> list[Tensor]:
    labels = torch.arange(len(inputs), device=inputs.device) % _CLASSES
    loss = model.method.loss(model.network(inputs), labels)
    return [gradient.cpu().double() for gradient in torch.autograd.grad(loss, list(model.parameters()))]


def gradient_error(backbone: str, device: torch.device) -> float:
    """For "mlp" or "cnn" in float32: the largest relative error of any weight's gradient.

    The reference is the CPU in float64 and in the plain memory format, so that it shares no kernel with the device.
    """
    with isolated(device, on_images=False), exact_float32(), torch.enable_grad():
        reseed(device, 0)
        feed, settings = _feed(backbone, device), Settings(backbone=backbone, dim=8, dropout=0)
        model, inputs = (
            Model(_METHOD, _CLASSES, _BATCH, settings, feed),
            next(feed.in_order(np.arange(_BATCH))),
        )
        reference = copy.deepcopy(model).cpu().double().to(memory_format=torch.contiguous_format)
        found, wanted = _gradients(model, inputs), _gradients(reference, inputs.cpu().double().contiguous())
    errors = torch.stack([(own - right).norm() for own, right in zip(found, wanted, strict=True)])
    sizes = torch.stack([right.norm() for right in wanted])
    return float((errors / sizes.clamp_min(_NEGLIGIBLE * sizes.norm())).max())
