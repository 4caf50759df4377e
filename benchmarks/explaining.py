"""Whether heat maps point at what decides a grade, and what they and the layers cost.

python -m benchmarks.explaining RUN [--part val] [--count 60]

RUN is a finished run on images. Its peer is a random tenth of the same image.
"""

import argparse
import io
import statistics
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

from cpl_core import open_run, predict, train
from cpl_core.analysis.geometry.order import at_most
from cpl_core.data.splits import PARTS
from cpl_core.exports.explanations import Explained
from cpl_core.grading.explaining.command import Explaining
from cpl_core.runs.reader import Run
from cpl_core.runs.schema import LAYERS
from cpl_core.training import layers
from cpl_core.training.observers import checkpoints

COVERS = {
    "its mean colour": lambda images: images.mean(axis=(1, 2), keepdims=True),
    "a blur": lambda images: gaussian_filter(images, (0, 12, 12, 0)),
    "white": lambda images: np.full_like(images, 255),
}


def hottest_tenth(heat: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """(n, height, width, 1), from (n, h, w)."""
    large = np.array(
        [Image.fromarray(own.astype(np.float32)).resize(size, Image.Resampling.BILINEAR) for own in heat]
    )
    return (large >= np.quantile(large, 0.9, axis=(1, 2), keepdims=True))[..., None]


def grades(run: Run, images: np.ndarray) -> np.ndarray:
    p = predict(run, images.astype(np.uint8)).filter(regex="^p_").to_numpy()
    return p @ np.arange(p.shape[1])


def measure_hiding(run: Run, part: str, count: int) -> None:
    assert run.info.images, "This needs a run on images."
    work, size, start = Explaining(run), run.info.images.stored_size, time.perf_counter()
    samples, rows = (
        work.plan.dataset.samples,
        at_most(np.flatnonzero(work.plan.parts == PARTS.index(part)), count),
    )
    found, ends = [], [start]
    for row in rows:
        found += work.of(samples, np.array([row]))
        ends.append(time.perf_counter())
    first, *later = np.diff(ends)
    print(f"One explanation: {statistics.median(later):.1f} s; the first, with loading, {first:.1f} s")
    heat = np.load(io.BytesIO(Explained(list(map(str, rows)), found).npz_bytes()))["heat"]
    images, rng = np.stack([samples.inputs.pixels(row, size) for row in rows]), np.random.default_rng(0)
    hottest, before = hottest_tenth(np.abs(heat), size), grades(run, images)
    shifts = rng.integers(0, size[::-1], (len(rows), 2))
    masks = {
        "the hottest tenth": hottest,
        "the same shape elsewhere": np.stack(
            [np.roll(*pair, axis=(0, 1)) for pair in zip(hottest, shifts, strict=True)]
        ),
        "random patches": hottest_tenth(rng.random((len(rows), *np.shape(found[0].heat))), size),
    }
    for name, cover in COVERS.items():
        covered = cover(images)
        moves = {
            kind: np.abs(grades(run, np.where(mask, covered, images)) - before).mean()
            for kind, mask in masks.items()
        }
        own = moves.pop("the hottest tenth")
        others = "; ".join(f"{kind} {move:.3f} ({own / move:.1f}×)" for kind, move in moves.items())
        print(f"Under {name}, the hottest tenth moves the grade by {own:.3f}; {others}", flush=True)


def measure_layers(data: str) -> None:
    spent = 0.0

    def timed(*arguments: object) -> object:
        nonlocal spent
        began = time.perf_counter()
        recorded = layers.record_layers(*arguments)  # type: ignore[arg-type]
        spent += time.perf_counter() - began
        return recorded

    with tempfile.TemporaryDirectory() as folder, mock.patch.object(checkpoints, "record_layers", timed):
        start = time.perf_counter()
        (run,) = train(data, folder, methods=["hard-linear"], umap=False)
        rest, size = time.perf_counter() - start - spent, (run.path / LAYERS).stat().st_size
    print(
        f"A default run on {data}: layers add {spent / rest:.1%} to its {rest:.1f} s, and {size / 1000:.0f} kB"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--part", choices=["val", "test"], default="test")
    parser.add_argument("--count", type=int, default=60)
    asked = parser.parse_args()
    measure_hiding(open_run(asked.run), asked.part, asked.count)
    for name in ("spiral", "diamonds", "photos"):
        measure_layers(name)
