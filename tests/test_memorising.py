"""What the sentences and the pictures show of runs whose truth is known."""

import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cpl_core import Recorder, find_runs, open_run, train
from cpl_core.analysis.geometry.readings import reading, readings
from cpl_core.analysis.geometry.samples import best_geometry, measure_geometry, measures_at
from cpl_core.common.locations import DEMOS
from cpl_core.projections.depth import depth_view
from cpl_core.projections.linear import linear_view
from cpl_core.projections.renewing import renew_pictures
from cpl_core.projections.umap_cache import DEFAULT_UMAP, read_umap, umap_path
from cpl_core.projections.umap_fit import project_runs
from tests.support.geometry import tracked

LABELS, PARTS = np.arange(400) % 5, np.repeat([0, 2], [150, 250])
RANKS = np.arange(5.0)
LINE, SIMPLEX = np.outer(RANKS, np.eye(8)[0]), np.eye(5, 8)
ARC = np.pad(np.c_[np.cos(0.75 * RANKS), np.sin(0.75 * RANKS)], ((0, 0), (0, 6)))
CHANCE = "Held-out classes are mixed as if by chance."


def around(held, training=None, seed=0):
    """Unit noise around these (K, 8) means."""
    means = np.stack([held if training is None else training, held])[np.sign(PARTS), LABELS]
    return means + np.random.default_rng(seed).normal(size=means.shape)


def said(features, method="hard-linear", q=0.6, first=None, labels=LABELS, parts=PARTS, **settings):
    info = SimpleNamespace(method=method, settings=settings, classes=np.unique(labels), own_method=None)
    now, before = (
        measure_geometry(own, tracked(labels, parts)) | {"q_peak": q}
        for own in (
            features,
            features[np.random.default_rng(0).permutation(len(labels))] if first is None else first,
        )
    )
    sentence = reading(now, before, labels, parts, info)
    assert len(sentence) <= 90
    return sentence


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("held", "training", "sentence"),
    [
        (0 * LINE, None, CHANCE),
        (0 * LINE, 20 * SIMPLEX, "Classes are tight only on the training set."),
        (0 * LINE, 3 * SIMPLEX, "Classes are apart only on the training set."),
        (LINE, 20 * LINE, "Classes are tight only on the training set; the means lie in order on a line."),
        (
            1.7 * SIMPLEX,
            4 * SIMPLEX,
            "Classes overlap less on the training set; the means lie on no one line.",
        ),
        (1.5 * LINE, None, "Held-out classes overlap; the means lie in order on a line."),
        (9 * LINE, None, "Held-out classes are tight; the means lie in order on a line."),
        (9 * LINE, 90 * LINE, "Held-out classes are tight; the means lie in order on a line."),
        (
            9 * LINE[[2, 0, 4, 1, 3]],
            None,
            "Held-out classes are tight; the means lie on a line, out of order.",
        ),
        (20 * ARC, None, "Held-out classes are tight; the means lie in order on a curve."),
        (4.5 * SIMPLEX, None, "Held-out classes are apart; the means lie on no one line."),
    ],
)
def test_each_geometry_gets_its_own_sentence(held, training, sentence, seed):
    assert said(around(held, training, seed)) == sentence


@given(st.integers(0, 10**6), st.sampled_from([2, 5, 50]), st.sampled_from([1, 2, 300]), st.integers(10, 300))
def test_noise_is_never_read_as_structure(seed, n_classes, dim, count):
    rng = np.random.default_rng(seed)
    labels = rng.choice(n_classes, count, p=rng.dirichlet(np.full(n_classes, 2)))
    features, parts = rng.standard_t(3, (count, dim)), rng.integers(0, 3, count)
    sentence = said(features, "upl-euclidean", labels=labels, parts=parts)
    assert sentence in (CHANCE, "Too few held-out samples to judge.")


@given(st.integers(0, 10**6), st.floats(0.3, 6), st.integers(20, 150))
def test_sets_that_are_alike_are_never_read_as_memorised(seed, gap, training):
    assert "training" not in said(around(gap * LINE, seed=seed), parts=2 * (np.arange(400) >= training))


def test_classes_that_noise_or_a_winding_hides_are_still_apart():
    rng = np.random.default_rng(0)
    wide = (
        np.pad(around(6 * LINE), ((0, 0), (0, 500))) + np.c_[np.zeros((400, 8)), rng.normal(size=(400, 500))]
    )
    assert said(wide).startswith("Held-out classes are apart")
    angles = rng.uniform(0, 7, 400)
    rings = (1 + LABELS % 2)[:, None] * np.c_[np.cos(angles), np.sin(angles)]
    assert said(rings, labels=LABELS % 2) == "Held-out classes are apart."


def test_a_rare_class_among_a_common_one_is_not_apart():
    labels, noise = 1 * (np.arange(400) % 20 == 0), np.random.default_rng(0).normal(size=(400, 2))
    assert said(noise + labels[:, None], labels=labels, parts=0 * PARTS + 1) == "Held-out classes overlap."


def test_a_faint_difference_is_called_faint():
    labels, noise = np.arange(3000) % 5, np.random.default_rng(0).normal(size=(3000, 8))
    sentence = said(0.12 * LINE[labels] + noise, labels=labels, parts=np.ones(3000, int))
    assert sentence == "Held-out classes are barely apart."


