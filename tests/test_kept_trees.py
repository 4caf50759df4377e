"""Trees as a winner keeps them: small, and with the answers of the fitted ones."""

import numpy as np
import pytest

from cpl_core.experiments.comparison.rivals.arrays import rival_arrays
from cpl_core.experiments.comparison.rivals.fitting import Part, random_forest
from cpl_core.grading.classic import classic_p
from cpl_core.runs.files import array_bytes

pytestmark = pytest.mark.slow
UNSCALED = {"mean": np.float32(0), "scale": np.float32(1)}


@pytest.mark.parametrize(
    ("target", "least", "weighed"), [("classes", 1, False), ("classes", 2, True), ("number", 1, False)]
)
def test_five_forests_on_20000_rows_in_10_classes_take_under_40_mb(target, least, weighed):
    rng = np.random.default_rng(0)
    # Labels that are noise give the largest trees. A forest has 100, and each learns from four fifths of the rows.
    vectors, labels = rng.normal(size=(16_000, 4)).astype(np.float32), rng.integers(0, 10, 16_000)
    part = Part(vectors, labels, rng.random(16_000) if weighed else None)
    fitted = random_forest(part, part, 10, 0, target, n_estimators=4, min_samples_leaf=least)
    arrays = rival_arrays(fitted)
    assert len(array_bytes(arrays)) / 4 * 500 < 40e6
    # Halfway between two samples lies a threshold, which float32 need not hold.
    edges = fitted.model.estimators_[0].tree_.threshold[:, None].repeat(4, axis=1).astype(np.float32)
    new = np.concatenate([vectors[:2000], edges])
    np.testing.assert_allclose(classic_p(arrays | UNSCALED, new, 10), fitted(new), atol=1e-6)


def test_trees_of_earlier_releases_still_answer():
    stump = {
        "nodes": np.array([[1, 1, 2], [-1, 0, -1], [-1, 1, -1]], np.int32),
        "thresholds": np.array([0.5, -2, -2]),
        "trees": np.array([[0, 0]], np.int32),
        "leaves": np.array([[0.75, 0.25], [0, 1]], np.float32),
        "start": np.zeros(2),
        "classes": np.array([0, 2], np.int32),
        "are_logits": np.array([False]),
    }
    p = classic_p(stump | UNSCALED, np.array([[9, 0.5], [0, 0.6]], np.float32), 3)
    assert p.tolist() == [[0.75, 0, 0.25], [0, 0, 1]]
