"""All tests share one browser and one app. A test gets a new tab, and a module an empty folder of runs."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from cpl_core.common.locations import DEMOS
from cpl_core.exports.formats import ExportOptions, export_bytes
from cpl_core.exports.site import write_site
from cpl_core.runs.reader import open_run
from cpl_core.viewer.assets import SOURCE
from tests.browser.driving import MARKUP, panels
from tests.support.processes import (
    QUIET_BROWSER,
    STREAMLIT,
    browser_path,
    heavy_libraries,
    serving,
    serving_files,
)
from tests.support.workers import doing_jobs_here, working_here

expect.set_options(timeout=40_000)
_UNUSED_FEATURES = (
    # Each new window would else load its address bar as two web pages, which takes over a second.
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,PreloadTopChromeWebUI,InitialWebUI,"
    "WebUIReloadButton,SpareRendererForSitePerProcess,"
    # A script that streams in is compiled anew, though the process has compiled it before.
    "ScriptStreaming,SmallScriptStreaming,ScriptStreamingForNonHTTP,BackgroundResourceFetch,"
    # The flag replaces Playwright's own, so it repeats those that matter here.
    "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,PaintHolding,AimEnabled,HttpsUpgrades,"
    "LensOverlay,MediaRouter,OptimizationHints,ThirdPartyStoragePartitioning,NetworkTimeServiceQuerying,"
    "PreconnectToSearch,Translate"
)
FLAGS = [
    *QUIET_BROWSER,
    f"--disable-features={_UNUSED_FEATURES}",
    # Such a request goes nowhere. Routing it through Playwright would turn the browser's cache off.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    # A context's tabs share one process, which keeps the scripts that it has compiled.
    "--renderer-process-limit=1",
    "--disable-site-isolation-trials",
    # A page is open for seconds, so only its hottest functions repay their optimising.
    "--js-flags=--invocation-count-for-maglev=10000 --invocation-count-for-turbofan=100000",
    "--disable-gpu",
]
ELSEWHERE = re.compile(r"^https?://(?!127\.0\.0\.1:)")
# Without a GPU, Streamlit's spinners take a core for as long as a test waits.
NO_ANIMATIONS = """{
  const sheet = new CSSStyleSheet();
  sheet.replaceSync("*, ::before, ::after { animation: none !important; transition: none !important; }");
  document.adoptedStyleSheets.push(sheet);
}"""


def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.browser)


# For the package and not the session, since Playwright's event loop would be in other tests' way.
@pytest.fixture(scope="package")
def browser():
    # The shell is Chromium without its windows, which halves the cost of its main process.
    if (path := browser_path("chromium-headless-shell")) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium or Chrome is not installed.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


def new_context(browser):
    context = browser.new_context(viewport={"width": 1280, "height": 720}, reduced_motion="reduce")
    context.set_default_timeout(60_000)
    context.add_init_script(NO_ANIMATIONS)
    return context


@pytest.fixture(scope="package")
def warm_context(browser):
    context = new_context(browser)
    # This tab keeps the process alive between tests.
    context.new_page()
    return context


@pytest.fixture
def page(request, browser, warm_context):
    """Any script error, or any request that would leave this machine, fails the test. Nothing plays unasked."""
    # The site's tests count what it loads and cut the network, so nothing of it may be cached.
    context, faults = new_context(browser) if "site" in request.fixturenames else warm_context, []
    page = context.new_page()
    page.on("request", lambda request: ELSEWHERE.match(request.url) and faults.append(request.url))
    page.on("pageerror", lambda error: faults.append(error))
    yield page
    if context is warm_context:
        for tab in context.pages[1:]:
            tab.close()
        context.clear_cookies()
        context.set_offline(False)
    else:
        context.close()
    assert not faults


@pytest.fixture(scope="package")
def served(tmp_path_factory):
    runs = tmp_path_factory.mktemp("мои runs")
    # A search for garbage after each rerun would take much of the server's time.
    command = [STREAMLIT, "run", "app/main.py", "--runner.postScriptGC=false"]
    # A comparison starts a worker for each core, and each loads torch.
    with serving(command, runs, LOKY_MAX_CPU_COUNT="1") as (address, server):
        yield address, runs
        # Whatever its visitors have done, the app has left the heavy libraries to its workers.
        assert not heavy_libraries(server)


@pytest.fixture
def warm_worker(runs):
    """Does the long jobs too in this process. It takes none while its lock is held."""
    with working_here(), doing_jobs_here(runs, "train", "compare", "audit") as pause:
        yield pause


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
    """Its predictions and explanations are worked out in this process, except in test_journeys.py."""
    with doing_jobs_here(runs, "quick"):
        yield served[0]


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


@pytest.fixture(scope="module")
def source(warm_context):
    """A page that can import the viewer's modules, from their source."""
    with serving_files(SOURCE) as address, warm_context.new_page() as page:
        page.goto(f"{address}/playground/")
        yield page
