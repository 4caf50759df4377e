"""Samples to a feed, by a run's recipe. Training and prediction both come through here."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from cpl_core.data.dataset import Inputs
from cpl_core.data.encoding import encode_columns
from cpl_core.data.images import DECODING_THREADS, Images, Size
from cpl_core.runs.schema import ImageRecipe, RunInfo
from cpl_core.settings import Settings
from cpl_core.training.array_cache import cached_rows
from cpl_core.training.backbones import timm_body
from cpl_core.training.devices import half_precision
from cpl_core.training.feeds import Feed, ImageFeed, VectorFeed
from cpl_core.watching import Watcher

_BLOCK = 64


def make_feed(inputs: Inputs, info: RunInfo, device: torch.device, watcher: Watcher) -> Feed:
    if not isinstance(inputs, Images):
        return VectorFeed(encode_columns(inputs, info.columns or []), device)
    settings, recipe = Settings.with_own(info.settings), info.images
    assert recipe is not None
    inputs = inputs.with_levels(recipe.levels)
    if settings.freeze:
        precision = half_precision(device, on_images=True)
        key = (
            "features-1",
            inputs.digest,
            recipe,
            settings.backbone,
            settings.pretrained,
            device.type,
            precision,
        )
        features = cached_rows(
            key, len(inputs), lambda: _frozen_features(inputs, recipe, settings, device, watcher)
        )
        return VectorFeed(features, device)
    size = recipe.stored_size
    pixels = cached_rows(
        ("pixels-1", inputs.digest, size, recipe.levels),
        len(inputs),
        lambda: _resized(inputs, size, "Resizing images", watcher),
    )
    return ImageFeed(pixels, recipe, settings.augment, device, inputs.proportions)


def _resized(images: Images, size: Size, task: str, watcher: Watcher) -> Iterator[np.ndarray]:
    """Blocks of (n, height, width, 3) bytes."""
    with ThreadPoolExecutor(DECODING_THREADS) as pool:
        for start in range(0, len(images), _BLOCK):
            block = range(start, min(start + _BLOCK, len(images)))
            yield np.stack(list(pool.map(lambda index: images.pixels(index, size), block)))
            watcher.progress(task, block.stop, len(images))


def _frozen_features(
    images: Images, recipe: ImageRecipe, settings: Settings, device: torch.device, watcher: Watcher
) -> Iterator[np.ndarray]:
    with torch.random.fork_rng(devices=[]):
        # A model that is not pretrained must be the same one again at prediction.
        torch.default_generator.manual_seed(0)
        body, _ = timm_body(str(settings.backbone), settings.pretrained, 0.0, recipe.input_size)
    body.to(device).eval()
    precision = half_precision(device, on_images=True)
    blocks = _resized(images, recipe.stored_size, f"Features of {settings.backbone}", watcher)
    proportions = np.split(images.proportions, range(_BLOCK, len(images), _BLOCK))
    for pixels, own in zip(blocks, proportions, strict=True):
        for batch in ImageFeed(pixels, recipe, "none", device, own).in_order(np.arange(len(pixels))):
            with (
                torch.inference_mode(),
                torch.autocast(device.type, precision, enabled=precision is not None),
            ):
                features = body(batch).float().cpu().numpy()
            yield features
