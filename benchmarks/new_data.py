"""What a kept model does with new data: python -m benchmarks.new_data DATA [winner] [unfamiliar] [together] [costs]

DATA holds wine/winequality-red.csv, bracol/ and sst5/sst5.csv.
"""

import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from skimage import data as pictures
from sklearn.datasets import load_sample_images

from cpl_core import compare, predict, train
from cpl_core.data.splits import TEST
from cpl_core.grading.data_again import plan_again
from cpl_core.runs.reader import Run

# The process says it itself, since the peak that its parent is told includes the parent's own.
_REPORT = """import atexit, sys, time
peak = lambda: open("/proc/self/status").read().split("VmHWM:")[1].split()[0]
atexit.register(lambda: print(time.process_time(), peak()))
"""
SENTIMENTS = ["very negative", "negative", "neutral", "positive", "very positive"]
PHOTOGRAPHS = [
    "astronaut",
    "brick",
    "camera",
    "chelsea",
    "coffee",
    "coins",
    "grass",
    "gravel",
    "moon",
    "rocket",
]


def _wines(data: Path) -> pd.DataFrame:
    return pd.read_csv(data / "wine" / "winequality-red.csv", sep=None, engine="python")


def _test_rows(run: Run) -> np.ndarray:
    return np.flatnonzero(plan_again(run).parts == TEST)


def winner(data: Path, folder: Path) -> None:
    """A quarter of the wines is held apart from the default comparison. The peer is the error that it stated."""
    wines = _wines(data).drop_duplicates()
    apart = wines.sample(frac=0.25, random_state=0)
    best = compare(wines.drop(apart.index), folder, label="quality").best()
    assert best and best.info.vote
    graded, truth = predict(best, apart, coverage=0.9), apart["quality"]
    errors = (graded["prediction"].astype(int) - truth).abs()
    covered = truth.between(graded["low"].astype(int), graded["high"].astype(int)).mean()
    print(f"{best.info.vote.title}. {best.info.vote.expectation}")
    print(
        f"On {len(apart)} wines: MAE {errors.mean():.3f} ± {errors.sem():.3f}; 90% ranges cover {covered:.1%}"
    )


def _save_photographs(folder: Path) -> Path:
    """Each whole, and in quarters."""
    folder.mkdir()
    arrays = [*(getattr(pictures, name)() for name in PHOTOGRAPHS), *load_sample_images().images]
    for place, whole in enumerate(arrays):
        quarters = [part for half in np.array_split(whole, 2) for part in np.array_split(half, 2, axis=1)]
        for number, array in enumerate([whole, *quarters]):
            Image.fromarray(array).save(folder / f"{place}-{number}.png")
    return folder


def unfamiliar(data: Path, folder: Path) -> None:
    """Over three seeds. Test samples neither trained nor set the threshold."""
    marks: dict[str, list[int]] = {}

    def mark(name: str, run: Run, samples: pd.DataFrame | Path) -> None:
        marks.setdefault(name, []).extend(predict(run, samples, familiarity=True)["unfamiliar"])

    _wines(data).to_csv(file := folder / "wines.csv", index=False)
    for run in train(
        file, folder / "wine", label="quality", methods=["spaced-linear"], seeds=range(3), umap=False
    ):
        held_out = _wines(data).iloc[_test_rows(run)].drop(columns="quality")
        mark("Held-out wines", run, held_out)
        for name, column in held_out.items():
            mark("Wines with one column × 100", run, held_out.assign(**{str(name): 100 * column})[column > 0])
    leaves, others = data / "bracol", _save_photographs(folder / "photographs")
    for run in train(
        leaves / "dataset.csv",
        folder / "leaves",
        label="severity",
        images=str(leaves / "leaf"),
        image_column="id",
        backbone="resnet18.a1_in1k",
        freeze=True,
        readout="mean",
        methods=["spaced-linear"],
        seeds=range(3),
        umap=False,
    ):
        every = predict(
            run, leaves / "dataset.csv", images=str(leaves / "leaf"), image_column="id", familiarity=True
        )
        marks.setdefault("Held-out leaves", []).extend(every["unfamiliar"].iloc[_test_rows(run)])
        mark("Other photographs", run, others)
    for name, own in marks.items():
        print(f"{name}: {np.mean(own):.1%} of {len(own):,} are marked")


