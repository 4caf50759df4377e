"""A generated problem whose classes follow a spiral, so that far classes are near in the input."""

import numpy as np
import pandas as pd

from cpl_core.data.ratings import Ratings
from cpl_core.data.samples import Samples
from cpl_core.settings import DataSpec

SAMPLES = 2400
TURNS = 2.0
DEFAULT_CLASSES = 8
DEFAULT_NOISE = 0.18
# In grades: the offset of the most lenient rater, and the deviations of the steadiest and the least steady.
MOST_OFFSET = 0.5
SPREADS = (0.25, 0.6)


def rater_offsets(count: int) -> np.ndarray:
    """From the strictest rater to the most lenient."""
    return np.linspace(-MOST_OFFSET, MOST_OFFSET, count)


def _rated(places: np.ndarray, n_classes: int, count: int) -> tuple[np.ndarray, Ratings]:
    """Each rater sees every point's place along the spiral, with an offset and a noise of their own."""
    rng = np.random.default_rng(1)
    seen = rng.normal(places[:, None] + rater_offsets(count), rng.permutation(np.linspace(*SPREADS, count)))
    samples, raters = np.indices(seen.shape).reshape(2, -1)
    names = [f"rater {rater + 1}" for rater in range(count)]
    ratings = Ratings.gathered(samples, np.arange(seen.size), None, raters, names)
    return np.floor(seen).clip(0, n_classes - 1).ravel(), ratings


def read(spec: DataSpec) -> Samples:
    """Noise is in units of the gap between two turns."""
    n_classes = spec.n_classes or DEFAULT_CLASSES
    noise = DEFAULT_NOISE if spec.noise is None else spec.noise
    rng = np.random.default_rng(0)
    progress = (np.arange(SAMPLES) + 0.5) / SAMPLES
    angle, radius = 2 * np.pi * TURNS * progress, 0.5 + TURNS * progress
    points = radius * np.array([np.cos(angle), np.sin(angle)]) + noise * rng.standard_normal((2, SAMPLES))
    places = progress * n_classes
    grades, ratings = _rated(places, n_classes, spec.n_raters) if spec.n_raters else (np.floor(places), None)
    return Samples(
        name="spiral",
        inputs=pd.DataFrame({"x": points[0], "y": points[1]}).round(4),
        ids=pd.Series(np.arange(SAMPLES).astype(str)),
        grades=pd.Series(grades),
        ratings=ratings,
        credit=f"Generated points along a noisy spiral{', graded by simulated raters' * bool(ratings)}.",
    )
