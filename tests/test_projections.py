import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from sklearn.manifold import trustworthiness

from cpl_core import open_run, train
from cpl_core.locations import DEMOS
from cpl_core.projections.linear import align_planes, fit_plane, linear_view
from cpl_core.projections.neighbours import Neighbourhoods
from cpl_core.projections.umap_cache import UmapSettings, read_umap, umap_path
from cpl_core.projections.umap_fit import MovingUmap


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
    first, second = align_planes(
        [fit_plane(features @ way, proxies @ way, False) for way in (turn, np.eye(6))]
    )
    np.testing.assert_allclose(first.points, second.points, atol=5e-3)
    assert (pdist(first.points) <= pdist(features) + 1e-3).all()
    held = first.points[:, :2].var(axis=0).sum() / features.var(axis=0).sum()
    assert first.shares[0, 0] == pytest.approx(held, abs=1e-4)


def test_in_two_dimensions_the_picture_is_the_space_itself():
    features = np.random.default_rng(0).normal(size=(9, 2)).astype(np.float32)
    (plane,) = align_planes([fit_plane(features, features[:3], cosine=True)])
    np.testing.assert_array_equal(plane.points[:, :2], features)


def test_trustworthiness_matches_scikit_learn():
    features = np.random.default_rng(0).normal(size=(120, 5))
    expected = trustworthiness(features, features[:, :2], n_neighbors=15)
    assert Neighbourhoods(features, 15).trustworthiness(features[:, :2]) == pytest.approx(expected, abs=1e-4)


def test_umap_stands_still_with_the_features_and_lets_go_of_structure_that_is_gone():
    rng = np.random.default_rng(0)
    labels = np.arange(300) % 3
    clusters, noise = 9 * np.eye(6)[labels] + rng.normal(size=(300, 6)), rng.normal(size=(300, 6))
    moving = MovingUmap()
    (first, _), (again, _), (scattered, trust) = (moving.picture(one) for one in (clusters, clusters, noise))
    np.testing.assert_array_equal(first, again)

    def separation(points):
        return (
            np.var([points[labels == label].mean(axis=0) for label in range(3)], axis=0).sum()
            / points.var(axis=0).sum()
        )

    assert separation(first) > 0.9 and separation(scattered) < 0.1
    assert trust > MovingUmap().picture(noise)[1] - 0.02


@pytest.mark.parametrize("seed", range(3))
def test_umap_is_held_from_wandering_at_no_cost_to_its_neighbours(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    clusters = 9 * np.eye(6)[np.arange(300) % 3] + rng.normal(size=(300, 6))
    drifting = clusters + rng.normal(0, 0.25, (8, 300, 6)).cumsum(axis=0)

    def step_and_trust():
        pictures, trust = zip(*map(MovingUmap().picture, drifting), strict=True)
        return np.linalg.norm(np.diff(pictures, axis=0), axis=2).mean(), np.mean(trust)

    held = step_and_trust()
    monkeypatch.setattr("cpl_core.projections.umap_fit._HOLD", 0.0)
    free = step_and_trust()
    # The gain is 6%, and far more where a whole cluster would wander, which turns on rounding.
    assert held[0] < 0.96 * free[0] and held[1] > free[1] - 0.003


def test_umap_is_cached_by_its_settings(table, tmp_path, cpl):
    (run,) = train(table, tmp_path / "out", methods=["hard-semicircular"], epochs=2)
    other, made = UmapSettings(neighbors=5), umap_path(run, UmapSettings()).stat().st_mtime_ns
    assert read_umap(run)["points"].shape == (len(run.epochs), 160, 2) and read_umap(run, other) is None
    cpl("umap", run.path, "--neighbors", 5)
    cpl("umap", run.path)
    assert read_umap(run, other)["proxies"].shape == (len(run.epochs), 4, 2)
    assert umap_path(run, UmapSettings()).stat().st_mtime_ns == made


def test_other_umap_settings_of_a_demo_are_kept_outside_the_package():
    assert not umap_path(
        open_run(DEMOS / "spiral" / "hard-linear-seed0"), UmapSettings(neighbors=5)
    ).is_relative_to(DEMOS)
