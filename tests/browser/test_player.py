import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from cpl_core import Recorder, open_run
from cpl_core.analysis.metrics import count_peaks, kl_divergence
from cpl_core.common.locations import DEMOS
from cpl_core.methods.catalog import FIGURE_METHODS, PROXY_METHODS
from cpl_core.viewer.views import run_view
from tests.browser.driving import (
    at_rest,
    choose,
    drag,
    epoch,
    lasso,
    open_runs_menu,
    panels,
    pictures,
    place_in,
    player,
    press,
    settle,
)

SPIRAL = [open_run(DEMOS / "spiral" / f"{method}-seed0") for method in FIGURE_METHODS]
HELD = SPIRAL[0].tracked.parts != 0


@pytest.fixture
def demo(page, opened):
    opened(SPIRAL)
    return page


def carded_index(page):
    return SPIRAL[0].tracked.texts.ids.index(
        page.get_by_test_id("cpl-sample").locator("strong").inner_text().split()[1]
    )


def test_scrubbing_stepping_and_hovering_stay_in_the_browser(page, app):
    sent = []
    page.on("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(frame)))
    page.goto(f"{app}/?run=demo/spiral/hard-linear-seed0#tab=geometry")
    expect(player(page).locator(".main-svg").first).to_be_attached()
    at_rest(page)
    sent.clear()
    box = page.get_by_label("Epoch", exact=True).bounding_box()
    page.mouse.move(box["x"] + 8, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=4)
    settle(page)
    run = SPIRAL[1]
    assert epoch(page) == pytest.approx(run.epochs[-1] / 2, abs=0.5)
    index = np.searchsorted(run.epochs, epoch(page), side="right") - 1
    expect(panels(page)).to_contain_text(f"{run.measures(index)['test']['mae']:.2f}")
    page.mouse.up()
    for key, expected in (("ArrowRight", index + 1), ("ArrowLeft", index), ("End", -1), ("Home", 0)):
        page.keyboard.press(key)
        settle(page)
        assert epoch(page) == run.epochs[expected]
    press(page, "Best epoch")
    # The line of samples runs from side to side, so a sweep downwards crosses it.
    for down in np.linspace(0.3, 0.7, 15):
        page.mouse.move(*place_in(page, 0, 0.5, down))
        settle(page)
        if "Sample" in page.get_by_test_id("cpl-sample").inner_text():
            break
    expect(page.get_by_test_id("cpl-sample")).to_contain_text("Sample")
    assert epoch(page) == run.epochs[run.progress.best]
    page.keyboard.press("Space")
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    assert not sent


def test_a_clicked_sample_shows_its_real_numbers_in_every_run(demo):
    demo.keyboard.press("End")
    before = pictures(demo)
    for across in (0.5, 0.53, 0.47, 0.44, 0.56):
        demo.mouse.click(*place_in(demo, 1, across, 0.48))
        demo.mouse.move(0, 0)
        settle(demo)
        if "Sample" in demo.get_by_test_id("cpl-sample").inner_text():
            break
    index = carded_index(demo)
    for run, readout in zip(SPIRAL, demo.get_by_test_id("cpl-readout").all(), strict=True):
        arrays = run.arrays(-1)
        p, q = arrays["p"][index], arrays["q"][run.tracked.labels[index]]
        expect(readout).to_contain_text(
            f"predicts {p.argmax()} · KL {kl_divergence(q, p):.2f} · {count_peaks(p)} peak"
        )
    assert all(old != new for old, new in zip(before, pictures(demo), strict=True))


def test_the_finders_find_what_they_name(demo):
    demo.keyboard.press("End")
    predicted = np.array([run.arrays(-1)["predicted"] for run in SPIRAL], int)
    errors = np.abs(predicted - SPIRAL[0].tracked.labels).max(axis=0)
    disputes = np.abs(predicted - predicted[:, None]).sum(axis=(0, 1))
    peaked = np.any([count_peaks(run.arrays(-1)["p"]) > 1 for run in SPIRAL], axis=0)
    for finder, scores in (("Worst error", errors), ("Most disputed", disputes), ("Several peaks", peaked)):
        press(demo, finder)
        settle(demo)
        assert HELD[carded_index(demo)] and scores[carded_index(demo)] == scores[HELD].max()


def test_a_lasso_downloads_with_the_users_ids(demo):
    demo.keyboard.press("End")
    settle(demo)
    lasso(demo, 0, right=0.5)
    with demo.expect_download() as download:
        press(demo, "Download CSV")
    table, run = pd.read_csv(download.value.path(), dtype=str), SPIRAL[0]
    x = run_view(run).arrays["points"][-1, :, 0]
    inside = (x < (x[HELD].min() + x[HELD].max()) / 2) & HELD
    assert len(table) > 10 and len(set(table["id"]) ^ set(np.array(run.tracked.texts.ids)[inside])) <= 2


def test_the_scene_survives_a_link_a_rerun_and_a_change_of_theme(page, app):
    page.goto(f"{app}/?" + "&".join(f"run=demo/spiral/{method}-seed0" for method in FIGURE_METHODS))
    expect(panels(page)).to_have_count(5)
    page.keyboard.press("End")
    page.keyboard.press("ArrowLeft")
    press(page, "Worst error")
    lasso(page, 2, right=0.6)
    page.get_by_label("Colour", exact=True).select_option("prediction")
    page.mouse.move(*place_in(page, 0, 0.5, 0.5))
    page.mouse.wheel(0, -346.5736)
    page.mouse.move(0, 0)
    page.wait_for_url(lambda url: "zoom=" in url and "colour=" in url)
    link, at, selected = page.url, epoch(page), page.get_by_test_id("cpl-selected").inner_text()
    before = pictures(page)

    page.emulate_media(color_scheme="dark")
    page.wait_for_function(
        "old => document.querySelector('.cpl-panel canvas').toDataURL() !== old", arg=before[0]
    )
    page.emulate_media(color_scheme="light")
    open_runs_menu(page)
    choose(page, "Runs", "UPL, cosine")
    page.keyboard.press("Escape")
    expect(panels(page)).to_have_count(6)
    page.wait_for_url(lambda url: "upl-cosine" in url and url.partition("#")[2] == link.partition("#")[2])
    assert epoch(page) == at

    page.goto("about:blank")
    page.goto(link)
    expect(page.get_by_test_id("cpl-selected")).to_have_text(selected)
    assert epoch(page) == at and pictures(page)[1:] == before[1:]


def test_eight_runs_fit_the_window_in_every_view_and_tab(page, app):
    page.goto(
        f"{app}/?"
        + "&".join(f"run=demo/spiral/{method}-seed0" for method in PROXY_METHODS)
        + "#epoch=9&tab=order&view=nonsense&zoom=7&hidden={"
    )
    expect(panels(page)).to_have_count(8)
    seen = {pictures(page)[0]}
    for view in ("UMAP", "3-D"):
        press(page, view)
        seen.add(pictures(page)[0])
    drag(page, place_in(page, 3, 0.3, 0.3), place_in(page, 3, 0.6, 0.5))
    assert len(seen | {pictures(page)[0]}) == 4
    for tab in page.get_by_role("tab").all():
        tab.click()
        settle(page)
        assert page.get_by_test_id("stMain").evaluate(
            "main => main.scrollHeight <= main.clientHeight && main.scrollWidth <= main.clientWidth"
        )


def test_a_live_run_of_another_length_joins_the_clock_and_its_text_stays_text(page, app, runs):
    markup, labels = "<img src=x onerror=alert(1)>", np.arange(20) % 2
    features = np.random.default_rng(0).normal(size=(20, 3))
    with Recorder(
        runs / "live", labels, classes=[markup, "=1+1"], ids=[f"{markup}{n}" for n in range(20)], name=markup
    ) as recorder:
        recorder.record(0, features, loss={markup: 1})
        page.goto(f"{app}/?run=runs/live&run=demo/spiral/hard-linear-seed0#tab=loss")
        expect(player(page)).to_contain_text("training…")
        recorder.record(99, 2 * features, loss={markup: 0.5})
        expect(page.locator(".cpl-epoch")).to_contain_text("of 99")
    expect(player(page)).not_to_contain_text("training…")
    expect(page.locator(".annotation-text").first).to_have_text(markup)
    lasso(page, 0, right=0.99)
    with page.expect_download() as download:
        press(page, "Download CSV")
    assert set(pd.read_csv(download.value.path())["class"]) == {markup, "'=1+1"}
    assert page.locator("img[src=x]").count() == 0


def test_best_epoch_shows_each_run_at_its_own(demo):
    press(demo, "Best epoch")
    press(demo, "Details")
    for run, panel in zip(SPIRAL, panels(demo).all(), strict=True):
        expect(panel).to_contain_text(f"best epoch {run.epochs[run.progress.best]:g}")
        expect(panel).to_contain_text(f"{run.progress.measures['test']['mae']:.2f}")
    demo.keyboard.press("Home")
    expect(panels(demo).first).not_to_contain_text("best epoch")


def test_a_curve_is_read_out_under_the_pointer_and_a_click_goes_to_its_epoch(page, opened):
    opened(SPIRAL[:1], "tab=geometry")
    line = page.locator(".subplot.xy .js-line").last
    expect(line).to_be_attached()
    box = line.bounding_box()
    x, y = line.evaluate(
        """path => {
          const { x, y } = path.getPointAtLength(0.8 * path.getTotalLength()).matrixTransform(path.getScreenCTM());
          return [x, y];
        }"""
    )
    page.mouse.move(x, y)
    expect(page.locator(".hovertext")).to_contain_text(SPIRAL[0].title)
    page.mouse.click(x, y)
    settle(page)
    assert epoch(page) == pytest.approx(60 * (x - box["x"]) / box["width"], abs=2)
