"""Images of more than 8 bits: the values that are drawn as black and as white, the same for a whole set."""

import math
from typing import NamedTuple

import numpy as np

from cpl_core.common.errors import counted

Levels = tuple[float, float]


class ModalityLevels(NamedTuple):
    """Those of a run of release 1.1, which took a DICOM file's values as its modality gives them, with no window."""

    black: float
    white: float


def value_range(values: np.ndarray) -> Levels:
    """One image's darkest and brightest values, apart from a few dead or hot pixels."""
    finite = values[np.isfinite(values)]
    if not finite.size:
        raise ValueError("no pixel is finite")
    low = np.quantile(finite, 0.001, method="higher")
    high = np.quantile(finite, 0.999, method="lower")
    return (float(low), float(high)) if low < high else (float(finite.min()), float(finite.max()))


def fit_levels(ranges: np.ndarray) -> Levels | None:
    """For (n, 2) ranges, which are NaN for 8-bit images. None if all are."""
    deep = ranges[~np.isnan(ranges[:, 0])]
    if not len(deep):
        return None
    low, high = float(deep[:, 0].min()), float(deep[:, 1].max())
    # Whole bits, so that the set's splits agree, and a 16-bit image matches its 8-bit copy.
    white = 2.0 ** max(1, math.ceil(math.log2(max(high, 0) + 1))) - 1
    is_wasteful = high - low < white / 8 and len(deep) == len(ranges)
    return (low, high) if low < high and (low < 0 or is_wasteful) else (0.0, white)


def depth_notes(ranges: np.ndarray) -> list[str]:
    """For the same ranges."""
    if not (deep := int((~np.isnan(ranges[:, 0])).sum())):
        return []
    return [
        f"Found {counted(deep, 'image')} of more than 8 bits, with values from {np.nanmin(ranges):g} to "
        f"{np.nanmax(ranges):g}. They share one scale, which is fitted on the training set."
    ]


def to_bytes(values: np.ndarray, levels: Levels) -> np.ndarray:
    black, white = levels
    known = np.nan_to_num(values.astype(np.float32), nan=black)
    scaled = (known.clip(black, white) - black) * (255 / (white - black))
    return np.rint(scaled).astype(np.uint8)
