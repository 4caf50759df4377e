"""Random changes to a batch of (B, 3, height, width) images with values from 0 to 1, each image with its own.

torchvision's transforms draw once for a whole batch, so its random resized crop, colour jitter and erasing
are written for batches here, with its defaults. Numbers are drawn before the step, on the CPU, and so agree on every
device. Applying them is part of the step.
"""

import math

import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample

from cpl_core.settings import CROPPING

_TRIES = 10
_JITTER = 0.4
_ERASED_SHARE = 0.25
_LUMA = (0.299, 0.587, 0.114)


def drawn(augment: str | None, proportions: Tensor, shape: tuple[int, ...]) -> dict[str, Tensor]:
    """The changes to B images of these proportions, which come out shaped (3, height, width)."""
    count, (_, height, width) = len(proportions), shape
    noise = {"boxes": random_boxes(proportions)} if augment in CROPPING else {}
    for axis in {"none": (), "flips": ("down", "across")}.get(augment or "flip", ("across",)):
        noise[axis] = torch.rand(count, 1, 1, 1) < 0.5
    if augment == "strong":
        noise["colours"] = _uniform(1 - _JITTER, 1 + _JITTER, 3, count, 1, 1, 1)
        noise["patches"] = random_patches(count, width / height)
    return noise


def _uniform(low: float, high: float, *shape: int) -> Tensor:
    return low + (high - low) * torch.rand(shape)


def _random_sizes(
    proportions: Tensor, areas: tuple[float, float], most_oblong: float, otherwise: Tensor
) -> Tensor:
    """(B, 2) widths and heights as shares of each image's: the first of ten tries that fits, or `otherwise`."""
    area = _uniform(*areas, _TRIES, len(proportions))
    stretch = (_uniform(-1, 1, _TRIES, len(proportions)) * math.log(most_oblong)).exp() / proportions
    sizes = torch.stack([area * stretch, area / stretch], dim=2).sqrt()
    sizes = torch.cat([sizes, otherwise[None]])
    first = (sizes <= 1).all(dim=2).int().argmax(dim=0)
    return sizes[first, torch.arange(len(proportions))]


def _largest(proportions: Tensor, wanted: Tensor | float) -> Tensor:
    """(B, 2): the largest box of the wanted proportions."""
    return torch.stack([wanted / proportions, proportions / wanted], dim=1).clamp_max(1)


def random_boxes(proportions: Tensor) -> Tensor:
    """(B, 4) boxes that hold 8% to all of an image, at true proportions from 3:4 to 4:3.

    `proportions` are the images' widths over their heights. A box is its width and height, as shares, and its
    centre, from -1 to 1.
    """
    central = _largest(proportions, proportions.clamp(3 / 4, 4 / 3))
    sizes = _random_sizes(proportions, (0.08, 1), 4 / 3, central)
    is_drawn = (sizes != central).any(dim=1, keepdim=True)
    return torch.cat([sizes, is_drawn * (1 - sizes) * _uniform(-1, 1, len(sizes), 2)], dim=1)


def centre_boxes(proportions: Tensor, share: float) -> Tensor:
    """(B, 4): each image's central square, `share` of its shorter side across."""
    return torch.cat([share * _largest(proportions, 1.0), torch.zeros(len(proportions), 2)], dim=1)


def cut_out(images: Tensor, boxes: Tensor, shape: tuple[int, ...]) -> Tensor:
    """Each image's box, resized to (3, height, width)."""
    maps = torch.cat([boxes[:, :2].diag_embed(), boxes[:, 2:, None]], dim=2)
    grid = affine_grid(maps, [len(images), *shape], align_corners=False)
    return grid_sample(images, grid, padding_mode="reflection", align_corners=False)


def jitter_colours(images: Tensor, factors: Tensor) -> Tensor:
    """`factors` are (3, B, 1, 1, 1)."""
    brightness, contrast, saturation = factors
    images = (images * brightness).clamp(0, 1)
    images = torch.lerp(_grey(images).mean(dim=(2, 3), keepdim=True), images, contrast).clamp(0, 1)
    return torch.lerp(_grey(images), images, saturation).clamp(0, 1)


def _grey(images: Tensor) -> Tensor:
    red, green, blue = images.split(1, dim=1)
    return _LUMA[0] * red + _LUMA[1] * green + _LUMA[2] * blue


def random_patches(count: int, proportions: float) -> Tensor:
    """(count, 4) corners and sizes, as shares: 2% to 33% of the area in a quarter of the images, and else none."""
    sizes = _random_sizes(torch.full((count,), proportions), (0.02, 0.33), 3.3, torch.zeros(count, 2))
    sizes = sizes * (torch.rand(count, 1) < _ERASED_SHARE)
    return torch.cat([(1 - sizes) * torch.rand(count, 2), sizes], dim=1)


def inside(patches: Tensor, height: int, width: int) -> Tensor:
    """(B, 1, height, width): true within each image's patch."""
    found = []
    for axis, length in enumerate((width, height)):
        offsets = (torch.arange(length, device=patches.device) + 0.5) / length - patches[:, axis, None]
        found.append((offsets >= 0) & (offsets < patches[:, 2 + axis, None]))
    return found[0][:, None, None, :] & found[1][:, None, :, None]
