"""Small data sets whose grades can be learnt."""

import numpy as np
import pandas as pd
from PIL import Image

from cpl_core import DataSpec
from cpl_core.data.in_memory import spec_fields
from cpl_core.data.sources import load_dataset

GRADES = ["poor", "fair", "good", "superb"]
FILLERS, TELLING = ["the", "film", "plot", "is", "so", "very", "cast"], ["dull", "average", "great"]


def graded_table(rows=160, seed=0):
    """Four grades, 3 to 6, that `size` and `kind` give away."""
    rng = np.random.default_rng(seed)
    rank = np.arange(rows) % 4
    return pd.DataFrame(
        {
            "size": (rank + rng.normal(0, 0.25, rows)).round(2),
            "weight": rng.normal(50, 9, rows).round(1),
            "kind": np.array(["café", "tea", "mate"])[(rank + rng.integers(0, 2, rows)) // 2],
            "grade": rank + 3,
        }
    )


def save_images(folder, classes=("1", "2", "10"), count=10, size=(16, 12)):
    """A sub-folder a class; later classes are brighter."""
    rng = np.random.default_rng(0)
    for rank, name in enumerate(classes):
        (folder / name).mkdir(parents=True)
        for index in range(count):
            pixels = rng.integers(0, 40, (*size[::-1], 3)) + 200 * rank // len(classes)
            Image.fromarray(pixels.astype(np.uint8)).save(folder / name / f"{name}-{index}.png")
    return folder


def reviews(rows=120):
    """Three grades that one word gives away, among words that say nothing."""
    rng, rank = np.random.default_rng(0), np.arange(rows) % 3
    texts = [f"{' '.join(rng.choice(FILLERS, rng.integers(1, 5)))}, {TELLING[k]}" for k in rank]
    return pd.DataFrame({"review": texts, "stars": rank + 1})


def dataset_of(data, as_tensors=False, **options):
    return load_dataset(DataSpec(**spec_fields(data, options, as_tensors)))


def load(folder, content, name="t.csv", **options):
    content = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return dataset_of(folder / name, **{"label": "grade"} | options)
