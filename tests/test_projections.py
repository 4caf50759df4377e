import os
import subprocess
import sys
from copy import copy
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from sklearn.datasets import make_swiss_roll
from sklearn.manifold import trustworthiness

from cpl_core import open_run
from cpl_core.analysis.geometry.proxies import unit_rows
from cpl_core.common.locations import DEMOS
from cpl_core.projections import umap_descent, umap_fit
from cpl_core.projections.alignment import lay_over
from cpl_core.projections.linear import aligned, fit_plane, linear_view
from cpl_core.projections.neighbours import Neighbourhoods
from cpl_core.projections.umap_cache import UmapSettings, read_umap, umap_path
from cpl_core.projections.umap_fit import MovingUmap
from cpl_core.projections.umap_graph import fuzzy_graph, kernel_constants
from tests.support.processes import ROOT

LABELS = np.arange(150) % 3


def drawn_proxies(folder, method):
    run = open_run(DEMOS / folder / f"{method}-seed0")
    return [plane.proxies[:, :2] for plane in linear_view(run, range(len(run.epochs)))]


@pytest.mark.parametrize("folder", ["spiral", "photos", "diamonds"])
def test_the_line_is_drawn_straight_and_evenly_spaced(folder):
    for proxies in drawn_proxies(folder, "hard-linear"):
        steps = np.diff(proxies, axis=0)
        np.testing.assert_allclose(
            steps, np.tile(steps[0], (len(steps), 1)), atol=1e-4 * np.linalg.norm(steps[0])
        )


@pytest.mark.parametrize("folder", ["spiral", "photos", "diamonds"])
def test_the_semicircle_is_drawn_round(folder):
    for proxies in drawn_proxies(folder, "hard-semicircular"):
        np.testing.assert_allclose(np.linalg.norm(proxies, axis=1), 1, atol=1e-4)
        np.testing.assert_allclose(
            np.arccos((proxies[1:] * proxies[:-1]).sum(axis=1)), np.pi / (len(proxies) - 1), atol=1e-3
        )


@given(st.integers(0, 10**6), st.booleans())
def test_turning_the_space_does_not_turn_the_picture(seed, on_a_line):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(60, 6)) * [6, 5, 3, 2, 1, 0.5]
    proxies = np.outer(np.arange(5), rng.normal(size=6)) if on_a_line else rng.normal(size=(5, 6))
    turn = np.linalg.qr(rng.normal(size=(6, 6)))[0]
    first, second = aligned([fit_plane(features @ way, proxies @ way, False) for way in (turn, np.eye(6))])
    np.testing.assert_allclose(first.points, second.points, atol=5e-3)
    assert (pdist(first.points) <= pdist(features) + 1e-3).all()
    held = first.points[:, :2].var(axis=0).sum() / features.var(axis=0).sum()
    assert first.shares[0, 0] == pytest.approx(held, abs=1e-4)


@pytest.mark.parametrize("cosine", [False, True])
def test_in_two_dimensions_the_picture_is_the_space_as_the_similarity_sees_it(cosine):
    features = np.random.default_rng(0).normal(size=(9, 2)).astype(np.float32)
    (plane,) = aligned([fit_plane(features, features[:3], cosine)])
    np.testing.assert_allclose(
        pdist(plane.points), pdist(unit_rows(features) if cosine else features), atol=1e-5
    )


@given(st.integers(0, 10**6), st.sampled_from([1, 2, 3, 9]), st.booleans(), st.booleans())
def test_grades_rise_to_the_right_and_later_snapshots_change_no_earlier_one(seed, dim, on_a_line, cosine):
    rng = np.random.default_rng(seed)
    layouts = (
        [np.outer(np.arange(1, 6), way) + rng.normal(size=dim) for way in rng.normal(size=(4, dim))]
        if on_a_line or dim == 1
        else rng.normal(size=(4, 5, dim))
    )
    planes = [fit_plane(rng.normal(size=(30, dim)), proxies, cosine) for proxies in layouts]
    whole = list(aligned(planes))
    for count, plane in enumerate(whole, start=1):
        x = plane.proxies[:, 0]
        assert x[-1] > x[0] and np.corrcoef(x, np.arange(5))[0, 1] > 0
        np.testing.assert_array_equal(list(aligned(planes[:count]))[-1].points, plane.points)


