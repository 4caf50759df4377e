import os
import re

import pytest
from playwright.sync_api import expect, sync_playwright

from cpl_core.exports.formats import ExportOptions, export_bytes
from cpl_core.exports.site import write_site
from cpl_core.locations import DEMOS
from cpl_core.runs.reader import open_run
from tests.browser.driving import MARKUP, panels
from tests.processes import QUIET_BROWSER, STREAMLIT, browser_path, serving, serving_files

expect.set_options(timeout=40_000)
# Playwright matches a pattern itself. A function would make every request wait for Python.
ELSEWHERE = re.compile(r"^https?://(?!127\.0\.0\.1:)")


def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.browser)


@pytest.fixture(scope="module")
def browser():
    if browser_path() is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium or Chrome is not installed.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=browser_path(), args=QUIET_BROWSER)


@pytest.fixture
def page(browser):
    """Any script error, or any request that would leave this machine, fails the test."""
    context, faults = browser.new_context(viewport={"width": 1280, "height": 720}), []
    context.set_default_timeout(60_000)
    context.route(ELSEWHERE, lambda route: faults.append(route.request.url) or route.abort())
    page = context.new_page()
    page.on("pageerror", lambda error: faults.append(error))
    yield page
    context.close()
    assert not faults


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return tmp_path_factory.mktemp("мои runs")


@pytest.fixture(scope="module")
def app(browser, runs):
    with serving([STREAMLIT, "run", "app/main.py"], runs) as (address, _):
        yield address


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """Under a path with a space, and with a scene whose name is markup."""
    root = tmp_path_factory.mktemp("www")
    write_site({MARKUP: [open_run(DEMOS / "spiral" / "hard-linear-seed0")]}, root / "course" / "week 3")
    with serving_files(root) as address:
        yield f"{address}/course/week%203/"


@pytest.fixture
def opened(page, tmp_path):
    """Opens runs as an exported page, which needs no server."""

    def open_page(runs, state=""):
        (tmp_path / "page.html").write_bytes(export_bytes(runs, "html", ExportOptions()))
        page.goto(f"{(tmp_path / 'page.html').as_uri()}#{state}")
        expect(panels(page)).to_have_count(len(runs))

    return open_page
