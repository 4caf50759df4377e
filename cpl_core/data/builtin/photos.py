"""Crops of CC0 photographs, blurred, faded and grained by degrees."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageFilter, ImageOps

from cpl_core.data.images.arrays import ImageArray
from cpl_core.data.samples import Samples
from cpl_core.data.splits import TEST, TRAIN, VAL
from cpl_core.settings import DataSpec

PHOTOGRAPHS = ("chelsea", "coffee", "camera", "brick", "grass", "gravel")
CLASSES = ("clean", "slight", "moderate", "heavy", "ruined")
CROP, SIDE = 72, 32
# Each part is cut from its own upright strip of a photograph, so no pixel is in two parts.
STRIPS = {TRAIN: (0.0, 0.6, 250), VAL: (0.6, 0.8, 50), TEST: (0.8, 1.0, 50)}


def crop_boxes(
    size: tuple[int, int], rng: np.random.Generator
) -> Iterator[tuple[int, tuple[int, int, int, int]]]:
    """Each crop's part, and its left, top, right and bottom."""
    width, height = size
    for part, (start, end, count) in STRIPS.items():
        for _ in range(count):
            left = int(rng.integers(int(start * width), int(end * width) - CROP))
            top = int(rng.integers(height - CROP))
            yield part, (left, top, left + CROP, top + CROP)


def _degrade(crop: Image.Image, severity: float, rng: np.random.Generator, side: int = SIDE) -> np.ndarray:
    blurred = crop.filter(ImageFilter.GaussianBlur(4 * severity)).resize((side, side))
    faded = 140 + (np.asarray(blurred) - 140.0) * (1 - 0.5 * severity)
    return (faded + rng.normal(0, 36 * severity, (side, side, 1))).clip(0, 255).astype(np.uint8)


def _photograph(name: str) -> Image.Image:
    return Image.open(Path(__file__).with_name("files") / f"{name}.png").convert("RGB")


def read(spec: DataSpec) -> Samples:
    rng = np.random.default_rng(0)
    crops, rows = [], []
    for name in PHOTOGRAPHS:
        photograph = _photograph(name)
        for index, (part, box) in enumerate(crop_boxes(photograph.size, rng)):
            grade = index % len(CLASSES)
            # Neighbouring grades overlap a little, as real ones do.
            severity = max(0.0, grade + rng.normal(0.3, 0.3)) / len(CLASSES)
            crops.append(_degrade(photograph.crop(box), severity, rng))
            rows.append((f"{name}-{index}", CLASSES[grade], part))
    ids, grades, parts = zip(*rows, strict=True)
    return Samples(
        name="photos",
        inputs=ImageArray(np.stack(crops)),
        ids=pd.Series(ids),
        grades=pd.Series(grades),
        classes=CLASSES,
        parts=np.array(parts),
        credit="Crops of CC0 photographs from scikit-image, degraded by degrees. The labels are computed.",
    )


def graded_series(side: int = 128) -> dict[str, list[Image.Image]]:
    """By class, three whole photographs at its degree of damage, large enough to look at."""
    rng, series = np.random.default_rng(0), {name: list[Image.Image]() for name in CLASSES}
    for name in PHOTOGRAPHS[:3]:
        square = ImageOps.fit(_photograph(name), (side, side))
        for grade, pictures in enumerate(series.values()):
            pictures.append(Image.fromarray(_degrade(square, grade / len(CLASSES), rng, side)))
    return series
