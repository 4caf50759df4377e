"""Images: resized once, and then either fed to a network or turned into a frozen model's features."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from cpl_core.backbones import backbone_of
from cpl_core.data.builtin import BUILTIN
from cpl_core.data.images.files import DECODING_THREADS
from cpl_core.data.images.levels import fit_levels
from cpl_core.data.images.sets import Images, Size
from cpl_core.data.kinds import ImageKind
from cpl_core.data.samples import Samples
from cpl_core.runs.schema import CENTRE_SHARE, ImageRecipe, RunInfo
from cpl_core.settings import CROPPING, Settings
from cpl_core.training.inputs.array_cache import cached_rows
from cpl_core.training.inputs.base import InputPipeline, frozen_part, require_same_weights
from cpl_core.watching import Watcher

if TYPE_CHECKING:
    import torch

    from cpl_core.training.inputs.feeds import Feed

_BLOCK = 64
_LEAST_MAPPED_SIDE = 128
# So few gain from four views of each, even upright ones, and are quick to cache.
_FEW_IMAGES = 4000


class ImagePipeline(ImageKind, InputPipeline):
    reads = ("image_size", "augment")

    def defaults(self, settings: Settings, inputs: Images) -> dict[str, object]:
        native = max(8, round(math.sqrt(math.prod(inputs.size))))
        side = backbone_of(settings, self.name).image_size(native)
        if settings.readout != "map":
            return {"image_size": side, "augment": "none" if settings.readout else "flip"}
        # Every step costs in proportion to the map, so only tiny images are enlarged.
        side = min(side, max(native, _LEAST_MAPPED_SIDE))
        return {"image_size": side, "augment": "flips" if len(inputs) <= _FEW_IMAGES else "flip"}

    def recipe(self, settings: Settings, samples: Samples, training: np.ndarray) -> dict[str, object]:
        return {"images": image_recipe(settings, samples.inputs, training)}

    def recipe_notes(self, info: RunInfo) -> list[str]:
        assert info.images is not None
        notes, side, (width, height) = [], info.settings["image_size"], info.images.input_size
        if levels := info.levels:
            notes.append(
                f"In the images of more than 8 bits, {levels[0]:g} is black and {levels[1]:g} is white."
            )
        if info.settings["backbone"] == "cnn" and info.data.spec.get("source") not in BUILTIN:
            notes.append(
                "The small default network starts from nothing. On photographs a pretrained one is usually "
                "far better, and quicker: "
                "give the same command --backbone resnet18.a1_in1k --freeze"
            )
        if abs(math.sqrt(width * height) - side) > 0.1 * side:
            notes.append(
                f"The nearest size that {info.settings['backbone']} takes is {width} × {height} pixels."
            )
        return notes

    def width(self, info: RunInfo) -> int | None:
        is_raw = not info.settings.get("readout")
        return 3 * math.prod(info.images.input_size) if info.images and is_raw else None

    def feed(
        self, inputs: Images, info: RunInfo, settings: Settings, device: "torch.device", watcher: Watcher
    ) -> "Feed":
        from cpl_core.training.inputs.frozen_feeds import frozen_feed
        from cpl_core.training.inputs.image_feeds import ImageFeed

        recipe, backbone = info.images, backbone_of(settings, self.name)
        assert recipe is not None
        inputs = inputs.with_levels(recipe.scale)
        if backbone.cut(settings).frozen:
            require_same_weights(info, backbone, settings)
            model = backbone.name, settings.pretrained, info.weights_digest or info.hub_digest
            key = "frozen-1", inputs.digest, recipe, model, settings.stages, settings.augment
            made = partial(_frozen_output, inputs, info, settings, device, watcher)
            return frozen_feed(cached_rows(key, len(inputs), made), device)
        size, scaling = recipe.stored_size, (recipe.scale, recipe.levels and recipe.windows_dicom)
        blocks = ({"pixels": block} for block in _resized(inputs, size, "Resizing images", watcher))
        cached = cached_rows(("pixels-2", inputs.digest, size, scaling), len(inputs), lambda: blocks)
        return ImageFeed(cached["pixels"], recipe, settings.augment, device, inputs.proportions)


def image_recipe(settings: Settings, images: Images, rows: np.ndarray | slice = slice(None)) -> ImageRecipe:
    """Images keep the data's usual proportions, unless the model or the crop needs a square.

    `rows` are those that train.
    """
    backbone = backbone_of(settings, "images")
    config = backbone.image_config()
    side, fixed = settings.image_size or 0, config.get("fixed_input_size", False)
    stretch = math.sqrt(min(4.0, max(0.25, images.size[0] / images.size[1])))
    crops = settings.augment in CROPPING
    input_size = (side, side) if fixed or crops else (round(side * stretch), round(side / stretch))
    stored_size = input_size = backbone.accepted_size(input_size)
    if crops:
        scale = input_size[0] / CENTRE_SHARE * max(stretch, 1 / stretch)
        stored_size = round(scale * stretch), round(scale / stretch)
    mean, std = config.get("mean", (0.5,) * 3), config.get("std", (0.25,) * 3)
    return ImageRecipe(
        stored_size=stored_size,
        input_size=input_size,
        mean=mean,
        std=std,
        keeps_proportions=crops,
        levels=fit_levels(images.ranges[rows]),
        windows_dicom=True,
    )


def _resized(images: Images, size: Size, task: str, watcher: Watcher) -> Iterator[np.ndarray]:
    """Blocks of (n, height, width, 3) bytes."""
    with ThreadPoolExecutor(DECODING_THREADS) as pool:
        for start in range(0, len(images), _BLOCK):
            block = range(start, min(start + _BLOCK, len(images)))
            yield np.stack(list(pool.map(lambda index: images.pixels(index, size), block)))
            watcher.progress(task, block.stop, len(images))


def _frozen_output(
    images: Images, info: RunInfo, settings: Settings, device: "torch.device", watcher: Watcher
) -> Iterator[dict[str, np.ndarray]]:
    """With the input and each stage. In float32 on every device, so that a model answers alike anywhere."""
    import torch

    from cpl_core.backbones.activations import coarse, in_half
    from cpl_core.devices import exact_float32, image_memory_format
    from cpl_core.training.inputs.image_feeds import ImageFeed

    frozen = frozen_part(info, settings).to(device, memory_format=image_memory_format(device))
    recipe = info.images
    assert recipe is not None
    blocks = _resized(images, recipe.stored_size, f"Features of {settings.backbone}", watcher)
    proportions = np.split(images.proportions, range(_BLOCK, len(images), _BLOCK))
    for pixels, own in zip(blocks, proportions, strict=True):
        for batch in ImageFeed(pixels, recipe, "none", device, own).in_order(np.arange(len(pixels))):
            with torch.inference_mode(), exact_float32():
                output, stages = frozen.activations(batch)
                layers = {name: in_half(layer) for name, layer in ({"input": coarse(batch)} | stages).items()}
            yield {name: own.cpu().numpy() for name, own in ({"output": output} | layers).items()}
