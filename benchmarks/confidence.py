"""Calibration, ranges and the audit on real data, beside MAPIE and cleanlab.

python -m benchmarks.confidence DATA [--splits 20] [--only ranges|audit] [--out FOLDER]
It needs the benchmarks extra. docs/results.md names the files in DATA.
"""

import argparse
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from cleanlab.rank import get_label_quality_scores
from mapie.classification import SplitConformalClassifier
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import average_precision_score

from cpl_core import train
from cpl_core.analysis.confidence.calibration import sharpened
from cpl_core.analysis.confidence.ranges import USUAL_COVERAGE, RangeOptions, fit_ranges
from cpl_core.analysis.confidence.tables import before_and_after, coverage_by_grade
from cpl_core.analysis.metrics import count_peaks
from cpl_core.data.sources import load_dataset
from cpl_core.experiments.audit import audit, audit_dataset, with_folds
from cpl_core.methods.catalog import CPL_METHODS
from cpl_core.runs.calibration import Calibration, require_calibration
from cpl_core.training.command import read_keywords


def data_sets(folder: Path) -> dict[str, dict[str, Any]]:
    leaves = {"label": "severity", "images": folder / "bracol/leaf", "image_column": "id"}
    return {
        "esl": {"data": folder / "classic/esl.csv"},
        "balance-scale": {"data": folder / "classic/balance-scale.csv"},
        "red wine": {"data": folder / "wine/winequality-red.csv", "label": "quality"},
        "BRACOL": {"data": folder / "bracol/dataset.csv", "backbone": "resnet18.a1_in1k"}
        | {"freeze": True, "readout": "mean"}
        | leaves,
    }


class Passing(ClassifierMixin, BaseEstimator):
    """Its inputs are a model's probabilities, so that MAPIE works on that very model."""

    def fit(self, p: np.ndarray, labels: object = None) -> Self:
        self.classes_, self.n_features_in_ = np.arange(p.shape[1]), p.shape[1]
        return self

    def predict_proba(self, p: np.ndarray) -> np.ndarray:
        return p / p.sum(axis=1, keepdims=True, dtype=np.float64)

    def predict(self, p: np.ndarray) -> np.ndarray:
        return p.argmax(axis=1)


def mapie_figures(calibration: Calibration, score: str) -> dict[str, float]:
    fitted, test = calibration.fitted, calibration.test
    peer = SplitConformalClassifier(Passing().fit(fitted.p), USUAL_COVERAGE, score, prefit=True)
    with warnings.catch_warnings(action="ignore"):
        sets = peer.conformalize(fitted.p, fitted.labels).predict_set(test.p)[1][..., 0].astype(bool)
    filled = np.logical_or.accumulate(sets, axis=1) & np.logical_or.accumulate(sets[:, ::-1], axis=1)[:, ::-1]
    return {
        f"{score} covers": filled[np.arange(len(test)), test.labels].mean(),
        f"{score} width": filled.sum(1).mean(),
    }


def range_figures(calibration: Calibration) -> dict[str, float]:
    fitted, test, figures = calibration.fitted, calibration.test, {}
    ways = {
        "ours": RangeOptions(),
        "empty": RangeOptions(allow_empty=True),
        "by grade": RangeOptions(by_grade=True),
    }
    for name, options in ways.items():
        ranges = fit_ranges(fitted, options)
        figures[f"{name} covers"] = ranges.covers(test).mean()
        figures[f"{name} width"] = ranges.widths(test.p, test.predicted).mean()
    # What samples that chose no epoch would give on average, by the theory.
    figures["exact"] = np.ceil(USUAL_COVERAGE * (len(fitted) + 1) - 1e-9) / (len(fitted) + 1)
    return figures | mapie_figures(calibration, "lac") | mapie_figures(calibration, "aps")


