"""What figures and clips draw."""

import io

import numpy as np
import pytest
from safetensors.numpy import load
from scipy.interpolate import interp1d

from cpl_core import Recorder, open_run
from cpl_core.common.locations import DEMOS
from cpl_core.data.splits import TRAIN
from cpl_core.exports.charts import drawing as charts
from cpl_core.exports.formats import ExportOptions, export_bytes, export_notes
from cpl_core.exports.layouts import clips
from cpl_core.exports.layouts import grid as figure
from cpl_core.exports.series import figures as series_figures
from cpl_core.viewer.scene import pack_scene
from cpl_core.viewer.views import run_view

LINE = DEMOS / "spiral" / "hard-linear-seed0"


@pytest.fixture
def drawn(monkeypatch):
    """Gives the matplotlib figure that an export would save."""
    for module in (figure, series_figures, charts):
        monkeypatch.setattr(module, "figure_bytes", lambda made, *_: made)
    return lambda *runs, **options: export_bytes(runs, "pdf", ExportOptions(**options))


def marks(made, name):
    """Of each panel: its samples, proxies, p or q."""
    return [own for axes in made.axes for own in axes.collections if own.get_gid() == name]


def words(made):
    return " ".join(text.get_text() for own in (made, *made.axes) for text in own.texts).replace("\n", " ")


def spread_within(dots):
    """The share of the drawn variance that lies within the colours."""
    points, colours = (
        np.array(dots.get_offsets()),
        np.unique(dots.get_facecolor(), axis=0, return_inverse=True)[1],
    )
    own = [points[colours == colour] for colour in np.unique(colours)]
    return sum(len(group) * group.var(axis=0).sum() for group in own) / (
        len(points) * points.var(axis=0).sum()
    )


@pytest.mark.slow
def test_memorised_noise_shows_no_clusters_until_the_switch(drawn, tmp_path):
    from cpl_core import train

    rng = np.random.default_rng(0)
    noise = rng.normal(size=(240, 60)), np.arange(240) % 3
    quick = {"epochs": 60, "dropout": 0, "snapshots": 3, "val_share": 0.25, "test_share": 0.25, "umap": False}
    (run,) = train(noise, tmp_path, methods=["upl-euclidean"], **quick)
    usual = drawn(run)
    assert min(map(spread_within, marks(usual, "samples"))) > 0.9
    assert "120 held-out samples" in words(usual) and "training" not in words(usual)
    both = drawn(run, scene="epoch=60&part=all")
    held, training = marks(both, "samples")
    assert spread_within(held) > 0.9 > 0.2 > spread_within(training)
    assert held.axes.axis() == training.axes.axis() and "and 120 training samples" in words(both)
    # The bars of the true grades.
    held, training = (
        [path.vertices[:, 1].max() for path in own.get_paths()[::4]] for own in marks(both, "p")
    )
    assert np.mean(held) < 0.5 and min(training) > 0.9


@pytest.mark.parametrize("name", ["photos/hard-linear", "diamonds/upl-euclidean", "spiral/hard-semicircular"])
@pytest.mark.slow
def test_a_figure_has_the_players_coordinates_and_the_runs_p_and_q(name, drawn):
    run = open_run(DEMOS / f"{name}-seed0")
    scene, is_held = load(pack_scene([run_view(run)], {})), run.tracked.parts != TRAIN
    exported = np.load(io.BytesIO(export_bytes([run], "npz", ExportOptions())))
    np.testing.assert_array_equal(exported["layout"], scene["run0.points"][..., :2])
    for position in (0, 5, -1):
        made = drawn(run, scene=f"epoch={run.epochs[position]}")
        (dots,), (heads,), (p,), (q,) = (marks(made, name) for name in ("samples", "proxies", "p", "q"))
        wanted = exported["layout"][position, is_held].astype(float)
        assert {*map(tuple, np.array(dots.get_offsets()))} == {*map(tuple, wanted)}
        left, right, bottom, top = dots.axes.axis()
        assert ((wanted > [left, bottom]) & (wanted < [right, top])).all()
        box = dots.axes.bbox
        assert (right - left) / box.width == pytest.approx((top - bottom) / box.height, rel=1e-3)
        np.testing.assert_array_equal(heads.get_offsets(), scene["run0.proxies"][position, :, :2])
        grades = range(len(run.info.classes))
        means = [exported["p"][position, is_held & (run.tracked.labels == k)].mean(axis=0) for k in grades]
        np.testing.assert_allclose(
            [bar.vertices[:, 1].max() for bar in p.get_paths()], np.ravel(means), atol=1e-3
        )
        np.testing.assert_allclose(np.array(q.get_segments())[..., 1], exported["q"][position], atol=1e-3)


@pytest.mark.parametrize("scene", ["#", "#lock=true", "http://localhost:8501/?run=a"])
def test_an_address_without_an_epoch_is_at_the_first(scene, drawn):
    assert "epoch 0 " in words(drawn(open_run(LINE), scene=scene))


