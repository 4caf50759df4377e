"""One state for the scene, which the screen, the address and every export read."""

import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from cpl_core import Recorder, open_run, train
from cpl_core.common.locations import DEMOS
from cpl_core.exports.formats import ExportOptions, export_bytes
from cpl_core.methods.catalog import FIGURE_METHODS
from cpl_core.viewer.selection import selection_table
from cpl_core.viewer.state import read_state, scene_keys
from cpl_core.viewer.views import run_view
from tests.browser.driving import (
    at_rest,
    choose,
    choose_folder_of_runs,
    click,
    downloaded,
    epoch,
    expect_state,
    lasso,
    open_list,
    panels,
    place_in,
    player,
    press,
    settle,
)
from tests.support.samples import graded_table

LINE = "run=demo/spiral/hard-linear-seed0"


def test_every_export_shows_the_scene(page, app, tmp_path):
    page.goto(f"{app}/?{LINE}#epoch=11&part=test")
    press(page, "UMAP")
    page.get_by_label("Colour", exact=True).select_option("error")
    settle(page)
    lasso(page, 0, right=0.5)
    expect(page.get_by_test_id("cpl-selected")).not_to_have_text("0 selected")
    selected = page.get_by_test_id("cpl-selected").inner_text()
    click(page, "Export")
    shutil.copy(downloaded(page, "Download"), tmp_path / "scene.html")
    choose(page, "What", "Figure, SVG")
    expect(page.get_by_text("One column, 3.3 in")).to_be_visible()
    figure = downloaded(page, "Download").read_text()
    assert "epoch 11" in figure and "UMAP view of" in figure and "3 or more" in figure
    assert "coloured by size of error" in figure
    open_list(page, "Epochs")
    expect(page.get_by_role("option").first).to_have_text("0")
    page.keyboard.press("Escape")
    choose(page, "What", "Plotted points, CSV")
    expect(page.get_by_text("One column, 3.3 in")).to_be_hidden()
    points = pd.read_csv(downloaded(page, "Download")).query("kind == 'sample'")
    assert set(zip(points["epoch"], points["part"], points["view"], strict=True)) == {(11, "test", "umap")}
    assert f"{points['selected'].sum()} selected" == selected
    choose(page, "What", "Clip, GIF")
    expect(page.get_by_text("A clip plays all the epochs")).to_be_visible()

    choose(page, "What", "Plotted points, CSV")
    open_list(page, "Epochs")
    page.get_by_role("option").first.click()
    expect(page.get_by_text("at the epochs chosen here")).to_be_visible()
    page.mouse.click(2, 300)
    page.get_by_label("Colour", exact=True).select_option("class")
    click(page, "Export")
    expect(page.get_by_text("as it is now, in the UMAP view")).to_be_visible()
    assert set(pd.read_csv(downloaded(page, "Download"))["epoch"]) == {11}

    page.goto((tmp_path / "scene.html").as_uri())
    expect(page.get_by_test_id("cpl-selected")).to_have_text(selected)
    expect(panels(page)).to_contain_text("trustworthiness")
    assert (epoch(page), page.get_by_label("Colour", exact=True).input_value()) == (11, "error")


def test_back_brings_the_old_runs_with_their_own_state(page, app):
    page.goto(app)
    page.wait_for_url(lambda url: "run=demo%2Fspiral%2Fhard-linear" in url)
    page.keyboard.press("End")
    settle(page)
    lasso(page, 1, right=0.5)
    page.wait_for_url(lambda url: "lasso=" in url)
    before, selected = page.url, page.get_by_test_id("cpl-selected").inner_text()
    choose_folder_of_runs(page, "Demo: photos")
    expect(player(page)).to_contain_text("photos")
    page.keyboard.press("Home")
    page.keyboard.press("ArrowRight")
    page.wait_for_url(lambda url: "photos" in url and "epoch=0.2" in url)
    after = page.url
    page.go_back()
    expect(page.get_by_test_id("cpl-selected")).to_have_text(selected)
    expect_state(page, epoch=60)
    assert page.url == before
    page.go_forward()
    expect(player(page)).to_contain_text("photos")
    assert page.url == after and 0 < epoch(page) < 1


def test_after_a_missing_run_others_can_be_chosen_and_other_data_has_no_zoom_or_filter(page, app):
    page.goto(f"{app}/?run=runs/gone")
    choose_folder_of_runs(page, "Demo: spiral")
    expect(panels(page)).to_have_count(5)
    page.evaluate("""location.hash = 'epoch=11&hidden=[2]&zoom={"0":[3,0,0]}'""")
    expect_state(page, hidden="%5B2%5D", zoom="[^&]+")
    choose_folder_of_runs(page, "Demo: photos")
    expect(player(page)).to_contain_text("photos")
    expect(player(page)).to_have_attribute("data-state", "epoch=11")


def test_at_rest_the_numbers_are_a_real_snapshots(page, opened):
    line, other = (open_run(DEMOS / name / "hard-linear-seed0") for name in ("spiral", "diamonds"))
    between = (line.epochs[8] + line.epochs[9]) / 2
    opened([line], f"epoch={between}&sample={run_view(line).keys[3]}")
    p, q = (
        [float(cell) for cell in row.get_by_role("cell").all_inner_texts()]
        for row in page.get_by_role("row").all()
    )
    assert p == pytest.approx(line.arrays(8)["p"][3], abs=0.0051)
    assert q == pytest.approx(line.arrays(8)["q"][line.tracked.labels[3]], abs=0.0051)
    own = next(at for at in line.epochs[6:] if at not in other.epochs)
    page.goto("about:blank")
    opened([line, other], f"epoch={own}&hidden=[4]&focusClass=4")
    expect(panels(page).last).to_contain_text(f"at epoch {max(at for at in other.epochs if at < own):g}")
    expect(page.get_by_test_id("cpl-readout").first).to_have_text("class 4: none of its samples is shown")


