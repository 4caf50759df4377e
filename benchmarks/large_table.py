"""A table of 500,000 rows beside one of 50,000, from the CSV to a finished run: python -m benchmarks.large_table"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from cpl_core import train


def measure(rows: int) -> tuple[float, int]:
    """Seconds, and the bytes of the run's folder."""
    rng = np.random.default_rng(0)
    grades = rng.integers(0, 6, rows)
    table = pd.DataFrame((grades[:, None] / 4 + rng.normal(size=(rows, 10))).round(4)).add_prefix("x")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        table.assign(kind=rng.choice(list("abcde"), rows), grade=grades).to_csv(path, index=False)
        start = time.perf_counter()
        (run,) = train(path, folder, methods=["hard-linear"], device="cpu", umap=False)
        return time.perf_counter() - start, sum(file.stat().st_size for file in run.path.rglob("*"))


if __name__ == "__main__":
    _, small, large = map(measure, (1000, 50_000, 500_000))
    print(f"Time: {large[0]:.1f} s against {small[0]:.1f} s, {large[0] / small[0]:.1f}×")
    print(f"Folder: {large[1] / 1e6:.2f} MB against {small[1] / 1e6:.2f} MB")
