"""The tabs keep what was chosen, are of the epoch on the screen, and read by themselves."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from cpl_core import Recorder, open_run
from cpl_core.common.locations import DEMOS
from cpl_core.data.splits import TRAIN
from cpl_core.exports.formats import ExportOptions, export_bytes
from cpl_core.grading.explaining.command import Explaining
from cpl_core.viewer.views import run_view
from tests.browser.driving import click, epoch, expect_state, panels, pictures, player, press, settle

CLASSES = ["mild", "moderate", "severe"]
DIAMONDS = DEMOS / "diamonds" / "hard-linear-seed0"


def recorded(path, seed=0, **shown):
    """Best at epoch 1. Sample 0 is right under a flat P, and sample 4 one off. At epoch 0, sample 1 is wrong too."""
    labels = np.arange(12) % 3
    p = 0.01 + 0.97 * np.eye(3)[labels]
    p[0], p[4] = (0.36, 0.32, 0.32), (0.02, 0.48, 0.5)
    early = np.vstack([p[0], (0.98, 0.01, 0.01), p[2:]])
    with Recorder(
        path, labels, classes=CLASSES, parts=["val"] * 12, name="Line", seed=seed, **shown
    ) as recorder:
        recorder.record(0, np.c_[labels + np.arange(12) / 50, np.zeros(12)], p=early)
        recorder.record(1, np.c_[labels + np.arange(12) / 50, np.ones(12)], p=p)
    return open_run(path)


@pytest.fixture(scope="module")
def seeds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeds")
    return [recorded(folder / str(seed), seed, texts=[f"text {n}" for n in range(12)]) for seed in range(3)]


def test_why_goes_by_the_error_is_of_the_screens_epoch_and_names_its_scale(page, opened, seeds):
    assert list(Explaining(seeds[0]).worst_first(2)) == [4, 0]
    opened(seeds[:1], "tab=why&epoch=1")
    why, card = page.get_by_test_id("cpl-why"), page.get_by_test_id("cpl-sample")
    for row in (4, 0):
        press(page, "Next")
        expect(card).to_contain_text(f"Sample {row}")
    expect(why).to_contain_text("Expected grade: 0.96, on a scale from 0 (mild) to 2 (severe)")
    page.keyboard.press("Escape")
    page.keyboard.press("Home")
    press(page, "Next")
    expect(why).to_contain_text(re.compile("Predicted mild, and truly moderate.*At epoch 0"))
    press(page, "Go to epoch 1")
    expect(why).to_contain_text(re.compile("Predicted moderate, and truly moderate.*At the best epoch, 1"))
    assert epoch(page) == 1

    click(page, "Ruler", "tab")
    tile = page.get_by_test_id("cpl-ruler").locator("figure").last
    caption, text = (tile.locator(name).bounding_box() for name in ("figcaption", "span"))
    expect(tile).to_contain_text("severe")
    assert 0 <= text["y"] - caption["y"] - caption["height"] < 3


def test_seeds_are_told_apart_and_stay_chosen_when_another_run_leaves(page, opened, seeds):
    opened(seeds, "tab=errors&epoch=1")
    expect(page.get_by_role("columnheader").last).to_have_text("Line, seed 2")
    click(page, "Two runs", "tab")
    page.get_by_label("Against", exact=True).select_option(label="Line, seed 2")
    said = "Line, seed 1 at epoch 1, against Line, seed 2 at epoch 1"
    expect(page.locator(".cpl-pair")).to_contain_text(said)
    chosen = page.get_by_label("Against", exact=True).input_value()
    page.wait_for_url(lambda url: f"against={chosen}" in url)
    state = page.url.partition("#")[2]
    page.goto("about:blank")
    opened(seeds[1:], state)
    expect(page.locator(".cpl-pair")).to_contain_text(said)


def test_errors_are_under_their_own_classes_and_keep_the_filter_and_the_colours(page, opened, seeds):
    diamonds = open_run(DIAMONDS)
    opened([seeds[0], diamonds], "tab=errors&best=true")
    tables = page.get_by_role("table", name="MAE by group")
    expect(tables.first.get_by_role("rowheader")).to_have_text(CLASSES)
    expect(tables.last.get_by_role("rowheader")).to_have_text(diamonds.info.classes)

    page.get_by_label("Colour", exact=True).select_option(label="cut")
    page.get_by_label("Show Ideal").click()
    before, cells = pictures(page), diamonds.tracked.texts.table()
    page.get_by_label("Group by").select_option(label="By color")
    kept = (diamonds.tracked.parts != TRAIN) & (cells["cut"] != "Ideal") & (cells["color"] == "E")
    row = tables.last.get_by_role("row").filter(has=page.get_by_role("button", name="E", exact=True))
    expect(row.get_by_role("cell").first).to_have_text(str(kept.sum()))
    assert pictures(page) == before


def test_a_cell_is_selected_while_it_plays_and_the_selection_can_be_seen_and_cleared(page, opened, seeds):
    opened(seeds[:1], "tab=confusion")
    unselected = pictures(page)
    page.get_by_label("true severe, predicted severe: 4").hover()
    page.mouse.down()
    # The clock reaches another snapshot between the press and the release.
    page.locator(".cpl-play").evaluate("play => play.click()")
    expect(player(page)).to_have_attribute("data-epoch", "1")
    page.mouse.up()
    expect(page.get_by_role("button", name="Clear 4 selected")).to_be_visible()
    page.keyboard.press("Home")
    assert pictures(page) != unselected

    page.get_by_label("Show severe").click()
    click(page, "Selection", "tab")
    expect(page.get_by_test_id("cpl-selected")).to_have_text("0 selected; 4 more are not shown")
    hidden = pictures(page)
    press(page, "Clear")
    expect(page.get_by_test_id("cpl-selected")).to_have_text("0 selected")
    assert pictures(page) == hidden


def test_a_reload_and_an_exported_page_show_the_same_scene(page, app, tmp_path):
    page.emulate_media(reduced_motion="no-preference")
    page.goto(f"{app}/?run=demo/diamonds/hard-linear-seed0")
    page.wait_for_function("document.querySelector('.cpl-player')?.dataset.epoch > 0")
    page.keyboard.press("Home")
    page.wait_for_url(lambda url: url.endswith("#epoch=0"))
    page.reload()
    expect(player(page).get_by_role("button", name="Play")).to_be_visible()
    assert epoch(page) == 0
    (tmp_path / "page.html").write_bytes(
        export_bytes([open_run(DIAMONDS)], "html", ExportOptions(scene=page.url))
    )
    page.goto((tmp_path / "page.html").as_uri())
    expect(page.get_by_role("button", name="Details")).to_have_attribute("aria-expanded", "false")


def test_an_address_with_earlier_names_opens_and_the_layers_are_named(page, opened):
    run = open_run(DIAMONDS)
    opened([run], "tab=order&part=test&run=1&against=0")
    expect(page.get_by_role("tab", selected=True)).to_have_text("Geometry")
    expect(panels(page)).to_contain_text(f"{(run.tracked.parts == 2).sum()} test samples")
    click(page, "Layers", "tab")
    expect(page.locator(".xtick")).to_contain_text(run_view(run).layers.names)
    expect(page.locator(".cpl-depth")).to_contain_text("Depth")
    page.evaluate("location.hash = 'tab=distributions&focusClass=1'")
    expect(page.get_by_role("tab")).to_have_count(0)
    expect_state(page, focusClass=1)


def test_on_a_phone_the_clock_stays_in_sight_and_whys_pictures_are_whole(page, opened):
    page.set_viewport_size({"width": 390, "height": 700})
    runs = [open_run(DEMOS / "photos" / f"{name}-seed0") for name in ("upl-euclidean", "hard-linear")]
    opened(runs * 2, "tab=why&best=true")
    for part in (".cpl-play", ".cpl-epoch"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    press(page, "Next")
    heat = page.get_by_role("img", name="Heat map")
    heat.evaluate("heat => heat.scrollIntoView({ block: 'center' })")
    settle(page)
    expect(heat).to_be_in_viewport(ratio=0.99)
    assert heat.bounding_box()["width"] > 150 and page.evaluate("document.documentElement.scrollWidth") <= 390
