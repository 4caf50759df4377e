"""Stored results with chosen errors, which need no training."""

import json
import shutil

import numpy as np
import pandas as pd
from scipy.special import softmax

from cpl_core import find_runs
from cpl_core.analysis.metrics import METRICS
from cpl_core.analysis.reports.report import Report
from cpl_core.common.locations import DEMOS
from cpl_core.runs.calibration import LabelledPredictions
from cpl_core.runs.comparison import Comparison

CONTROL, LINE = "upl-euclidean", "hard-linear"
TEMPLATE = DEMOS / "spiral" / "hard-linear-seed0"
WOBBLE = np.array([0.01, -0.01, 0.005, 0, -0.005])


def store_runs(folder, method, maes, guess=2.0, settings=(), **info):
    """A finished run without snapshots for each MAE, with the seeds from 0."""
    for seed, mae in enumerate(maes):
        (run := folder / f"{method}-seed{seed}").mkdir(parents=True)
        for name in ("samples.safetensors", "samples.json"):
            shutil.copy(TEMPLATE / name, run)
        described = json.loads((TEMPLATE / "run.json").read_text())
        described["settings"] |= dict(settings)
        guesses = {"median_guess": {"mae": guess}, "median_guess_val": {"mae": guess + 1}}
        (run / "run.json").write_text(
            json.dumps(described | {"method": method, "seed": seed} | guesses | info)
        )
        measures = {part: dict.fromkeys(METRICS, float(mae)) for part in ("val", "test")}
        (run / "progress.json").write_text(json.dumps({"status": "finished", "measures": measures}))


def store_comparison(folder, maes, keep=lambda scores: scores, data=("d",), conditions=("plain",), **info):
    """Five folds of each method, around its MAE."""
    rng = np.random.default_rng(0)
    scores = pd.DataFrame(
        {"data": name, "condition": condition, "method": method, "repeat": 0, "fold": fold}
        | dict.fromkeys([*METRICS, "median_mae"], mae + rng.normal(0, 0.01))
        | {"hidden_found": None, "val_mae": mae - 0.1}
        for name in data
        for condition in conditions
        for method, mae in maes.items()
        for fold in range(5)
    )
    folder.mkdir(parents=True, exist_ok=True)
    keep(scores).to_csv(folder / "scores.csv", index=False)
    described = {
        "data": {name: {"fingerprint": "", "classes": ["NA", "=b", "01"], "samples": 500} for name in data},
        "conditions": {name: {} if name == "plain" else {"train_size": 40} for name in conditions},
        **{"methods": list(maes), "control": CONTROL, "folds": 5, "repeats": 1, "trials": 1},
        **{"inner_folds": 1, "seed": 0, "finished": True},
    }
    (folder / "comparison.json").write_text(json.dumps(described | info))
    return Comparison(folder)


def judged(folder, **options):
    (result,) = Report(find_runs(folder)[0], **options).results()
    return result.table


def drawn(seed, count, classes=5, spread=2.0):
    """Any P, with labels that follow it."""
    rng = np.random.default_rng(seed)
    p = softmax(spread * rng.normal(size=(count, classes)) - 0.5 * np.arange(classes), axis=1).astype(
        np.float32
    )
    labels = (p.cumsum(axis=1)[:, :-1] < rng.random((count, 1))).sum(axis=1)
    return LabelledPredictions(p, np.rint(p @ np.arange(classes)).astype(int), labels)