def test_trustworthiness_matches_scikit_learn():
    features = np.random.default_rng(0).normal(size=(120, 5))
    expected = trustworthiness(features, features[:, :2], n_neighbors=15)
    assert Neighbourhoods(features, 15).trustworthiness(features[:, :2]) == pytest.approx(expected, abs=1e-4)


def three_clusters(rng):
    return 9 * np.eye(6)[LABELS] + rng.normal(size=(len(LABELS), 6))


def centres(points):
    return np.array([points[label == LABELS].mean(axis=0) for label in range(3)])


def separation(points):
    return centres(points).var(axis=0).sum() / points.var(axis=0).sum()


@pytest.mark.slow
def test_umap_stands_still_with_the_features_and_follows_structure_that_goes_and_comes():
    shown, lost_trust = [], []
    for rng in map(np.random.default_rng, range(4)):
        clusters, noise = three_clusters(rng), rng.normal(size=(len(LABELS), 6))
        pictures, trust = zip(*map(MovingUmap().picture, (clusters, clusters, noise, clusters)), strict=True)
        np.testing.assert_array_equal(pictures[0], pictures[1])
        shown.append([separation(points) for points in pictures[1:]])
        lost_trust.append(MovingUmap().picture(noise)[1] - trust[2])
    first, scattered, gathered = np.mean(shown, axis=0)
    assert first > 0.9 and scattered < 0.15 and gathered > 0.7 and np.mean(lost_trust) < 0.04


@pytest.mark.parametrize("seed", range(3))
def test_a_cluster_does_not_drive_itself_off(seed):
    features = np.random.default_rng(seed).normal(size=(50, 6))
    graph = fuzzy_graph(Neighbourhoods(features, 15))
    points = umap_descent.descend(features[:, :2], graph, 150, 0.3, kernel=kernel_constants(0.1))
    moves = points - features[:, :2]
    assert np.linalg.norm(moves, axis=1).mean() > 0.3 and np.linalg.norm(moves.mean(axis=0)) < 1e-3


def wandering(moving, start, snapshots):
    """How far points step, how far their clusters shift or turn as bodies, and the trustworthiness."""
    pictures, trust = zip(*map(copy(moving).picture, snapshots), strict=True)
    steps, as_bodies = [], []
    for before, after in pairwise([start, *pictures]):
        steps.append(np.linalg.norm(after - before, axis=1))
        for label in range(3):
            was, now = before[label == LABELS], after[label == LABELS]
            as_bodies.append(np.linalg.norm(lay_over(was, now) - was, axis=1))
    return np.mean(steps), np.mean(as_bodies), np.mean(trust)


def held_and_free(monkeypatch, seeds):
    """Means over the seeds, with a thorough descent at every snapshot.

    Left alone, rounding decides which snapshots get one, and it moves points as far as several gentle ones.
    """
    monkeypatch.setattr(umap_fit, "_SLACK", -np.inf)
    held, free = [], []
    for rng in map(np.random.default_rng, seeds):
        clusters, moving = three_clusters(rng), MovingUmap()
        start, _ = moving.picture(clusters)
        drifting = clusters + rng.normal(0, 0.25, (2, *clusters.shape)).cumsum(axis=0)
        held.append(wandering(moving, start, drifting))
        with monkeypatch.context() as patch:
            patch.setattr(umap_fit, "_HOLD", 0.0)
            free.append(wandering(moving, start, drifting))
    return np.mean(held, axis=0), np.mean(free, axis=0)


@pytest.mark.slow
def test_umap_is_held_from_wandering_at_no_cost_to_its_neighbours(monkeypatch):
    (step, as_body, trust), (free_step, free_as_body, free_trust) = held_and_free(monkeypatch, range(5))
    # Over 40 other sets of seeds the shares were at most 0.61 and 0.28, and trustworthiness fell by at most 0.0012.
    assert step < 0.8 * free_step and as_body < min(0.3, 0.5 * free_as_body) and trust > free_trust - 0.005


@pytest.mark.parametrize(
    "features",
    [np.zeros((12, 4)), np.linspace(0, 1, 40)[:, None], np.eye(3).repeat(20, axis=0), np.eye(10, 50)],
    ids=["all alike", "one feature", "duplicates", "equally far"],
)
@pytest.mark.parametrize("neighbors", [2, 200])
@pytest.mark.filterwarnings("error")
def test_umap_draws_features_that_have_collapsed(features, neighbors):
    moving = MovingUmap(UmapSettings(neighbors=neighbors))
    for snapshot in (features, np.random.default_rng(0).normal(size=features.shape), features):
        points, trust = moving.picture(snapshot)
        assert np.isfinite(points).all() and points.std(axis=0).min() > 0.01 and 0 <= trust <= 1


