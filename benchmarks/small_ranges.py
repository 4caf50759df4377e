"""How often a 90% range holds the grade, where a table has only 130 rows.

python -m benchmarks.small_ranges [run | classifier | winner] [--data-sets 200]

Each data set is drawn afresh, and its ranges are measured on 1,000 more rows.
"""

import argparse
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.stats import sem

from cpl_core import CPLClassifier, compare, predict, train

ROWS, NEW_ROWS, COVERAGE = 130, 1000, 0.9
METHODS = ("hard-linear", "upl-euclidean", "soft-binomial-euclidean", "hard-semicircular")


def drawn(rng: np.random.Generator, count: int) -> pd.DataFrame:
    """Five grades, which two of six columns give away in part."""
    columns = rng.normal(size=(count, 6))
    score = columns[:, 0] + 0.6 * columns[:, 1] + rng.normal(0, 0.7, count)
    return pd.DataFrame(columns).add_prefix("x").assign(grade=np.digitize(score, [-1.1, -0.35, 0.35, 1.1]))


def ranges_of(maker: str, table: pd.DataFrame, new: pd.DataFrame, seed: int, out: Path) -> np.ndarray:
    """(n, 2): the lowest and the highest grade of each new row."""
    method = METHODS[seed % len(METHODS)]
    if maker == "classifier":
        model = CPLClassifier(method, calibration_share=0.15, random_state=seed)
        return model.fit(table[new.columns], table["grade"]).predict_range(new, COVERAGE)
    if maker == "run":
        folder = train(table, out, methods=[method], seeds=[seed], snapshots=2, umap=False)[0].path
    else:
        compare(table, out, methods=[method], seed=seed, repeats=1, trials=2, inner_folds=3, record=False)
        folder = out / "best"
    return predict(folder, new, coverage=COVERAGE)[["low", "high"]].to_numpy(int)


def measure(maker: str, seed: int) -> tuple[float, float]:
    """The coverage, and the grades in a range, on one data set."""
    rng = np.random.default_rng(seed)
    table, new = drawn(rng, ROWS), drawn(rng, NEW_ROWS)
    grades = new.pop("grade")
    with TemporaryDirectory() as out, warnings.catch_warnings(action="ignore"):
        low, high = ranges_of(maker, table, new, seed, Path(out)).T
    return grades.between(low, high).mean(), (high - low + 1).mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maker", nargs="?", choices=["run", "classifier", "winner"], default="run")
    parser.add_argument("--data-sets", type=int, default=200)
    asked = parser.parse_args()
    covered, widths = np.transpose([measure(asked.maker, seed) for seed in range(asked.data_sets)])
    print(
        f"Covered {covered.mean():.1%} ± {100 * sem(covered):.1f}, with {widths.mean():.2f} grades in a range"
    )