def test_locked_axes_are_the_same_at_every_epoch(drawn):
    def limits(scene):
        return drawn(open_run(LINE), scene=scene).axes[0].get_xlim()

    assert limits("epoch=1&lock=true") == limits("epoch=60&lock=true") != limits("epoch=1")


@pytest.mark.parametrize(
    ("depth", "name", "epochs"),
    [(0, "input", ()), (0.3333, "layer 1", [1, 60]), (0.5, "layer 1 → layer 2", ())],
)
def test_a_figure_at_a_depth_has_the_players_coordinates(depth, name, epochs, drawn):
    run = open_run(LINE)
    layers = load(pack_scene([run_view(run)], {}))["run0.layer_points"][:, run.tracked.parts != TRAIN]
    made = drawn(run, scene=f"depth={depth}&view=umap", epochs=epochs)
    (dots,), wanted = marks(made, "samples"), interp1d(np.linspace(0, 1, len(layers)), layers, axis=0)(depth)
    np.testing.assert_allclose(np.sort(dots.get_offsets(), axis=0), np.sort(wanted, axis=0), atol=1e-4)
    assert f"{name}, epoch {run.epochs[run.progress.best]:g}" in words(made)
    notes = export_notes([run], "pdf", ExportOptions(scene=f"depth={depth}&regions=false", epochs=epochs))
    assert any("--epochs does not apply" in note for note in notes) == bool(epochs)


@pytest.mark.slow
def test_a_clip_at_a_depth_unrolls_the_layers_above_p_against_q(monkeypatch):
    seen, draw = [], clips.Sheet.draw_layout

    def noting(sheet, panel, shot, corner):
        draw(sheet, panel, shot, corner)
        seen.append((corner, len(marks(sheet.figure, "p"))))

    monkeypatch.setattr(clips.Sheet, "draw_layout", noting)
    monkeypatch.setitem(clips._QUALITY, "gif", (20, 2))
    export_bytes([open_run(LINE)], "gif", ExportOptions(scene="depth=0.5"))
    assert seen[0] == ("input", 1) and seen[2] == ("layer 1", 1) and seen[-1] == ("features", 1)


@pytest.mark.slow
def test_two_seeds_are_told_apart_and_200_grades_keep_their_names(drawn, tmp_path):
    rng, labels = np.random.default_rng(0), np.arange(400) % 200
    for seed in (0, 1):
        with Recorder(
            tmp_path / str(seed), labels, classes=list(map(str, range(1, 201))), seed=seed
        ) as recorder:
            recorder.record(1, np.c_[labels, np.zeros(400)] + rng.normal(0, 0.1, (400, 2)))
    made = drawn(open_run(tmp_path / "0"), open_run(tmp_path / "1"))
    assert "seed 0" in words(made) and "seed 1" in words(made)
    for axes in made.axes:
        numbers = [int(text.get_text()) for text in axes.texts]
        boxes = [text.get_window_extent() for text in axes.texts]
        assert 2 <= len(numbers) <= 12 and all(number % 20 == 0 or number % 25 == 0 for number in numbers)
        assert not any(map(lambda one, other: one.overlaps(other), boxes, boxes[1:]))


@pytest.mark.slow
def test_curves_of_geometry_pool_seeds_and_put_training_beside_held_out(drawn):
    run = open_run(LINE)
    exported = np.load(io.BytesIO(export_bytes([run], "npz", ExportOptions())))
    held, training = drawn(run, run, table="curves", metric="within_between").axes
    assert (held.get_title(), training.get_title()) == ("Held-out samples", "Training samples")
    for axes, name in ((held, "within_between"), (training, "train_within_between")):
        (line,) = axes.lines
        np.testing.assert_allclose(line.get_ydata(), exported[name])
        assert axes.texts[0].get_text() == f"{exported[name][-1]:.2f}"
    (only,) = drawn(run, table="curves", metric="q_peak").axes
    np.testing.assert_allclose(only.lines[0].get_ydata(), exported["q_peak"])


@pytest.mark.slow
def test_curves_and_distributions_by_command(cpl, tmp_path):
    cpl("export", LINE, "--table", "curves", "-o", tmp_path / "curves.svg")
    assert "Validation set" in (tmp_path / "curves.svg").read_text("utf-8")
    cpl("export", LINE, "--table", "distributions", "--epochs", "0,60", "-o", tmp_path / "p.svg")
    assert "epoch 60" in (tmp_path / "p.svg").read_text("utf-8")
    assert ".csv, .svg" in cpl("export", LINE, "--table", "curves", "-o", tmp_path / "c.gif", status=2).err
    assert "q_peak" in cpl("export", LINE, "--metric", "qpeak", "-o", tmp_path / "c.pdf", status=2).err
