"""Trains the shipped demos afresh: python scripts/record_demos.py [NAME …]

They are small so that together they stay under 15 MB. Their settings were chosen on validation MAE.
"""

import shutil
import sys
from collections.abc import Iterable
from itertools import chain
from typing import Any

from cpl_core import explain, importance, train
from cpl_core.cli.console import progress_bars
from cpl_core.cli.report_printing import print_results
from cpl_core.common.locations import DEMOS
from cpl_core.grading.calibrating import calibrate_run
from cpl_core.methods.catalog import PROXY_METHODS
from cpl_core.projections.umap_cache import DEFAULT_UMAP, umap_path
from cpl_core.runs import schema
from cpl_core.runs.explanations import explanation_files
from cpl_core.runs.files import write_arrays
from cpl_core.runs.reader import Run, read_arrays
from cpl_core.runs.schema import EXPLANATIONS, IMPORTANCE

CALIBRATED_ON = 750
EXPLAINED_IMAGES = 30
SPIRAL = {
    "data": "spiral",
    "dim": 2,
    "width": 64,
    "lr": 0.02,
    "proxy_lr_factor": 30,
    "batch_size": 32,
    "dropout": 0,
}
SPIRAL |= {"epochs": 60, "tracked": 600, "snapshots": 22}
FREE_AND_HELD = ["upl-euclidean", "hard-linear", "hard-semicircular"]
SMALL = {"methods": FREE_AND_HELD, "dim": 8, "tracked": 380, "snapshots": 16}
RECIPES: dict[str, dict[str, Any]] = {
    "spiral": SPIRAL | {"methods": PROXY_METHODS},
    "spiral-alpha-0": SPIRAL | {"methods": ["soft-binomial-euclidean"], "alpha": 0},
    "spiral-q-gradient": SPIRAL | {"methods": ["hard-linear"], "q_gradient": True},
    "spiral-raters": SPIRAL
    | {"methods": FREE_AND_HELD, "n_raters": 4, "epochs": 40, "tracked": 500, "snapshots": 13},
    "photos": SMALL
    | {"data": "photos", "methods": [*FREE_AND_HELD, "soft-binomial-euclidean"], "epochs": 24, "lr": 0.003},
    "diamonds": SMALL | {"data": "diamonds", "epochs": 24, "width": 96, "dropout": 0},
    "hidden-grade": {
        "data": "diamonds",
        "methods": ["upl-euclidean", "hard-linear", "regression"],
        "hide_class": "VS1",
    }
    | {"dim": 2, "epochs": 24, "width": 64, "dropout": 0, "tracked": 510, "snapshots": 11},
}


def add_explanations(run: Run) -> None:
    """What is asked of a demo goes to the cache, and is moved from there into its folder."""
    names = (EXPLANATIONS, IMPORTANCE) if run.info.columns else (EXPLANATIONS,)
    files = [explanation_files(run.path, name) for name in names]
    for file in chain(*files):
        file.unlink(missing_ok=True)
    explain(run, most=None if run.info.columns else EXPLAINED_IMAGES)
    if run.info.columns:
        importance(run)
    for shipped, cached in files:
        shutil.move(cached, shipped)


def complete(run: Run) -> None:
    """To keep a demo small, fewer samples calibrate it than a user's run, and its UMAP is in half precision."""
    file = umap_path(run, DEFAULT_UMAP)
    write_arrays(
        file,
        {
            name: array.astype("float16" if array.ndim > 1 else "float32")
            for name, array in read_arrays(file).items()
        },
    )
    calibrate_run(run, most=CALIBRATED_ON)
    add_explanations(run)


def main(names: Iterable[str] = RECIPES) -> None:
    for name in names:
        shutil.rmtree(DEMOS / name, ignore_errors=True)
        with progress_bars() as watcher:
            runs = train(out=DEMOS / name, device="cpu", watcher=watcher, **RECIPES[name])
        for run in runs:
            complete(run)
            (run.path / schema.LOCK).unlink(missing_ok=True)
        print_results(runs, part="val")


if __name__ == "__main__":
    main(sys.argv[1:] or RECIPES)
