"""The same player on a static site and in JupyterLab."""

import json
import re
import secrets
import sys

import numpy as np
import pytest
from playwright.sync_api import expect

from cpl_core import Recorder
from cpl_core.common.locations import DEMOS
from tests.browser.driving import MARKUP, assert_plays, click, lasso, panels, player, playground, press
from tests.support.processes import ROOT, serving, wait_until

LINE = DEMOS / "spiral" / "hard-linear-seed0"


def test_the_site_starts_light_and_its_links_work(page, site):
    sizes = {}
    page.on(
        "response", lambda answer: sizes.update({answer.url: int(answer.headers.get("content-length", 0))})
    )
    page.goto(site)
    expect(page.get_by_role("heading", name="Some classes have an order")).to_be_visible()
    assert sum(sizes.values()) < 1.5e6
    click(page, "Playground", "link")
    expect(playground(page)).to_be_visible()
    click(page, "Runs", "link")
    expect(page.get_by_role("combobox", name="Runs")).to_have_value(MARKUP)
    expect(panels(page)).to_have_count(1)
    page.keyboard.press("End")
    page.wait_for_url(lambda url: url.endswith("#epoch=60"))
    page.reload()
    expect(player(page)).to_contain_text("epoch 60 of 60")
    page.go_back()
    expect(playground(page)).to_be_visible()


@pytest.mark.parametrize("width", [360, 600])
def test_on_a_phone_no_control_is_covered_and_a_swipe_scrolls(width, browser, site):
    with browser.new_context(
        viewport={"width": width, "height": 700}, has_touch=True, is_mobile=True
    ) as phone:
        page = phone.new_page()
        page.goto(f"{site}?step=7")
        for control in page.get_by_role("navigation", name="Lesson steps").get_by_role("button").all():
            control.tap(trial=True, timeout=5000)
        picture = page.get_by_label("The layout of").first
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
        "from cpl_core import playground\nground = playground('data=rings')\nground",
        "print('set up as', ground.state)",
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
        first.get_by_role("button", name="Details").click()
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
        run_cell(3)
        playground(page).get_by_label("Method", exact=True).first.select_option("coral")
        click(playground(page), "Train")
        expect(playground(page)).to_have_attribute("data-accuracy", re.compile(r"^0\.[7-9]"))
        click(playground(page), "Pause")
        run_cell(4)
        expect(page.get_by_text("set up as data=rings&a=coral")).to_be_visible()
        page.goto("about:blank")


def test_presenting_enlarges_the_type_and_hides_the_controls(page, app):
    page.goto(app)
    size = "root => parseFloat(getComputedStyle(root).fontSize)"
    usual = player(page).evaluate(size)
    press(page, "Present")
    expect(page.get_by_role("button", name="Export")).to_be_hidden()
    expect(page.get_by_label("Colour", exact=True)).to_be_hidden()
    assert player(page).evaluate(size) > 1.4 * usual
    assert_plays(page)
    press(page, "Exit")
    expect(page.get_by_label("Colour", exact=True)).to_be_visible()


def test_the_exported_page_plays_from_disk_with_no_network(page, app, tmp_path):
    page.goto(f"{app}/?run=demo/photos/hard-linear-seed0&run=demo/photos/upl-euclidean-seed0")
    press(page, "Details")
    page.get_by_role("button", name="Export").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download", exact=True).click()
    download.value.save_as(tmp_path / "scene.html")
    page.goto("about:blank")
    page.context.set_offline(True)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "scene.html").as_uri())
    assert_plays(page)
    press(page, "Worst error")
    expect(page.get_by_test_id("cpl-sample").get_by_role("img")).to_be_visible()
    press(page, "Details")
    expect(page.locator(".xtick").first).to_be_attached()
    assert all(url.startswith(("file:", "blob:", "data:")) for url in requests)