def compare_with_umap_learn():
    from umap import umap_

    for min_dist in (0, 0.1, 0.99):
        assert kernel_constants(min_dist) == pytest.approx(umap_.find_ab_params(1, min_dist), rel=1e-4)
    for rng in map(np.random.default_rng, range(3)):
        clusters = three_clusters(rng)
        doubled = np.tile(rng.integers(0, 99, (100, 4)), (2, 1)).astype(float)
        rolled, _ = make_swiss_roll(400, random_state=rng.integers(99))
        for features, count in ((clusters, 15), (clusters, 3), (doubled, 15), (rolled, 15)):
            near = Neighbourhoods(features, count)
            known = {"knn_indices": near.indices, "knn_dists": near.distances}
            theirs, *_ = umap_.fuzzy_simplicial_set(features, count, None, "euclidean", **known)
            np.testing.assert_allclose(fuzzy_graph(near).toarray(), theirs.toarray(), atol=3e-3)


@pytest.mark.slow
def test_the_graph_and_the_kernel_are_umap_learns():
    # As plain Python it takes seconds, where compiling takes minutes. The benchmark compares the pictures.
    program = "from tests.test_projections import compare_with_umap_learn as compare; compare()"
    subprocess.run(
        [sys.executable, "-c", program], cwd=ROOT, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, check=True
    )


@pytest.mark.slow
def test_the_descent_is_compiled_meanwhile_for_the_types_that_pictures_use(tmp_path):
    program = """
import os, sys, numpy
from pathlib import Path
from cpl_core.projections.umap_fit import MovingUmap, compiling_meanwhile
from tests.support.processes import wait_until

with compiling_meanwhile():
    wait_until(lambda: any(Path(os.environ["NUMBA_CACHE_DIR"]).rglob("*.nbc")))
    assert "numba" not in sys.modules
for features in numpy.random.default_rng(0).normal(size=(2, 30, 3)):
    MovingUmap().picture(features)
from cpl_core.projections.umap_descent import _sweep
assert _sweep.stats.cache_hits and not _sweep.stats.cache_misses and "umap" not in sys.modules
"""
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert subprocess.run([sys.executable, "-c", program], cwd=ROOT, env=variables).returncode == 0


def test_a_function_compiles_where_numba_has_no_folder_for_its_cache(monkeypatch):
    def refuse(*_, **__):
        raise PermissionError

    monkeypatch.setattr("tempfile.TemporaryFile", refuse)
    compiled = umap_descent._compiled(lambda: 7)
    assert compiled.stats.cache_path is None and compiled() == 7


@pytest.mark.slow
def test_umap_is_cached_by_its_settings(table, tmp_path, cpl):
    cpl("train", table, "--out", tmp_path, "--method", "hard-semicircular", "--epochs", 2)
    run = open_run(tmp_path / "hard-semicircular-seed0")
    other, made = UmapSettings(neighbors=5), umap_path(run, UmapSettings()).stat().st_mtime_ns
    assert read_umap(run)["points"].shape == (len(run.epochs), 160, 2) and read_umap(run, other) is None
    cpl("umap", run.path, "--neighbors", 5)
    cpl("umap", run.path)
    assert read_umap(run, other)["proxies"].shape == (len(run.epochs), 4, 2)
    assert umap_path(run, UmapSettings()).stat().st_mtime_ns == made


def test_the_results_are_printed_before_umap_begins(table, tmp_path, cpl, capsys, monkeypatch):
    printed = []

    def frames(snapshots, *_):
        printed.append(capsys.readouterr().out)
        return [(arrays["features"], arrays["proxies"], 1) for arrays in snapshots]

    monkeypatch.setattr(umap_fit, "_frames", frames)
    cpl("train", table, "--out", tmp_path / "out", "--method", "hard-linear", "--epochs", 1)
    assert "Hard-Linear" in printed[0] and read_umap(open_run(tmp_path / "out" / "hard-linear-seed0"))


def test_other_umap_settings_of_a_demo_are_kept_outside_the_package():
    assert not umap_path(
        open_run(DEMOS / "spiral" / "hard-linear-seed0"), UmapSettings(neighbors=5)
    ).is_relative_to(DEMOS)