def measure_ranges(name: str, options: dict[str, Any], splits: int, out: Path) -> None:
    quiet: dict[str, Any] = {"umap": False, "snapshots": 2, "tracked": 10}
    runs = train(out=out / name, methods=CPL_METHODS, seeds=range(splits), **quiet, **options)
    rows, grades = [], []
    for run in runs:
        calibration = require_calibration(run)
        test, scores = calibration.test, before_and_after(calibration, calibration.test).stack()
        gained = count_peaks(sharpened(test.p, calibration.sharpness)) > count_peaks(test.p)
        row = {"method": run.info.method, "seed": run.info.seed, "peaks gained": gained.mean()}
        rows.append(
            row | {" ".join(key): value for key, value in scores.items()} | range_figures(calibration)
        )
        plain, own = (fit_ranges(calibration.fitted, RangeOptions(by_grade=way)) for way in (False, True))
        counts = [own.counts, *coverage_by_grade(plain, test).T[:2], coverage_by_grade(own, test)[:, 1]]
        grades.append(
            pd.DataFrame(np.transpose(counts), run.info.classes, ["fitted", "tested", "plain", "by grade"])
        )
    table, by_grade = pd.DataFrame(rows), pd.concat(grades).groupby(level=0, sort=False).mean()
    by_method, by_split = (table.groupby(key).mean(numeric_only=True) for key in ("method", "seed"))
    print(f"\n{name}\n{by_method.mean().drop('seed').round(4).to_string()}")
    print(f"Standard error of the coverage over splits: {by_split['empty covers'].sem():.4f}")
    change = by_method["after rps"] / by_method["before rps"] - 1
    worst = (table["after rps"] / table["before rps"] - 1).max()
    shown = {"rps change": change, "calibration error": by_method["after calibration_error"]}
    print(
        pd.DataFrame(shown | {"covers": by_method["ours covers"]}).round(4),
        f"\nIn one run at worst: {worst:+.3f}",
    )
    print(
        by_grade[["plain", "by grade"]]
        .div(by_grade["tested"], axis=0)
        .assign(fitted=by_grade["fitted"])
        .round(3)
    )


def moved(labels: np.ndarray, to_neighbour: bool, rng: np.random.Generator) -> np.ndarray:
    """With a tenth of them changed."""
    top, labels = labels.max(), labels.copy()
    rows = rng.choice(len(labels), len(labels) // 10, replace=False)
    steps = np.where(labels[rows] == 0, 1, np.where(labels[rows] == top, -1, rng.choice([-1, 1], len(rows))))
    labels[rows] = (
        labels[rows] + steps
        if to_neighbour
        else (labels[rows] + rng.integers(1, top + 1, len(rows))) % (top + 1)
    )
    return labels


def measure_audit(name: str, options: dict[str, Any], splits: int) -> None:
    spec, settings, _ = read_keywords(audit, options.pop("data"), (), options)
    dataset = load_dataset(spec := with_folds(spec))
    for to_neighbour in (False, True):
        rows = []
        for seed in range(splits):
            labels = moved(dataset.labels, to_neighbour, np.random.default_rng(seed))
            found = audit_dataset(replace(dataset, labels=labels), spec, settings, seed=seed)
            scores = {"ours": found.scores} | {
                way: -get_label_quality_scores(labels, found.p, method=way)
                for way in ("self_confidence", "normalized_margin")
            }
            rows.append(
                {
                    key: average_precision_score(labels != dataset.labels, doubts)
                    for key, doubts in scores.items()
                }
            )
        table = pd.DataFrame(rows)
        means, gaps = table.mean().round(4).to_dict(), table["ours"] - table["self_confidence"]
        where = "a neighbour" if to_neighbour else "any grade"
        print(f"{name}, moved to {where}: {means}; lead {gaps.mean():+.4f} ± {gaps.sem():.4f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--splits", type=int, default=20)
    parser.add_argument("--only", choices=["ranges", "audit"])
    parser.add_argument("--out", type=Path, help="Keep the runs here.")
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name, options in data_sets(chosen.data).items():
            if chosen.only != "audit":
                measure_ranges(name, options, chosen.splits, chosen.out or Path(folder))
            if chosen.only != "ranges":
                measure_audit(name, options, chosen.splits)


if __name__ == "__main__":
    main()
