import io
import json
from dataclasses import replace

import imageio_ffmpeg
import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageSequence
from safetensors.numpy import load
from scipy.spatial.distance import pdist
from skimage.color import deltaE_ciede2000, rgb2lab

from cpl_core import Recorder, open_run
from cpl_core.common.locations import DEMOS
from cpl_core.data.splits import TRAIN
from cpl_core.exports.formats import ExportOptions, export_bytes
from cpl_core.exports.layouts import clips
from cpl_core.exports.paper.escaping import escaped
from cpl_core.exports.spreadsheets import csv_bytes
from cpl_core.runs.reader import Run
from cpl_core.viewer.palette import class_colours
from cpl_core.viewer.scene import pack_scene
from cpl_core.viewer.views import LOG_STEPS, MAX_SNAPSHOTS, run_view
from tests.support.runs import FORMAT_1

SPIRAL = DEMOS / "spiral"


@pytest.mark.slow
def test_a_pdf_embeds_its_fonts_as_publishers_ask(cpl, tmp_path):
    cpl("export", DEMOS / "photos", "-o", tmp_path / "f.pdf", "--epochs", "24", "--view", "umap")
    assert b"FontFile2" in (tmp_path / "f.pdf").read_bytes()


@pytest.mark.slow
def test_a_figure_is_as_wide_as_asked_and_holds_every_class_colour(cpl, tmp_path):
    cpl("export", SPIRAL, "-o", tmp_path / "f.png", "--width", 3.3, "--theme", "dark", "--epochs", "60")
    picture = Image.open(tmp_path / "f.png").convert("RGB")
    assert picture.width == 990 and picture.getpixel((0, 0)) == (14, 17, 23)
    assert {*map(tuple, class_colours(8).tolist())} <= {colour for _, colour in picture.getcolors(10**6)}
    assert "end at epoch" in cpl("export", SPIRAL, "-o", tmp_path / "f.png", "--epochs", "999", status=2).err
    assert "no kind of export 'doc'" in cpl("export", SPIRAL, "-o", tmp_path / "f.doc", status=2).err


@pytest.mark.slow
def test_clips_move(cpl, tmp_path, monkeypatch):
    monkeypatch.setattr(clips, "_LONGEST_SECONDS", 0.2)
    monkeypatch.setattr(clips, "_HOLD_SECONDS", 0.1)
    for kind in ("gif", "mp4"):
        cpl("export", FORMAT_1, "-o", tmp_path / f"clip.{kind}")
    first, *_, last = (
        np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(Image.open(tmp_path / "clip.gif"))
    )
    assert (first != last).mean() > 0.002
    facts, first, *_, last = imageio_ffmpeg.read_frames(str(tmp_path / "clip.mp4"))
    assert facts["size"][0] == 1920 and facts["pix_fmt"].startswith("yuv420p") and first != last


def test_the_plotted_numbers_are_the_runs_own(cpl, tmp_path):
    run = open_run(SPIRAL / "hard-linear-seed0")
    for table in ("points", "curves", "distributions"):
        cpl("export", run.path, "-o", tmp_path / f"{table}.csv", "--table", table, "--epochs", run.epochs[-1])
    stored, is_held = run.arrays(-1), run.tracked.parts != TRAIN
    rows = pd.read_csv(tmp_path / "distributions.csv").query(f"true_class == {run.info.classes[2]}")
    np.testing.assert_allclose(
        rows["p"], stored["p"][is_held & (run.tracked.labels == 2)].mean(axis=0), atol=1e-6
    )
    np.testing.assert_allclose(rows["q"], stored["q"][2], atol=1e-6)
    stored["features"] = stored["features"][is_held]
    points = pd.read_csv(tmp_path / "points.csv")
    for kind, name in (("sample", "features"), ("proxy", "proxies")):
        plotted = points[points["kind"] == kind][["x", "y"]]
        np.testing.assert_allclose(pdist(plotted), pdist(stored[name]), atol=1e-4)
    assert pd.read_csv(tmp_path / "curves.csv")["test_mae"].iloc[-1] == pytest.approx(
        run.measures(len(run.epochs) - 1)["test"]["mae"]
    )


def test_text_stays_text_in_spreadsheets_and_latex():
    table = pd.DataFrame({"=name": ["=1+1", "@x", "-1.3e-06", "-e1", "é"], "n": [-1, 2, 3, 4, 5]})
    assert pd.read_csv(io.BytesIO(csv_bytes(table))).to_dict("list") == {
        "'=name": ["'=1+1", "'@x", "-1.3e-06", "'-e1", "é"],
        "n": [-1, 2, 3, 4, 5],
    }
    assert r"\textbackslash{}input\{a\_b\} 5\% $\pm$" in escaped(r"\input{a_b} 5% ±")


def test_the_palette_gets_lighter_with_every_class():
    linear = (class_colours(100) / 255) ** 2.2
    luminance = linear @ [0.2126, 0.7152, 0.0722]
    assert (np.diff(luminance[::5]) > 0).all() and luminance.min() > 0.1 and luminance.max() < 0.55


