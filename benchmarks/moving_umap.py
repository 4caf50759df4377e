"""UMAP of 30 snapshots × 1,000 samples, beside AlignedUMAP and independent fits: python -m benchmarks.moving_umap"""

import tempfile
import time
import warnings

import numpy as np
import umap
from sklearn.manifold import trustworthiness

from cpl_core import train
from cpl_core.projections.umap_fit import MovingUmap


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


def main() -> None:
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        (run,) = train(
            "diamonds", folder, methods=["soft-binomial-euclidean"], epochs=25, snapshots=30, umap=False
        )
        snapshots = np.array([run.arrays(index)["features"] for index in range(len(run.epochs))])
    seconds, trust = {}, {}
    for project in (independent, aligned, moving):
        # Compiles it.
        project(snapshots[:3, :200])
        start = time.perf_counter()
        pictures = project(snapshots)
        seconds[project] = time.perf_counter() - start
        trust[project] = np.array(
            [trustworthiness(*pair, n_neighbors=15) for pair in zip(snapshots, pictures, strict=True)]
        )
        print(
            f"{project.__name__}: {seconds[project]:.1f} s, mean step {mean_step(pictures):.3f}, trustworthiness "
            f"{trust[project].mean():.3f}, at worst {(trust[independent] - trust[project]).max():.3f} below independent"
        )
    print(f"{snapshots.shape}: {seconds[aligned] / seconds[moving]:.1f}× as fast as AlignedUMAP")


if __name__ == "__main__":
    main()
