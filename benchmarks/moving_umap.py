"""UMAP over the epochs, beside AlignedUMAP and independent fits.

python -m benchmarks.moving_umap [--snapshots 20] [--samples 600] [TABLE …]

A table is a built-in name, or FILE=COLUMN with the column of its grades.
Each is trained with the next of three methods.
"""

import argparse
import tempfile
import time
import warnings
from itertools import cycle

import numpy as np
import umap
from sklearn.manifold import trustworthiness

from cpl_core import train
from cpl_core.projections.umap_fit import MovingUmap

METHODS = ("soft-binomial-euclidean", "upl-euclidean", "hard-linear")


def moving(snapshots: np.ndarray) -> np.ndarray:
    projector = MovingUmap()
    return np.array([projector.picture(features)[0] for features in snapshots[::-1]])[::-1]


def aligned(snapshots: np.ndarray) -> np.ndarray:
    relations = [{index: index for index in range(snapshots.shape[1])}] * (len(snapshots) - 1)
    return np.array(
        list(umap.AlignedUMAP(random_state=0).fit(list(snapshots), relations=relations).embeddings_)
    )


def independent(snapshots: np.ndarray) -> np.ndarray:
    return np.array([umap.UMAP(random_state=0).fit_transform(features) for features in snapshots])


def mean_step(pictures: np.ndarray) -> float:
    """Of (T, N, 2) pictures, in units of each one's root-mean-square radius."""
    radii = np.sqrt(pictures.var(axis=1).sum(axis=1))
    return float((np.linalg.norm(np.diff(pictures, axis=0), axis=2).mean(axis=1) / radii[1:]).mean())


def trained_features(table: str, method: str, snapshots: int, samples: int) -> np.ndarray:
    """(T, N, D)."""
    source, _, label = table.partition("=")
    with tempfile.TemporaryDirectory() as folder:
        (run,) = train(
            source,
            folder,
            label=label or None,
            methods=[method],
            epochs=25,
            snapshots=snapshots,
            tracked=samples,
            umap=False,
        )
        return np.array([run.arrays(index)["features"] for index in range(len(run.epochs))])


def trust_of(snapshots: np.ndarray, pictures: np.ndarray) -> np.ndarray:
    return np.array(
        [trustworthiness(*pair, n_neighbors=15) for pair in zip(snapshots, pictures, strict=True)]
    )


def measure(snapshots: np.ndarray) -> None:
    seconds, steps, trust = {}, {}, {}
    for project in (independent, aligned, moving):
        # Compiles it.
        project(snapshots[:3, :200])
        start = time.process_time()
        pictures = project(snapshots)
        seconds[project], steps[project] = time.process_time() - start, mean_step(pictures)
        trust[project] = trust_of(snapshots, pictures)
        print(
            f"  {project.__name__}: {seconds[project]:.1f} s of CPU, mean step {steps[project]:.3f}, trustworthiness "
            f"{trust[project].mean():.3f}, at worst {(trust[independent] - trust[project]).max():.3f} below independent"
        )
    speed, step = seconds[aligned] / seconds[moving], steps[moving] / steps[aligned]
    print(f"  {speed:.0f}× as fast as AlignedUMAP, with {step:.2f}× its step", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["diamonds", "spiral"])
    parser.add_argument("--snapshots", type=int, default=20)
    parser.add_argument("--samples", type=int, default=600)
    chosen = parser.parse_args()
    warnings.simplefilter("ignore")
    for table, method in zip(chosen.tables, cycle(METHODS)):
        print(f"{table}, {method}")
        measure(trained_features(table, method, chosen.snapshots, chosen.samples))
