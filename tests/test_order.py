import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr

from cpl_core import open_run
from cpl_core.analysis.order import measure_order
from cpl_core.exports.formats import ExportOptions, export_bytes
from cpl_core.locations import DEMOS


def plain_order(vectors, labels, parts, metric="euclidean"):
    held = parts != 0
    return spearmanr(pdist(vectors[held], metric), pdist(labels[held, None])).statistic


@given(st.integers(0, 10**6), st.sampled_from([2, 5, 200]), st.booleans())
def test_order_is_spearmans_over_the_held_out_pairs(seed, n_classes, cosine):
    rng = np.random.default_rng(seed)
    labels, parts = rng.integers(0, n_classes, 90), np.arange(90) % 3
    vectors = (rng.normal(size=(90, 6)) + labels[:, None] / n_classes * rng.normal(0, 4, 6)).astype(
        np.float32
    )
    found, metric = measure_order(vectors, labels, parts, cosine), "cosine" if cosine else "euclidean"
    assert found["sample_order"] == pytest.approx(plain_order(vectors, labels, parts, metric), abs=1e-4)
    held, grades = vectors[parts != 0], labels[parts != 0]
    nearest = cdist(held, held, metric).argsort(axis=1)[:, 1:6]
    assert found["neighbour_gap"] == pytest.approx(np.abs(grades[nearest] - grades[:, None]).mean())


def test_samples_on_one_point_are_not_ordered_by_the_order_of_their_rows():
    labels, parts = np.repeat([0, 1], 20), np.full(40, 2)
    found = measure_order(np.full((40, 3), 0.7), labels, parts)
    assert found == {"sample_order": None, "neighbour_gap": pytest.approx(20 / 39)}
    assert measure_order(labels[:, None] * 1e-4 + 9, labels, parts) == {"sample_order": 1, "neighbour_gap": 0}
    assert measure_order(np.eye(40), labels, 0 * parts) == {"sample_order": None, "neighbour_gap": None}


def test_the_archive_has_the_order_of_every_snapshot():
    run = open_run(DEMOS / "photos" / "hard-semicircular-seed0")
    exported = np.load(io.BytesIO(export_bytes([run], "npz", ExportOptions())))
    labels, parts = run.tracked.labels, run.tracked.parts
    wanted = [plain_order(features, labels, parts, "cosine") for features in exported["features"]]
    np.testing.assert_allclose(exported["sample_order"], wanted, atol=1e-4)
    assert exported["method"] == "hard-semicircular"
