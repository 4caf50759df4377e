"""How far an image's grade moves when each part of it is covered."""

import base64
import io
import math
from collections.abc import Callable, Iterator

import numpy as np
import torch
from captum.attr import Occlusion
from PIL import Image
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d

from cpl_core.common.errors import UserError
from cpl_core.data.images.sets import Images
from cpl_core.data.previews import THUMBNAIL_SIDE
from cpl_core.data.tensors import Tensors, same_draws
from cpl_core.grading.explaining.columns import shared_out
from cpl_core.grading.explaining.expected_grade import ExpectedGrade, rounded
from cpl_core.runs.explanations import Explanation
from cpl_core.training.inputs.image_feeds import ImageFeed

# The grid is as fine as about this many pixels through the model allow, within these numbers of cells.
_PIXELS, _FEWEST_CELLS, _MOST_CELLS = 3.7e6, 49, 144
_BATCH_PIXELS = 2**19
_PICTURE_SIDE = 320
_MOST_STRETCHES = 32


def _heat(grades: Callable[[Tensor], Tensor], image: Tensor) -> Explanation:
    """For (1, C, H, W). A patch of its mean colour, two cells wide and high, moves over it a cell at a time."""
    _, channels, height, width = image.shape
    cells = min(_MOST_CELLS, max(_FEWEST_CELLS, _PIXELS / (height * width)))
    shape = [min(side, max(1, round(side * math.sqrt(cells / (height * width))))) for side in (height, width)]
    steps = [math.ceil(side / count) for side, count in zip((height, width), shape, strict=True)]
    pushes = Occlusion(grades).attribute(
        image,
        (channels, min(height, 2 * steps[0]), min(width, 2 * steps[1])),
        (channels, *steps),
        baselines=image.mean(dim=(2, 3), keepdim=True).expand_as(image),
        perturbations_per_eval=max(1, min(64, _BATCH_PIXELS // (height * width))),
    )
    heat = adaptive_avg_pool2d(pushes, (shape[0], shape[1]))[0, 0]
    return Explanation(grade=rounded(grades(image))[0], heat=rounded(heat))


def _picture(images: Images, row: int) -> str:
    """Empty where the thumbnail already holds every pixel."""
    if (side := min(_PICTURE_SIDE, math.sqrt(math.prod(images.size)))) <= THUMBNAIL_SIDE:
        return ""
    stretch, file = math.sqrt(min(8.0, max(1 / 8, images.proportions[row]))), io.BytesIO()
    pixels = images.pixels(row, (round(side * stretch), round(side / stretch)))
    Image.fromarray(pixels).save(file, "JPEG", quality=80)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()


def explain_images(model: ExpectedGrade, images: Images, rows: np.ndarray) -> Iterator[Explanation]:
    """The heat covers the whole image, also where the model sees only its centre."""
    recipe = model.run.info.images
    assert recipe is not None
    images = images.with_levels(recipe.scale)
    for row in rows:
        pixels = images.pixels(row, recipe.stored_size)[None]
        feed = ImageFeed(pixels, recipe, "none", torch.device("cpu"), images.proportions[[row]])

        def grades(batch: Tensor, feed: ImageFeed = feed) -> Tensor:
            return model(feed.changed(batch, feed.noise(np.zeros(len(batch), int), training=False)))

        found = _heat(grades, torch.tensor(pixels).permute(0, 3, 1, 2) / 255)
        yield found.model_copy(update={"picture": _picture(images, row)})


def explain_tensors(model: ExpectedGrade, tensors: Tensors, rows: np.ndarray) -> Iterator[Explanation]:
    """As images where they are shaped like some. Else by stretches of their last axis, each against zeros."""
    shape = tensors.shape
    if tensors.dtype.kind != "f":
        raise UserError(
            "Tensors of whole numbers cannot be explained, since no value is known to stand for nothing."
        )
    for row in rows:
        with same_draws():
            sample = torch.from_numpy(tensors.batch(np.array([row])))
        if len(shape) == 2 and min(shape) > 4:
            yield _heat(lambda batch: model(batch[:, 0]), sample[:, None])
        elif len(shape) == 3 and shape[2] in (1, 3) and shape[0] not in (1, 3):
            yield _heat(lambda batch: model(batch.permute(0, 2, 3, 1)), sample.permute(0, 3, 1, 2))
        elif len(shape) == 3:
            yield _heat(model, sample)
        else:
            stretches = np.array_split(np.arange(shape[-1]), min(shape[-1], _MOST_STRETCHES))
            names = [" to ".join(dict.fromkeys(map(str, places[[0, -1]]))) for places in stretches]
            owners = torch.from_numpy(np.repeat(range(len(names)), list(map(len, stretches))))
            owners = owners.expand_as(sample).contiguous()
            yield from shared_out(model, sample, torch.zeros_like(sample), names, owners)
