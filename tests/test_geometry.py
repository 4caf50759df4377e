import io
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist
from scipy.stats import kendalltau, spearmanr

from cpl_core import Recorder, find_runs, open_run
from cpl_core.analysis.geometry.samples import (
    GEOMETRY_NAMES,
    OF_SAMPLES,
    best_geometry,
    geometry_curves,
    measure_geometry,
)
from cpl_core.common.locations import DEMOS
from cpl_core.exports.charts.results import differences_chart
from cpl_core.exports.formats import ExportOptions, export_bytes
from cpl_core.projections.depth import depth_view
from cpl_core.projections.linear import linear_view
from cpl_core.runs import schema
from cpl_core.runs.layers import Layers, layers_bytes
from cpl_core.runs.reader import Run
from tests.support.geometry import tracked
from tests.support.processes import ROOT


def plain_measures(x, y):
    classes, centre = np.unique(y), x.mean(axis=0)
    means = np.array([x[y == label].mean(axis=0) for label in classes])
    own = means[np.searchsorted(classes, y)]
    spreads, (_, of_means, axes) = np.linalg.svd(x - centre)[1] ** 2, np.linalg.svd(own - centre)
    strays = {label: [] for label in classes if (y == label).sum() > 1}
    for row in np.flatnonzero(np.isin(y, list(strays))):
        others = np.where((classes == y[row])[:, None], (own[row] * (y == y[row]).sum() - x[row]), means)
        others[classes == y[row]] /= (y == y[row]).sum() - 1
        strays[y[row]].append(classes[cdist(x[[row]], others).argmin()] != y[row])
    return {
        "within_between": ((x - own) ** 2).sum() / ((own - centre) ** 2).sum(),
        "overlap": np.mean([np.mean(flags) for flags in strays.values()]),
        "first_axis_share": spreads[0] / spreads.sum(),
        "sample_order": spearmanr(pdist(x), pdist(y[:, None])).statistic,
        "neighbour_gap": np.abs(y[cdist(x, x).argsort(axis=1)[:, 1:6]] - y[:, None]).mean(),
        "means_on_line": of_means[0] ** 2 / (of_means**2).sum() if len(classes) > 2 else None,
        "means_in_order": abs(kendalltau(means @ axes[0], classes).statistic) if len(classes) > 2 else None,
    }


def plain_geometry(vectors, labels, parts, cosine):
    x = vectors.astype(float) / (np.linalg.norm(vectors, axis=1, keepdims=True) if cosine else 1)
    sides = {"": parts != 0, "train_": parts == 0}
    return {
        prefix + name: value
        for prefix, side in sides.items()
        for name, value in plain_measures(x[side], labels[side]).items()
    }


@given(st.integers(0, 10**6), st.sampled_from([2, 5, 25]), st.sampled_from([3, 80]), st.booleans())
def test_the_measures_equal_plain_numpy(seed, n_classes, dim, cosine):
    rng = np.random.default_rng(seed)
    labels, parts = rng.integers(0, n_classes, 90), np.arange(90) % 3
    vectors = rng.normal(size=(90, dim)) + labels[:, None] / n_classes * rng.normal(0, 4, dim)
    found = measure_geometry(vectors, tracked(labels, parts), cosine)
    assert found == pytest.approx(plain_geometry(vectors, labels, parts, cosine), abs=2e-4)


@pytest.mark.parametrize("method", ["hard-semicircular", "upl-euclidean"])
def test_a_runs_curves_follow_from_its_exported_features(method):
    run = open_run(DEMOS / "photos" / f"{method}-seed0")
    exported, curves = np.load(io.BytesIO(export_bytes([run], "npz", ExportOptions()))), geometry_curves(run)
    assert {name: curve.shape for name, curve in curves.items()} == dict.fromkeys(GEOMETRY_NAMES, (16,))
    for index in (0, run.progress.best):
        wanted = plain_geometry(
            exported["features"][index], exported["labels"], exported["parts"], method == "hard-semicircular"
        )
        wanted["q_peak"] = np.diag(exported["q"][index]).mean()
        assert {name: curves[name][index] for name in wanted} == pytest.approx(wanted, rel=2e-4, abs=2e-4)
    assert best_geometry(run) == pytest.approx(wanted, abs=2e-4)


@pytest.mark.filterwarnings("error")
def test_what_is_undefined_is_none():
    labels, parts = np.repeat([0, 1], 20), np.full(40, 2)
    undefined = dict.fromkeys(GEOMETRY_NAMES[:-1])
    # On one point, the order of the rows must not pass for one of the samples.
    on_one_point = measure_geometry(np.full((40, 3), 0.7), tracked(labels, parts))
    assert on_one_point == undefined | {"neighbour_gap": pytest.approx(20 / 39)}
    one_class = measure_geometry(np.eye(40), tracked(0 * labels, parts))
    assert one_class == undefined | {"neighbour_gap": 0, "first_axis_share": pytest.approx(1 / 39)}
    collapsed = measure_geometry(labels[:, None] * 1e-4 + 9, tracked(labels, 0 * parts))
    ideal = {"within_between": 0, "overlap": 0, "first_axis_share": 1, "sample_order": 1, "neighbour_gap": 0}
    assert collapsed == pytest.approx(undefined | {f"train_{name}": ideal[name] for name in ideal}, abs=1e-9)


def test_every_stored_format_has_its_geometry():
    runs = [run for run in find_runs(ROOT / "tests" / "fixtures")[0] if not run.info.vote]
    assert {run.info.format for run in runs} >= {1, 2}
    for run in runs:
        curves = geometry_curves(run)
        assert np.isfinite(curves["q_peak"]).all() and np.isfinite(curves["first_axis_share"]).all()


def test_large_features_are_not_read_again(tmp_path, monkeypatch):
    labels, rng = np.arange(60) % 3, np.random.default_rng(0)
    features = rng.normal(size=(60, schema.LARGE_FEATURES // 50)).astype(np.float32)
    with Recorder(tmp_path, labels, parts=["train"] * 30 + ["val"] * 30) as recorder:
        recorder.record(1, features)
    run = Run(tmp_path)
    monkeypatch.delattr(Run, "arrays")
    wanted = measure_geometry(features, run.tracked)
    assert {name: best_geometry(run)[name] for name in wanted} == wanted and linear_view(run, [0])


def test_a_measure_that_stored_layers_lack_is_nan(tmp_path):
    run = Run(shutil.copytree(DEMOS / "spiral" / "hard-linear-seed0", tmp_path / "run"))
    arrays = {
        "points": np.ones((1, len(run.tracked.rows), 2)),
        "share": np.ones(1),
        "sample_order": np.ones(1),
    }
    (run.path / schema.LAYERS).write_bytes(layers_bytes(Layers(["input"], arrays)))
    shown, best = depth_view(run, linear_view(run, [run.progress.best])[0]).arrays, best_geometry(run)
    for name in [*OF_SAMPLES, "train_overlap"]:
        np.testing.assert_allclose(shown[name], [1 if name == "sample_order" else np.nan, best[name]], 1e-6)


@pytest.mark.parametrize(
    ("name", "ending"),
    [("within_between", "(lower is better)"), ("sample_order", "(higher is better)"), ("q_peak", "interval")],
)
def test_a_chart_names_a_better_side_only_where_there_is_one(name, ending):
    row = {"difference": 0.2, "ci_low": 0.1, "ci_high": 0.3, "p_holm": 0.01, "unbeaten": False}
    table = pd.DataFrame(row | {"verdict": "higher", "setting": ""}, ["hard-linear"])
    assert differences_chart(table, name).x.title.endswith(ending)
