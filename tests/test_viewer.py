"""The viewer's Python side: the state, what figures make of it, the site's files and the widget."""

import shutil
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from cpl_core import Recorder, UserError, find_runs, show
from cpl_core.common.locations import DEMOS
from cpl_core.exports.drawing import fonts
from cpl_core.exports.layouts import clips
from cpl_core.exports.site import group_scenes
from cpl_core.viewer.palette import COLOUR_KEYS
from cpl_core.viewer.state import SceneState, read_state
from tests.support.runs import FORMAT_1

LINE = DEMOS / "spiral" / "hard-linear-seed0"


@given(st.sampled_from(list(SceneState.model_fields)), st.text())
def test_a_field_that_makes_no_sense_never_spoils_the_others(name, text):
    text = "".join(letter for letter in text if letter not in "#&")
    state = read_state(f"http://host/?run=a#{name}={text}&epoch=3&colour=error", ["a", "b"])
    assert (state.epoch, state.colour) == (3, "error")


def has_colour(picture, colour):
    return (np.abs(np.array(picture.convert("RGB"), int) - colour).max(axis=2) < 40).any()


@pytest.mark.slow
def test_a_clip_and_a_figure_take_the_scenes_colours_and_name_what_they_lack(cpl, tmp_path, monkeypatch):
    monkeypatch.setattr(clips, "_LONGEST_SECONDS", 0.2)
    one_off = COLOUR_KEYS["error"][1][1]
    cpl("export", FORMAT_1 / "table", "-o", tmp_path / "clip.gif", "--scene", "colour=error")
    with Image.open(tmp_path / "clip.gif") as clip:
        frame = clip.convert("RGB")
    assert has_colour(frame.crop((0, 0, frame.width, frame.height * 2 // 3)), np.array(one_off) * 0.75 + 64)
    scene = 'view=space&zoom={"0":[2,0,0]}&hidden=[7]'
    assert (
        "cannot show the third dimension, the zoom"
        in cpl("export", LINE, "-o", tmp_path / "f.svg", "--scene", scene).err
    )
    assert "without class 7" in (tmp_path / "f.svg").read_text()


@pytest.mark.parametrize("kind", ["png", "pdf"])
def test_names_in_any_script_are_drawn_or_explained_with_no_raw_warning(kind, cpl, tmp_path):
    names = ["轻度", "ひどい", "\U000f1234"]
    with Recorder(tmp_path / "run", np.arange(30) % 3, classes=names, name="葉") as recorder:
        recorder.record(0, np.random.default_rng(0).normal(size=(30, 2)))
    with warnings.catch_warnings(action="error"):
        printed = cpl("export", tmp_path / "run", "-o", tmp_path / f"f.{kind}").err
    assert "No font on this machine" in printed and ("轻度" in printed) == (fonts.legible("轻度") == "…")


@pytest.mark.slow
def test_a_site_replaces_only_its_own_files(cpl, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    assert "holds other files" in cpl("site", LINE, "--out", tmp_path, status=2).err
    assert (tmp_path / "index.html").read_text() == "mine"
    out = tmp_path / "www"
    # A site makes an earlier release's UMAP anew, and would store it in the fixture.
    cpl(
        "site",
        shutil.copytree(FORMAT_1, tmp_path / "runs", ignore=shutil.ignore_patterns("umap-*")),
        "--out",
        out,
    )
    first = set(out.glob("data/*"))
    (out / "data" / "notes.png").write_text("mine")
    cpl("site", LINE, "--out", out)
    assert len(first - set(out.glob("data/*"))) == 1 and (out / "data" / "notes.png").exists()


def test_every_run_is_in_one_scene_of_at_most_eight():
    runs = find_runs(DEMOS / "spiral")[0]
    scenes = group_scenes([*runs, *runs[:3], *find_runs(DEMOS / "photos")[0]], DEMOS)
    sizes = {name: len(own) for name, own in scenes.items()}
    assert sizes == {"spiral, seed 0, part 1": 8, "spiral, seed 0, part 2": 3, "photos": 4}


@pytest.mark.slow
def test_show_takes_runs_and_folders_and_says_what_is_wrong(tmp_path):
    widget = show([LINE, find_runs(DEMOS / "photos")[0][0]], state="lasso=Bw&part=all")
    assert len(widget.selection) == 3 and show(str(LINE)).selection.empty
    with pytest.warns(UserWarning, match="first 8 of"):
        show(DEMOS)
    with pytest.raises(UserError, match="no run in"):
        show(tmp_path)