def test_the_selection_follows_the_filters_and_each_seeds_split_as_in_python(page, opened, tmp_path):
    graded_table().rename(columns={"kind": "class"}).to_csv(tmp_path / "t.csv", index=False)
    runs = train(
        tmp_path / "t.csv", tmp_path, label="grade", methods=["sord"], seeds=[0, 1], epochs=3, umap=False
    )
    opened(runs, "epoch=2")
    lasso(page, 0, right=0.99)
    expect(page.get_by_test_id("cpl-selected")).to_have_text(f"{(runs[0].tracked.parts > 0).sum()} selected")
    page.mouse.move(*place_in(page, 0, 0.03, 0.03))
    page.mouse.wheel(0, 100)
    expect_state(page, zoom="[^&]+")
    page.mouse.dblclick(*place_in(page, 0, 0.03, 0.03))
    click(page, "Training samples", "switch")
    page.keyboard.press("ArrowLeft")
    page.get_by_label("Show 3").click()
    page.keyboard.press("ArrowLeft")
    expect_state(page, part="all", epoch=1, hidden="%5B0%5D")
    table = pd.read_csv(downloaded(page, "Download CSV"), dtype=str)
    wanted = (runs[0].tracked.parts > 0) & (runs[0].tracked.labels > 0)
    assert list(table["id"]) == list(np.array(runs[0].tracked.texts.ids)[wanted]) and "zoom" not in page.url
    assert list(table["split: SORD, seed 1"] == "test") == list(runs[1].tracked.parts[wanted] == 2)
    assert {"class", "class (2)"} <= set(table)
    views = [run_view(run) for run in runs]
    in_python = selection_table(views, read_state(page.url, scene_keys(views)))
    assert in_python.to_dict("list") == table.to_dict("list") and list(in_python) == list(table)
    page.keyboard.press("Space")
    expect_state(page, epoch=3)


def test_the_keys_reach_the_player_and_the_export_around_an_open_menu(page, app):
    page.goto(f"{app}/?{LINE}#epoch=11")
    expect(panels(page)).to_have_count(1)
    lasso(page, 0, right=0.5)
    click(page, "Export")
    choose(page, "What", "Plotted points, CSV")
    page.get_by_role("button", name="Export").focus()
    page.keyboard.press("End")
    expect_state(page, epoch=60)
    at_rest(page)
    assert set(pd.read_csv(downloaded(page, "Download"))["epoch"]) == {60}
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Download", exact=True)).to_be_hidden()
    page.keyboard.press("Space")
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    page.mouse.click(*place_in(page, 0, 0.97, 0.03))
    expect(page.get_by_test_id("cpl-selected")).not_to_have_text("0 selected")


def test_a_lasso_is_not_read_against_other_samples(page, opened):
    line, other = (open_run(DEMOS / name / "hard-linear-seed0") for name in ("spiral", "diamonds"))
    opened([line], "epoch=11")
    lasso(page, 0, right=0.5)
    page.wait_for_url(lambda url: "lasso=" in url)
    state = page.url.partition("#")[2]
    assert read_state(state, run_view(line).keys).lasso and not read_state(state, run_view(other).keys).lasso
    page.goto("about:blank")
    opened([other], state)
    expect(page.get_by_test_id("cpl-selected")).to_have_text("0 selected")


def test_a_step_back_from_between_two_snapshots_moves_the_picture(page, opened):
    line = open_run(DEMOS / "spiral" / "hard-linear-seed0")
    opened([line], f"epoch={(line.epochs[8] + line.epochs[9]) / 2}")
    page.keyboard.press("ArrowLeft")
    expect_state(page, epoch=f"{line.epochs[7]:g}")


def test_escape_clears_the_sample_that_a_page_was_exported_with(page, tmp_path):
    line = open_run(DEMOS / "spiral" / "hard-linear-seed0")
    options = ExportOptions(scene=f"sample={run_view(line).keys[3]}")
    (tmp_path / "page.html").write_bytes(export_bytes([line], "html", options))
    page.goto((tmp_path / "page.html").as_uri())
    expect(page.get_by_test_id("cpl-sample")).to_contain_text("Sample")
    page.keyboard.press("Escape")
    expect(page.get_by_test_id("cpl-sample")).to_contain_text("Point at a sample")


def test_on_a_phone_five_runs_keep_their_names_and_numbers(page, opened):
    page.set_viewport_size({"width": 390, "height": 800})
    opened(
        [open_run(DEMOS / "spiral" / f"{method}-seed0") for method in FIGURE_METHODS], "epoch=60&focusClass=4"
    )
    expect(page.get_by_role("table", name="P and Q")).to_have_count(5)
    is_cut = (
        "all => all.some(one => one.scrollWidth > one.clientWidth || one.scrollHeight > one.clientHeight + 1)"
    )
    assert not page.locator(".cpl-run-label, .cpl-figures td").evaluate_all(is_cut)


def test_the_selection_lists_every_column_of_a_run_without_predictions(page, opened, tmp_path):
    with Recorder(tmp_path / "run", np.arange(6) % 2, texts=[f"text {n}" for n in range(6)]) as recorder:
        recorder.record(0, np.c_[range(6), np.zeros(6)])
    opened([open_run(tmp_path / "run")], "tab=selection&lasso=Pw")
    expect(page.get_by_role("row").last).to_contain_text("text 5")
