import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from cpl_core.common.locations import DEMOS
from cpl_core.exports.formats import ExportOptions, export_bytes
from cpl_core.exports.site import write_site
from cpl_core.runs.reader import open_run
from tests.browser.driving import MARKUP, panels
from tests.support.processes import QUIET_BROWSER, STREAMLIT, browser_path, serving, serving_files

expect.set_options(timeout=40_000)
# Such a request goes nowhere. Routing it through Playwright would turn the browser's cache off.
NO_OTHER_HOST = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
# Each new window would else load its address bar as two web pages, which takes over a second.
_UNUSED = ["WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "WebUIOmniboxFullPopup", "PreloadTopChromeWebUI"]
_UNUSED += ["InitialWebUI", "WebUIReloadButton", "SpareRendererForSitePerProcess"]
# This flag replaces Playwright's own, so it repeats those that matter here.
_UNUSED += [
    "AvoidUnnecessaryBeforeUnloadCheckSync",
    "DestroyProfileOnBrowserClose",
    "PaintHolding",
    "AimEnabled",
]
_UNUSED += [
    "HttpsUpgrades",
    "LensOverlay",
    "MediaRouter",
    "OptimizationHints",
    "ThirdPartyStoragePartitioning",
]
_UNUSED += ["NetworkTimeServiceQuerying", "PreconnectToSearch", "Translate"]
FLAGS = [*QUIET_BROWSER, NO_OTHER_HOST, f"--disable-features={','.join(_UNUSED)}"]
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
        yield playwright.chromium.launch(executable_path=browser_path(), args=FLAGS)


@pytest.fixture
def page(browser):
    """Any script error, or any request that would leave this machine, fails the test. Nothing plays unasked."""
    context, faults = (
        browser.new_context(viewport={"width": 1280, "height": 720}, reduced_motion="reduce"),
        [],
    )
    context.set_default_timeout(60_000)
    context.on("request", lambda request: ELSEWHERE.match(request.url) and faults.append(request.url))
    page = context.new_page()
    page.on("pageerror", lambda error: faults.append(error))
    yield page
    context.close()
    assert not faults


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """One app for all modules, since it and its workers take long to start."""
    runs = tmp_path_factory.mktemp("мои runs")
    # A search for garbage after each rerun would take much of the server's time.
    with serving([STREAMLIT, "run", "app/main.py", "--runner.postScriptGC=false"], runs) as (address, _):
        yield address, runs


@pytest.fixture(scope="module")
def runs(served):
    """Empty at each module's start."""
    _, runs = served
    for folder in [
        *runs.glob("[!.]*"),
        *runs.glob(".uploads"),
        *runs.glob(".forms"),
        *runs.glob(".jobs/*/[0-9]*"),
    ]:
        shutil.rmtree(folder) if folder.is_dir() else folder.unlink()
    return runs


@pytest.fixture(scope="module")
def app(browser, served, runs):
    return served[0]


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
