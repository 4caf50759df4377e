"""Random changes to a batch of (B, 3, height, width) images with values from 0 to 1, each image with its own.

torchvision's transforms draw once for a whole batch, so its random resized crop, colour jitter and erasing
are written for batches here, with its defaults. Numbers are drawn on the CPU, and so agree on every device.
"""

import math

import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample

from cpl_core.devices import to_device

_TRIES = 10
_JITTER = 0.4
_ERASED_SHARE = 0.25
_LUMA = (0.299, 0.587, 0.114)


def _uniform(low: float, high: float, *shape: int) -> Tensor:
    return low + (high - low) * torch.rand(shape)


def mirror(images: Tensor, axis: int) -> Tensor:
    mirrored = to_device(torch.rand(len(images), 1, 1, 1) < 0.5, images.device)
    return torch.where(mirrored, images.flip(axis), images)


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
    maps = to_device(torch.cat([boxes[:, :2].diag_embed(), boxes[:, 2:, None]], dim=2), images.device)
    grid = affine_grid(maps, [len(images), *shape], align_corners=False)
    return grid_sample(images, grid, padding_mode="reflection", align_corners=False)


def jitter_colours(images: Tensor) -> Tensor:
    """Brightness, contrast and saturation, each by up to 40%."""
    brightness, contrast, saturation = to_device(
        _uniform(1 - _JITTER, 1 + _JITTER, 3, len(images), 1, 1, 1), images.device
    )
    images = (images * brightness).clamp(0, 1)
    images = torch.lerp(_grey(images).mean(dim=(2, 3), keepdim=True), images, contrast).clamp(0, 1)
    return torch.lerp(_grey(images), images, saturation).clamp(0, 1)


def _grey(images: Tensor) -> Tensor:
    red, green, blue = images.split(1, dim=1)
    return _LUMA[0] * red + _LUMA[1] * green + _LUMA[2] * blue


def erased_patches(count: int, height: int, width: int, device: torch.device) -> Tensor:
    """(count, 1, height, width): true in one patch, of 2% to 33% of the area, in a quarter of the images."""
    sizes = _random_sizes(torch.full((count,), width / height), (0.02, 0.33), 3.3, torch.zeros(count, 2))
    sizes = sizes * (torch.rand(count, 1) < _ERASED_SHARE)
    starts = (1 - sizes) * torch.rand(count, 2)
    inside = []
    for axis, length in enumerate((width, height)):
        offsets = (torch.arange(length) + 0.5) / length - starts[:, axis, None]
        inside.append(to_device((offsets >= 0) & (offsets < sizes[:, axis, None]), device))
    return inside[0][:, None, None, :] & inside[1][:, None, :, None]