def together(data: Path, folder: Path) -> None:
    """The grade is a sentence's sentiment plus a hidden number, which two of six columns tell."""
    rng, reviews = (
        np.random.default_rng(0),
        pd.read_csv(data / "sst5" / "sst5.csv").sample(3000, random_state=0),
    )
    columns = pd.DataFrame(rng.normal(size=(len(reviews), 6)).round(3)).add_prefix("x")
    sentiment = reviews["sentiment"].map(SENTIMENTS.index).to_numpy()
    for weight in (0.3, 1.0):
        grades = pd.qcut(sentiment + weight * (columns["x0"] + columns["x1"]), 5, labels=False)
        table = columns.assign(sentence=reviews["sentence"].to_numpy(), grade=grades)
        ways: dict[str, dict[str, object]] = {
            "columns": {"drop": ["sentence"]},
            "text": {"text_column": "sentence"},
            "both": {"text_column": "sentence", "with_columns": True},
        }
        for name, reading in ways.items():
            out = folder / f"{weight} {name}"
            runs = train(table, out, methods=["spaced-linear"], seeds=range(3), umap=False, **reading)  # type: ignore[arg-type]
            errors = pd.DataFrame(
                [{part: run.progress.measures[part]["mae"] for part in ("val", "test")} for run in runs]
            )
            print(
                f"Columns × {weight}, {name}: MAE {errors['test'].mean():.3f}, on validation {errors['val'].mean():.3f}"
            )


def _cost(program: str, *words: object) -> tuple[float, float]:
    """CPU seconds and peak gigabytes of a Python program, on Linux."""
    printed = subprocess.run(
        [sys.executable, "-c", _REPORT + program, *map(str, words)],
        capture_output=True,
        text=True,
        check=True,
    )
    seconds, kilobytes = printed.stdout.split()[-2:]
    return float(seconds), float(kilobytes) * 1024 / 1e9


def costs(_: Path, folder: Path) -> None:
    """The peer imports torch and reads the same file with pandas."""
    rng = np.random.default_rng(0)
    names = np.array([f"v{number}" for number in range(200)])
    tables = {
        "200,000 rows × 20 columns of 200 categories": lambda: names[rng.integers(0, 200, (200_000, 20))],
        "60 rows × 9,999 columns": lambda: rng.normal(size=(60, 9999)).round(3),
        "1,000,000 rows × 11 columns": lambda: rng.normal(size=(1_000_000, 11)).round(3),
    }
    for place, (name, make) in enumerate(tables.items()):
        table, file, out = pd.DataFrame(make()).add_prefix("x"), folder / f"{place}.csv", folder / str(place)
        table.assign(grade=rng.integers(0, 5, len(table))).to_csv(file, index=False)
        del table
        peer = _cost(f"import torch, pandas; pandas.read_csv({str(file)!r})")
        for words in (
            ["train", file, "--out", out, "--method", "hard-linear", "--epochs", 1, "--no-umap"],
            ["predict", out / "hard-linear-seed0", file, "-o", folder / "graded.csv"],
        ):
            seconds, peak = _cost("from cpl_core.cli import main; main(sys.argv[1:])", *words)
            print(
                f"{name}, {words[0]}: {seconds:.1f} CPU s, {seconds / peer[0]:.1f}×; "
                f"{peak:.2f} GB, {peak / peer[1]:.1f}×"
            )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    cases = {case.__name__: case for case in (winner, unfamiliar, together, costs)}
    for case in sys.argv[2:] or cases:
        with tempfile.TemporaryDirectory() as scratch:
            cases[case](Path(sys.argv[1]).resolve(), Path(scratch))
