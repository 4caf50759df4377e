"""A generated problem whose classes follow a spiral, so that far classes are near in the input."""

import numpy as np
import pandas as pd

from cpl_core.data.dataset import Samples
from cpl_core.settings import DataSpec

SAMPLES = 2400
TURNS = 2.0
DEFAULT_CLASSES = 8
DEFAULT_NOISE = 0.18


def read(spec: DataSpec) -> Samples:
    """Noise is in units of the gap between two turns."""
    n_classes = spec.n_classes or DEFAULT_CLASSES
    noise = DEFAULT_NOISE if spec.noise is None else spec.noise
    rng = np.random.default_rng(0)
    progress = (np.arange(SAMPLES) + 0.5) / SAMPLES
    angle, radius = 2 * np.pi * TURNS * progress, 0.5 + TURNS * progress
    points = radius * np.array([np.cos(angle), np.sin(angle)]) + noise * rng.standard_normal((2, SAMPLES))
    return Samples(
        name="spiral",
        inputs=pd.DataFrame({"x": points[0], "y": points[1]}).round(4),
        ids=pd.Series(np.arange(SAMPLES).astype(str)),
        grades=pd.Series(np.floor(progress * n_classes)),
        credit="Generated points along a noisy spiral.",
    )