def test_a_scene_holds_the_runs_numbers_and_shared_samples_once():
    runs = [open_run(SPIRAL / f"{method}-seed0") for method in ("upl-euclidean", "soft-poisson-cosine")]
    packed = pack_scene([run_view(run) for run in runs], {})
    described = json.loads(
        json.loads(packed[8 : 8 + int.from_bytes(packed[:8], "little")])["__metadata__"]["scene"]
    )
    assert len(described["sampleSets"]) == 1 and described["differing"] == {}
    np.testing.assert_allclose(
        np.exp(load(packed)["run1.p"][-1] / -LOG_STEPS), runs[1].arrays(-1)["p"], rtol=3e-4
    )


@pytest.mark.slow
def test_of_a_long_and_wide_run_only_what_is_shown_is_read(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    with Recorder(tmp_path, np.arange(800) % 3) as recorder:
        for epoch in range(70):
            recorder.record(epoch, rng.normal(size=(800, 128)))
    asked, real = [], Run.arrays
    monkeypatch.setattr(
        Run, "arrays", lambda run, index, names: asked.extend(names) or real(run, index, names)
    )
    view = run_view(open_run(tmp_path))
    assert asked.count("features") == 1 and asked.count("p") == len(view.epochs) <= MAX_SNAPSHOTS
    assert (view.epochs[0], view.epochs[-1]) == (0, 69)


def test_the_points_are_held_out_unless_the_scene_asks_for_others():
    def parts(scene):
        options = ExportOptions(table="points", scene=scene)
        table = export_bytes([open_run(SPIRAL / "hard-linear-seed0")], "csv", options)
        return set(pd.read_csv(io.BytesIO(table))["part"].dropna())

    assert parts("") == {"val", "test"} and parts("part=all") == {"train", "val", "test"}


@pytest.mark.parametrize("method", ["upl-euclidean", "hard-semicircular"])
def test_the_exported_geometry_equals_plain_numpy_on_the_exported_features(method):
    run = open_run(DEMOS / "diamonds" / f"{method}-seed0")
    file = np.load(io.BytesIO(export_bytes([run], "npz", ExportOptions())))
    curves = pd.read_csv(io.BytesIO(export_bytes([run], "csv", ExportOptions(table="curves"))))
    wanted = {"q_peak": np.diagonal(file["q"], axis1=1, axis2=2).mean(axis=1)}
    for prefix, side in (("", file["parts"] != TRAIN), ("train_", file["parts"] == TRAIN)):
        features, labels = file["features"][:, side].astype(float), file["labels"][side]
        if method == "hard-semicircular":
            features /= np.linalg.norm(features, axis=2, keepdims=True)
        features -= features.mean(axis=1, keepdims=True)
        means = np.stack([features[:, labels == label].mean(axis=1) for label in np.unique(labels)], axis=1)
        own = means[:, np.unique(labels, return_inverse=True)[1]]
        wanted[f"{prefix}within_between"] = ((features - own) ** 2).sum((1, 2)) / (own**2).sum((1, 2))
        variances = np.linalg.svd(features, compute_uv=False) ** 2
        wanted[f"{prefix}first_axis_share"] = variances[:, 0] / variances.sum(axis=1)
    for name, values in wanted.items():
        np.testing.assert_allclose([file[name], curves[name]], [values, values], rtol=1e-4, err_msg=name)


def test_at_the_best_epoch_each_run_is_at_its_own():
    runs = [open_run(SPIRAL / f"{method}-seed0") for method in ("upl-euclidean", "hard-linear")]
    table = export_bytes(runs, "csv", ExportOptions(table="points", scene="best=true"))
    bests = [run.epochs[run.progress.best] for run in runs]
    assert list(pd.read_csv(io.BytesIO(table))["epoch"].unique()) == bests


def test_scenes_that_differ_only_in_their_pictures_differ_in_their_header():
    view = run_view(open_run(SPIRAL / "hard-linear-seed0"))
    other = replace(view, arrays=view.arrays | {"umap_points": -view.arrays["umap_points"]})
    first, second = (pack_scene([shown], {}) for shown in (view, other))
    size = 8 + int.from_bytes(first[:8], "little")
    assert first[:size] != second[:size]


@pytest.mark.parametrize("count", [3, 5, 8, 12, 20])
def test_neighbouring_classes_differ_also_with_colour_blindness(count):
    # Full protanopia, deuteranopia and tritanopia on linear light, after Machado, Oliveira and Fernandes (2009).
    blindnesses = [
        [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
        [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
        [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
    ]
    for matrix in (np.eye(3), *map(np.array, blindnesses)):
        seen = rgb2lab(((class_colours(count) / 255) ** 2.2 @ matrix.T).clip(0, 1) ** (1 / 2.2))
        assert deltaE_ciede2000(seen[1:], seen[:-1]).min() > 10