def test_order_is_only_the_networks_own_work_where_nothing_gave_it():
    line, arc = around(9 * LINE), around(20 * ARC)
    assert said(line, "upl-euclidean").endswith("the means line up in order by themselves.")
    assert said(arc, "classification").endswith("the means fall into order by themselves.")
    assert "themselves" not in said(line, "regression") + said(line, "upl-euclidean", first=line)


def test_q_is_spoken_of_only_where_it_is_the_target():
    features = around(0 * LINE, 20 * SIMPLEX)
    assert said(features, q=0.97).endswith("; Q peaks at 0.97, so its soft target is gone.")
    assert said(features, "soft-poisson-cosine", q=0.2).endswith("; Q is flat, so it favours no grade.")
    silent = (
        said(features, q=0.9),
        said(features, "upl-euclidean", 0.99),
        said(features, "spaced-linear", 0.99),
    )
    assert "Q" not in "".join(silent) + said(features, "soft-poisson-cosine", 0.99, soft_loss="released")


def test_the_sentence_names_the_only_set_that_there_is():
    features = around(9 * LINE)
    assert said(features, parts=0 * PARTS).startswith("Training classes are tight")
    assert said(features, parts=0 * PARTS + 1).startswith("Held-out classes are tight")
    assert said(features, parts=1 * (np.arange(400) < 15)) == "Too few held-out samples to judge."


@pytest.fixture(scope="module")
def memorisers(tmp_path_factory):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 40))).add_prefix("x")
    options = {"epochs": 40, "dropout": 0, "lr": 0.01, "batch_size": 64, "snapshots": 4}
    options |= {"methods": ["upl-euclidean", "classification"], "val_share": 0.25, "test_share": 0.25}
    return train(table.assign(grade=np.arange(400) % 4), tmp_path_factory.mktemp("noise"), **options)


def pictures(run, index):
    return linear_view(run, [index])[0].points[:, :2], read_umap(run)["points"][index]


@pytest.mark.slow
def test_a_run_that_memorises_noise_shows_clusters_only_on_the_training_set(memorisers):
    for run in memorisers:
        first, *_, last = readings(run, measures_at(run, range(len(run.epochs))))
        assert first == CHANCE and last.endswith("only on the training set.")
        for picture in pictures(run, -1):
            seen = measure_geometry(picture, run.tracked)
            assert seen["overlap"] > 0.65 and seen["within_between"] > 20 and seen["train_overlap"] < 0.25
        layers = depth_view(run, linear_view(run, [run.progress.best])[0]).arrays
        assert layers["overlap"].min() > 0.6 and np.isfinite(layers["train_within_between"]).all()
        assert all(measure_geometry(points, run.tracked)["overlap"] > 0.6 for points in layers["points"])


def recorded(path, features, parts):
    with Recorder(path, LABELS, parts=np.array(["train", "val", "test"])[parts]) as recorder:
        recorder.record(1, features)
    return open_run(path)


@pytest.mark.parametrize("part", [0, 1])
def test_the_plane_does_not_part_classes_that_differ_by_noise(tmp_path, part):
    run = recorded(tmp_path, np.random.default_rng(0).normal(size=(400, 1000)), 0 * PARTS + part)
    # One that was stored as the plane of the class means is not found.
    (stored,) = (tmp_path / "projections").iterdir()
    assert stored.name != "linear-1"
    (plane,) = linear_view(run, [0])
    assert measure_geometry(plane.points[:, :2], tracked(LABELS, 0 * PARTS + 1))["overlap"] > 0.7


def test_training_samples_do_not_move_the_held_out_ones(tmp_path):
    loose = recorded(tmp_path / "loose", features := around(0 * LINE), PARTS)
    features[PARTS == 0] = 0.05 * features[PARTS == 0] + 2 * SIMPLEX[LABELS[PARTS == 0]]
    tight = recorded(tmp_path / "collapsed", features, PARTS)
    project_runs([loose, tight])
    before, after = (read_umap(run)["points"][0] for run in (loose, tight))
    np.testing.assert_array_equal(before[PARTS != 0], after[PARTS != 0])
    overlaps = [measure_geometry(points, tight.tracked)["train_overlap"] for points in (before, after)]
    assert overlaps[0] > 0.7 and overlaps[1] < 0.1
    (plane,) = linear_view(tight, [0])
    np.testing.assert_allclose(
        plane.proxies[3], plane.points[(PARTS != 0) & (LABELS == 3)].mean(axis=0), 1e-4
    )


def test_pictures_of_real_runs_overlap_no_less_than_their_features():
    gains = [
        [
            best_geometry(run)["neighbour_gap"] - measure_geometry(picture, run.tracked)["neighbour_gap"]
            for picture in pictures(run, run.progress.best)
        ]
        for run in find_runs(DEMOS)[0]
    ]
    # With so few samples, one run's gap is known to about 0.04.
    assert np.mean(gains, axis=0).max() < 0.01 and np.max(gains) < 0.08


def test_a_umap_that_training_samples_shaped_is_made_anew(tmp_path):
    with_one, without = (recorded(tmp_path / name, around(LINE), PARTS) for name in "ab")
    stale = umap_path(with_one, DEFAULT_UMAP).with_name("umap-1-n15-d0.1-t1.safetensors")
    stale.parent.mkdir()
    shutil.copy(umap_path(open_run(DEMOS / "spiral" / "hard-linear-seed0"), DEFAULT_UMAP), stale)
    assert read_umap(with_one) is None
    renew_pictures([with_one, without])
    assert read_umap(with_one)["points"].shape == (1, 400, 2) and read_umap(without) is None
