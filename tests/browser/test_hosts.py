"""The same player on a static site and in JupyterLab."""

import json
import re
import secrets
import sys

import numpy as np
import pytest
from playwright.sync_api import expect

from cpl_core import Recorder
from cpl_core.exports.site import write_site
from cpl_core.locations import DEMOS
from cpl_core.runs.reader import open_run
from tests.browser.driving import assert_plays, click, lasso, panels, player
from tests.processes import ROOT, serving, serving_files, wait_until

LINE = DEMOS / "spiral" / "hard-linear-seed0"
MARKUP = "</script><b>é & 日"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = tmp_path_factory.mktemp("www")
    write_site({MARKUP: [open_run(LINE)]}, root / "course" / "week 3")
    with serving_files(root) as address:
        yield f"{address}/course/week%203/"


def test_the_site_starts_light_and_its_links_work(page, site):
    sizes = {}
    page.on(
        "response", lambda answer: sizes.update({answer.url: int(answer.headers.get("content-length", 0))})
    )
    page.goto(site)
    expect(panels(page)).to_have_count(2)
    assert sum(sizes.values()) < 1.5e6 and sum(url.endswith(".scene") for url in sizes) == 1
    for _ in range(3):
        page.keyboard.press("PageDown")
    expect(page.get_by_role("heading", name="4. The line")).to_be_visible()
    assert_plays(page)
    page.goto(f"{site}?step=8")
    # wait_for_function polls by eval, which the site's content policy forbids.
    expect(page.locator("img").first).to_be_visible()
    wait_until(lambda: page.locator("img").first.evaluate("image => image.naturalWidth"))
    click(page, "Sandbox", "link")
    expect(page.get_by_test_id("cpl-stripes")).to_contain_text("nowhere")
    click(page, "Runs", "link")
    expect(page.get_by_role("combobox", name="Runs")).to_have_value(MARKUP)
    expect(panels(page)).to_have_count(1)
    page.keyboard.press("End")
    page.wait_for_url(lambda url: url.endswith("#epoch=60"))
    page.reload()
    expect(player(page)).to_contain_text("epoch 60 of 60")
    page.go_back()
    expect(page.get_by_test_id("cpl-sandbox")).to_be_visible()


@pytest.mark.parametrize("width", [360, 600])
def test_on_a_phone_no_control_is_covered_and_a_swipe_scrolls(width, browser, site):
    with browser.new_context(
        viewport={"width": width, "height": 700}, has_touch=True, is_mobile=True
    ) as phone:
        page = phone.new_page()
        page.goto(f"{site}?step=2")
        for control in page.get_by_role("navigation", name="Lesson steps").get_by_role("button").all():
            control.tap(trial=True, timeout=5000)
        picture = page.get_by_label("The layout of")
        picture.scroll_into_view_if_needed()
        box, start = picture.bounding_box(), page.evaluate("scrollY")
        x, y, touch = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, phone.new_cdp_session(page)
        for kind, up in (("touchStart", 0), *(("touchMove", 20 * step) for step in range(1, 8))):
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y - up}]})
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        wait_until(lambda: page.evaluate("scrollY") > start + 50)
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_two_widgets_in_jupyterlab_follow_a_run_and_give_back_the_selection(page, tmp_path):
    sources = [
        f"from cpl_core import show\nfirst = show({str(LINE)!r}, state='epoch=60')\nfirst",
        "show('live')",
        "print('lassoed', len(first.selection), first.selection.columns[-1])",
    ]
    cells = [
        {
            "cell_type": "code",
            "id": str(place),
            "source": source,
            "metadata": {},
            "outputs": [],
            "execution_count": None,
        }
        for place, source in enumerate(sources)
    ]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    (tmp_path / "try.ipynb").write_text(
        json.dumps({"cells": cells, "metadata": kernel, "nbformat": 4, "nbformat_minor": 5})
    )
    offline = ["--LabApp.news_url=None", "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    command = [
        sys.executable,
        "-m",
        "jupyterlab",
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--log-level=ERROR",
    ]
    command += [*offline, "--LabApp.extension_manager=readonly", "--expose-app-in-browser"]
    folders = {f"JUPYTER_{name}_DIR": str(tmp_path / name) for name in ("CONFIG", "DATA", "RUNTIME")}
    folders |= {"IPYTHONDIR": str(tmp_path / "ipython"), "PYTHONPATH": str(ROOT)}
    token, features = secrets.token_hex(), np.random.default_rng(0).normal(size=(20, 2))
    page.set_viewport_size({"width": 1400, "height": 1800})

    def run_cell(place):
        page.evaluate(
            """place => { jupyterapp.shell.currentWidget.content.activeCellIndex = place;
                          jupyterapp.commands.execute("notebook:run-cell"); }""",
            place,
        )

    with (
        serving(command, tmp_path, tmp_path, JUPYTER_TOKEN=token, **folders) as (address, _),
        Recorder(tmp_path / "live", np.arange(20) % 2) as recorder,
    ):
        recorder.record(0, features)
        page.goto(f"{address}/lab/tree/try.ipynb?token={token}")
        expect(page.get_by_text("| Idle")).to_be_visible()
        run_cell(0)
        run_cell(1)
        expect(player(page)).to_have_count(2)
        first, second = player(page).all()
        expect(first.locator(".xtick").first).to_be_attached()
        expect(second).to_contain_text("training…")
        recorder.record(7, 2 * features)
        expect(second).to_contain_text("epoch 0 of 7")
        lasso(page, 0, right=0.5)
        page.keyboard.press("Home")
        expect(first).to_have_attribute("data-state", re.compile("^tab=selection&lasso="))
        expect(second).to_have_attribute("data-state", "")
        count = first.get_by_test_id("cpl-selected").inner_text().split()[0]
        run_cell(2)
        expect(page.get_by_text(f"lassoed {count} prediction: Hard-Linear, epoch 0")).to_be_visible()
        first.get_by_role("button", name="Play").click()
        expect(first).not_to_contain_text("epoch 0 of 60")
        page.goto("about:blank")
